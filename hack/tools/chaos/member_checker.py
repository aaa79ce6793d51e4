"""Judges what a member is spared: writes while it is cordoned, and removals that are held."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise

from hack.tools.chaos.claims import Claims
from hack.tools.chaos.record import (
    DERIVED,
    EVERY_MEMBER,
    Change,
    Violation,
    annotation_of,
    is_managed,
    owner_of,
    truths_of,
)

REMOVAL_LIMIT = 50
HELD, APPROVED = "kubefed.io/held-removals", "kubefed.io/approved-removals"
CORDONED = "kubefed.io/paused"
_LATE_SECONDS = 8  # A write that was sent in time can land two request timeouts later.
_COPIES = ("configmaps", "deployments", "namespaces")


class MemberChecker(Claims):
    def violations(self) -> Iterator[Violation]:
        for member in EVERY_MEMBER:
            line = self.lines.get(("host", "kubefedclusters", member), [])
            copies = [
                states
                for (cluster, resource, name), states in self.lines.items()
                if cluster == member and resource in _COPIES and not name.endswith(DERIVED)
            ]
            yield from self._check_brake(line, copies)
            spells = [next(states) for _, states in groupby(line, _is_cordoned)]
            for start, end in pairwise([*spells, None]):
                if _is_cordoned(start):
                    yield from self._check_cordon(start, end.revision if end else self.end, copies)

    def _check_brake(self, member: list[Change], copies: list[list[Change]]) -> Iterator[Violation]:
        """The brake counts at the change, whatever is deleted on purpose afterwards."""
        losses = Counter(
            stretch.since.revision
            for states in copies
            for stretch in self.stretches[states[0].key]
            if not stretch.claims and self.at(states[0].key, stretch.since.revision).obj
        )
        approvals = [
            now.revision
            for before, now in pairwise(member)
            if annotation_of(now.obj, APPROVED) not in ("", annotation_of(before.obj, APPROVED))
        ]
        for last, end in (deletion for states in copies for deletion in self.deletions(states)):
            change, claims = self.stretches[end.key][self.stretch_at(end.key, end.revision)]
            if claims or change.resource != "kubefedclusters":
                continue
            approved = any(change.revision < approval < end.revision for approval in approvals)
            if losses[change.revision] <= REMOVAL_LIMIT or approved:
                continue
            key = "host", "federatedbundles", owner_of(last.obj).partition("/")[2]
            owners = self.during(key, change.revision, end.revision)
            if len({owner.obj and owner.obj["metadata"]["generation"] for owner in owners}) == 1:
                words = f"one of {losses[change.revision]} removals went unapproved"
                yield Violation("brake", words, [change, last, owners[-1], end])

    def _check_cordon(
        self, cordon: Change, until: int, copies: list[list[Change]]
    ) -> Iterator[Violation]:
        """A watch can lag for long. But a replica that observes a later edit has caught up."""
        heard: dict[str, Change] = {}
        for edit, now in self._observations:
            if cordon.revision < edit.revision and now.revision < until:
                heard.setdefault(now.obj["metadata"]["namespace"], now)
        for states in copies:
            for before, now in pairwise(self.during(states[0].key, cordon.revision, until)):
                if _content(before.obj) == _content(now.obj):
                    continue
                proofs = [heard.get(_home(s.obj)) for s in (before, now) if s.obj]
                if all(proof and now.time > proof.time + _LATE_SECONDS for proof in proofs):
                    evidence = [cordon, proofs[0], before, now]
                    yield Violation("cordon", "a cordoned member was written to", evidence)

    @cached_property
    def _observations(self) -> list[tuple[Change, Change]]:
        """Each status that has observed its edit, after that edit, in the order of writing."""
        found = [
            (edit, now)
            for line in self.owner_lines()
            for edit, _, now in self.statuses(line)
            if now.obj["status"]["observedGeneration"] == now.obj["metadata"]["generation"]
        ]
        return sorted(found, key=lambda pair: pair[1].revision)

    def unsettled(self) -> Iterator[Violation]:
        for member in EVERY_MEMBER:
            cluster = self.at(("host", "kubefedclusters", member), self.end)
            if not cluster.obj or truths_of(cluster.obj).get("Ready") != "True":
                yield Violation("converged", "the member is not ready", [cluster])


def _is_cordoned(cluster: Change) -> bool:
    return annotation_of(cluster.obj, CORDONED) == "true"


def _content(copy: dict | None) -> object:
    """All that the controller writes, and nothing that the member's own controllers do."""
    return copy and (is_managed(copy), owner_of(copy), copy.get("data"), copy.get("spec"))


def _home(copy: dict) -> str:
    """The host namespace of a copy's owner, which decides the replica that writes it."""
    metadata = copy["metadata"]
    return owner_of(copy).partition("/")[0] or metadata.get("namespace", metadata["name"])
