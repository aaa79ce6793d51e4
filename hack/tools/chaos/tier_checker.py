"""Judges the history of one tier and its Spaces. Their bundles are judged like any other."""

from collections.abc import Iterator
from itertools import pairwise

from hack.tools.chaos.record import (
    MEMBERS,
    Change,
    Record,
    Violation,
    edit_of,
    is_deleting,
    truths_of,
)

TIER, SLOTS = ("host", "nstemplatetiers", "team"), 1


def _asked(tier: dict) -> int:
    return int(tier["spec"]["parameters"][0]["value"])


def _pinned(bundle: Change) -> int:
    return max(map(edit_of, bundle.obj["spec"]["templates"])) if bundle.obj else 0


class TierChecker(Record):
    def _spaces(self) -> dict[str, list[Change]]:
        return {key[2]: line for key, line in self.lines.items() if key[1] == "spaces"}

    def _held(self, space: str, first: int, last: int, members=MEMBERS) -> set[int]:
        """The edits of the tier that a Space's copy held at some time."""
        keys = ((member, "configmaps", f"space-{space}-a") for member in members)
        return {edit_of(s.obj) for key in keys for s in self.during(key, first, last) if s.obj}

    def violations(self) -> Iterator[Violation]:
        for edit, _, now in self.statuses(self.lines[TIER]):
            if truths_of(now.obj)["RolledOut"] == "True":
                yield from self._check_rolled_out(edit, now)
        for name, line in self._spaces().items():
            for edit, _, now in self.statuses(line):
                member = now.obj["spec"]["targetCluster"]
                held = self._held(name, edit.revision, now.revision, [member])
                if truths_of(now.obj).get("Ready") == "True" and not held:
                    yield Violation("ready", f"{member} held no copy", [edit, now])
            for before, now in pairwise(self.lines.get(_bundle(name), ())):
                if 0 < _pinned(before) < _pinned(now):
                    yield from self._check_slots(name, now)

    def _check_rolled_out(self, edit: Change, now: Change) -> Iterator[Violation]:
        for name in self._spaces():
            states = self.during(("host", "spaces", name), edit.revision, now.revision)
            known = all(s.obj and truths_of(s.obj) and not is_deleting(s.obj) for s in states)
            if known and _asked(now.obj) not in self._held(name, edit.revision, now.revision):
                yield Violation("applied", f"Space {name} never held this edit", [edit, now])

    def _check_slots(self, space: str, move: Change) -> Iterator[Violation]:
        moving = []
        for name in self._spaces().keys() - {space}:
            states = self.during(_bundle(name), 0, move.revision)
            pins = [_pinned(state) for state in states]
            owner = self.at(("host", "spaces", name), move.revision).obj
            if pins[-1] != _pinned(move) or not owner or is_deleting(owner):
                continue
            # A new Space needs no slot.
            at = max(n for n, pin in enumerate(pins) if pin != pins[-1])
            if pins[at] and pins[-1] not in self._held(name, states[at].revision, move.revision):
                moving.append(states[at + 1])
        if len(moving) >= SLOTS:
            yield Violation("slots", "a Space moved with no slot free", [*moving, move])

    def unsettled(self) -> Iterator[Violation]:
        tier = self.at(TIER, self.end)
        observed = tier.obj["status"]["observedGeneration"] == tier.obj["metadata"]["generation"]
        if not observed or truths_of(tier.obj)["RolledOut"] != "True":
            yield Violation("converged", "the tier has not rolled out", [tier])
        for name, (*_, space) in self._spaces().items():
            member = space.obj and space.obj["spec"]["targetCluster"]
            if space.obj and (
                is_deleting(space.obj) or truths_of(space.obj).get("Ready") != "True"
            ):
                yield Violation("converged", "the Space is not ready", [space])
            if member and self._held(name, self.end, self.end, [member]) != {_asked(tier.obj)}:
                yield Violation("lost edit", "the Space is behind its tier", [tier, space])
            for other in set(MEMBERS) - {member}:
                if (left := self.at((other, "namespaces", f"{name}-dev"), self.end)).obj:
                    yield Violation("leak", "no Space wants this Namespace", [space, left])


def _bundle(space: str) -> tuple[str, str, str]:
    return "host", "federatedbundles", f"space-{space}"
