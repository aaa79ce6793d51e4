"""Which of a tier's Spaces may take its published revisions now, and what the tier reports."""

import heapq
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from federation.api.meta import Condition, Truth, clip, find_condition, some_of
from federation.api.tiers import Pin, SpaceCounts, Tier, TierReason, TierStatus

MemberState = Literal["up", "down", "paused", "unknown"]
"""`paused`: a cordon or `spec.paused` keeps a write from the member."""


class Standing(NamedTuple):
    """All that a rollout needs to know of a Space. It follows from stored objects alone."""

    pin: Pin | None
    """None while it has none of this tier. It then needs no slot to take one."""
    state: Literal["ready", "updating", "failing", "pending", "leaving"]
    settled: bool = False
    """Whether it has been ready at its pin."""
    member: MemberState = "up"


Roll = Mapping[Standing, Collection[str]]
"""A tier's Spaces, grouped so that a decision does not have to visit each."""

_LAST = 3


def slots(max_concurrent: int | str, total: int) -> int:
    if isinstance(max_concurrent, int):
        return max_concurrent
    return max(1, total * int(max_concurrent.removesuffix("%")) // 100)


def movers(roll: Roll, wanted: Pin, max_concurrent: int | str, moving: Collection[str]) -> set[str]:
    """The outdated Spaces that have a slot. `moving` had one, and their writes may be under way."""
    outdated = {s: names for s, names in roll.items() if s.pin not in (None, wanted) and _stays(s)}
    chosen = {name for name in moving if any(name in names for names in outdated.values())}
    holders = {s: len(names) for s, names in roll.items() if s.pin == wanted and _holds_slot(s)}
    total = slots(max_concurrent, count(roll, wanted).total)
    for turn in sorted(set(map(_turn, outdated))):
        # A revision that was never written has harmed nothing, so that Space blocks only the last.
        limit = total - sum(n for s, n in holders.items() if s.member != "paused" or turn == _LAST)
        if len(chosen) >= limit:
            break
        groups = (names for standing, names in outdated.items() if _turn(standing) == turn)
        queue = (name for names in groups for name in names if name not in chosen)
        chosen.update(heapq.nsmallest(limit - len(chosen), queue))
    return chosen


def _stays(standing: Standing) -> bool:
    return standing.state != "leaving"


def _holds_slot(standing: Standing) -> bool:
    """A member's trouble says nothing of a revision, unless it began with that revision."""
    excused = standing.member == "unknown" or (standing.member != "up" and standing.settled)
    return standing.state in ("updating", "failing") and not excused


def _turn(standing: Standing) -> int:
    """Those that the last revision left unready go first. Those that would only block go last."""
    if standing.member != "up":
        return _LAST
    if not standing.settled:
        return 0
    return 2 if standing.state == "failing" else 1


def count(roll: Roll, wanted: Pin) -> SpaceCounts:
    counts: Counter[str] = Counter()
    for standing, names in roll.items():
        if standing.state in ("updating", "failing"):
            counts[standing.state] += len(names)
        elif _stays(standing):
            is_current = standing.state == "ready" and standing.pin == wanted
            counts["current" if is_current else "waiting"] += len(names)
    return SpaceCounts(total=counts.total(), **counts)


class Problem(NamedTuple):
    """Why a tier or a Space is not ready."""

    reason: TierReason
    message: str


class Finding(NamedTuple):
    """A condition that has no generation or time yet."""

    type: str
    status: Truth
    reason: str
    message: str = ""

    def dated(self, generation: int, stored: tuple[Condition, ...], now: str) -> Condition:
        before = find_condition(stored, self.type)
        since = before.last_transition_time if before and before.status == self.status else now
        return Condition(
            type=self.type,
            status=self.status,
            observed_generation=generation,
            reason=str(self.reason),
            message=clip(self.message),
            last_transition_time=since,
        )


def tier_status(
    tier: Tier, revisions: dict[str, str], wanted: Pin, problem: Problem | None, roll: Roll, now: str
) -> TierStatus:
    counts, generation = count(roll, wanted), tier.metadata.generation
    ready = Finding("Ready", "True", TierReason.PROVISIONED)
    if tier.metadata.deleting:
        ready = Finding("Ready", "False", TierReason.TERMINATING, "Spaces still use this tier")
    elif problem:
        ready = Finding("Ready", "False", *problem)

    progress = f"{counts.current} of {counts.total} Spaces are current"
    rolled = Finding("RolledOut", "True", TierReason.PROVISIONED)
    if ready.status != "True":
        rolled = ready._replace(type="RolledOut")
    elif counts.failing:
        failing = (name for s, names in roll.items() if s.state == "failing" for name in names)
        words = f"{progress}; failing: {some_of(sorted(failing))}"
        rolled = Finding("RolledOut", "False", TierReason.SPACES_FAILING, words)
    elif counts.current < counts.total:
        rolled = Finding("RolledOut", "False", TierReason.UPDATING, progress)
    return TierStatus(
        observed_generation=generation,
        conditions=tuple(f.dated(generation, tier.status.conditions, now) for f in (ready, rolled)),
        revisions=revisions,
        spaces=counts,
    )
