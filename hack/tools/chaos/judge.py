"""Hands a history to all the checkers. It needs no fleet, so a saved run can be judged again."""

from collections.abc import Iterable
from pathlib import Path

from hack.tools.chaos.checker import Checker
from hack.tools.chaos.member_checker import MemberChecker
from hack.tools.chaos.ownership_checker import OwnershipChecker
from hack.tools.chaos.record import PREFIX, Change, Violation
from hack.tools.chaos.schedule_checker import ScheduleChecker
from hack.tools.chaos.tier_checker import TierChecker


class Judge:
    def __init__(self, changes: list[Change]) -> None:
        # A copy of one owner is held to rules that a copy which changes owner need not keep.
        steady = [change for change in changes if not change.name.startswith(PREFIX)]
        moving = [
            change
            for change in changes
            if change.name.startswith(PREFIX) or change.resource in ("kubefedclusters", "notes")
        ]
        self._ownership = OwnershipChecker(moving)
        self._of_statuses = Checker(steady), TierChecker(steady), self._ownership
        self._checkers = *self._of_statuses, MemberChecker(moving), ScheduleChecker(moving)

    @property
    def claims(self) -> int:
        """The statuses that `violations` has checked."""
        return sum(checker.claims for checker in self._of_statuses)

    def handovers(self) -> int:
        return self._ownership.handovers()

    def violations(self, logs: Iterable[Path]) -> list[Violation]:
        found = [violation for checker in self._checkers for violation in checker.violations()]
        lines = (line for log in logs for line in log.read_text().splitlines())
        return found + [Violation("crash", line, []) for line in lines if "Traceback" in line]

    def unsettled(self) -> list[Violation]:
        return [wrong for checker in self._checkers for wrong in checker.unsettled()]
