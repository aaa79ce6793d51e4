"""One cluster is one member: which of its names is that member, and when a name may be used.

A cluster's identity is the uid of kube-system. Clones share it and a member can lie, so two names
with one identity are compared by marks, which only the cluster itself could have told them.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from federation.api.cluster import ClusterStatus
from federation.api.meta import Json, Metadata, epoch


def is_refused(cluster: Json) -> bool:
    """Whether a stored KubeFedCluster is a second name for a member, and so counts as unjoined."""
    return bool((cluster.get("status") or {}).get("duplicateOf"))


def joined_at(metadata: Metadata, status: ClusterStatus) -> float:
    """A name that takes over finds copies as any newcomer does, and may lack its labels."""
    return epoch(status.took_over_at or metadata.creation_timestamp)


@dataclass(frozen=True)
class JoinedName:
    """What is known of one name."""

    name: str
    created: str
    address: Hashable
    stored: ClusterStatus
    seen: str | None = None
    """The identity behind its present connection: None until read, and empty if unreadable."""
    marks: frozenset[str] | None = None
    """None until it was compared with the names that share its identity. Empty if that failed."""
    is_failing: bool = False
    is_in_use: bool = False
    is_patient: bool = False
    """It was seen a moment ago, so it can still wait for names that have not answered."""

    @property
    def identity(self) -> str:
        return self.seen or self.stored.identity

    @property
    def is_awaited(self) -> bool:
        return self.seen is None and not self.is_failing

    @property
    def is_incumbent(self) -> bool:
        is_stored = bool(self.identity) and self.identity == self.stored.identity
        return (is_stored or self.is_in_use) and not self.stored.duplicate_of

    @property
    def age(self) -> tuple[str, str]:
        return self.created, self.name


class Ruling(NamedTuple):
    identity: str
    duplicate_of: str = ""
    may_use: bool = False
    possible_twins: frozenset[str] = frozenset()
    """Other names with its identity that are not proven to be other clusters."""


def rulings(claims: Iterable[JoinedName]) -> dict[str, Ruling | None]:
    """By name. None while it is too early to say."""
    ranked = sorted(claims, key=lambda claim: (not claim.is_incumbent, claim.age))
    twins: defaultdict[str, list[JoinedName]] = defaultdict(list)
    strangers: dict[
        Hashable, JoinedName
    ] = {}  # The oldest at each address that could be any cluster.
    for claim in ranked:
        if claim.identity:
            twins[claim.identity].append(claim)
        elif claim.is_awaited:
            strangers.setdefault(claim.address, claim)
    found: dict[str, Ruling | None] = {}
    for claim in ranked:
        others = [twin for twin in twins[claim.identity] if twin is not claim]
        ahead = [twin for twin in others if twin.name in found and not _is_out(twin, found)]
        found[claim.name] = _rule(claim, ahead, others, strangers)
    return found


def _is_out(claim: JoinedName, found: Mapping[str, Ruling | None]) -> bool:
    ruling = found[claim.name]
    return bool(ruling.duplicate_of or not ruling.identity if ruling else claim.stored.duplicate_of)


def _rule(
    claim: JoinedName,
    ahead: Sequence[JoinedName],
    others: Sequence[JoinedName],
    strangers: Mapping[Hashable, JoinedName],
) -> Ruling | None:
    stored = claim.stored
    if claim.is_awaited:
        return None
    if not claim.seen:
        if any(twin.name == stored.duplicate_of for twin in ahead):
            return Ruling(stored.identity, stored.duplicate_of)
        # A name that was refused has earned no standing by the identity that it showed.
        if stored.duplicate_of:
            return Ruling("")
        return Ruling(stored.identity, may_use=claim.seen is not None)
    oldest, neighbour = next(iter(strangers.values()), claim), strangers.get(claim.address, claim)
    may_be_second = oldest.age < claim.age and not claim.is_incumbent
    if may_be_second and (claim.is_patient or neighbour.age < claim.age):
        return None
    if not claim.is_in_use and _awaits_comparison(claim, ahead, others):
        return None
    if winner := next((twin for twin in ahead if _are_one(claim, twin)), None):
        return Ruling(claim.seen, winner.name)
    # Replicas could judge a contest differently, so each waits until one of them has stored it.
    is_contested = bool(others) or may_be_second or bool(stored.duplicate_of)
    unproven = frozenset(twin.name for twin in others if not (claim.marks and twin.marks))
    may_use = claim.is_incumbent or not is_contested
    return Ruling(claim.seen, may_use=may_use, possible_twins=unproven)


def _awaits_comparison(
    claim: JoinedName, ahead: Sequence[JoinedName], others: Sequence[JoinedName]
) -> bool:
    if any(twin.is_awaited for twin in ahead) and (claim.is_patient or not claim.is_incumbent):
        return True
    if claim.marks is None and any(twin.seen and twin.is_incumbent for twin in others):
        return True
    return any(twin.seen and None in (claim.marks, twin.marks) for twin in ahead)


def _are_one(claim: JoinedName, twin: JoinedName) -> bool:
    if claim.marks and twin.marks:
        return not claim.marks.isdisjoint(twin.marks)
    # Without marks, an earlier ruling stands. An address is the admin's word, and not a member's.
    is_repeat = claim.address == twin.address and not claim.is_incumbent
    return is_repeat or claim.stored.duplicate_of == twin.name
