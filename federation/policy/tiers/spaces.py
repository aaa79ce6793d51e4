"""Who has access to a Space, and what a Space reports of its bundle."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import msgspec

from federation.api import tiers
from federation.api.federated import FederatedStatus
from federation.api.meta import Condition, Metadata, find_condition
from federation.api.reasons import Code, Reason
from federation.api.tiers import Grant, Pin, Record, Space, SpaceNamespace, SpaceStatus, TierReason
from federation.policy.tiers.revisions import tier_hash
from federation.policy.tiers.rollout import Finding, MemberState, Problem, SpaceProgress


class SpaceBundle(NamedTuple):
    """What is kept of a Space's FederatedBundle."""

    metadata: Metadata
    record: Record | None
    """None if no Space made it."""
    member: str
    digest: str
    """Of its templates and placement."""
    status: FederatedStatus

    def current(self, name: str) -> Condition | None:
        """A condition, unless it is about an earlier generation."""
        found = find_condition(self.status.conditions, name)
        return found if found and found.observed_generation == self.metadata.generation else None

    @property
    def ready(self) -> bool:
        found = self.current("Ready")
        return bool(found and found.status == "True") and not self.metadata.deleting

    @property
    def failed(self) -> bool:
        synced = self.current("Synced")
        refused = bool(synced and synced.status == "False") or bool(self.current("Stalled"))
        return refused or self.member_state == "unknown"

    @property
    def member_state(self) -> MemberState:
        found = self.current("Ready")
        if found and found.reason == Reason.CLUSTER_NOT_FOUND:
            return "unknown"
        if found and found.reason == Code.PAUSED:
            return "paused"
        return "down" if found and found.reason == Code.CLUSTER_NOT_READY else "up"


def record_in(metadata: Metadata, key: str) -> Record | None:
    """The Record in an annotation, or None if it is absent or malformed."""
    try:
        return msgspec.json.decode(metadata.annotations.get(key, ""), type=Record)
    except (ValueError, RecursionError):
        return None


def last_ready(space: Space) -> Record | None:
    """The Record at which the Space was last ready. One copied from another Space is ignored."""
    found = record_in(space.metadata, tiers.LAST_READY)
    return found if found and found.space == space.metadata.name else None


def last_record(space: Space, bundle: SpaceBundle | None) -> Record | None:
    """What the Space was last rendered from.

    Without a bundle its own annotation says, or a restored Space could jump to a halted revision.
    """
    return bundle.record if bundle else last_ready(space)


def pinned(space: Space, bundle: SpaceBundle | None) -> Pin | None:
    record = last_record(space, bundle)
    return record.pin if record else None


def has_hash_label(space: Space, pin: Pin) -> bool:
    return space.metadata.labels.get(tiers.hash_label(pin.tier)) == tier_hash(pin.revisions)


def features(space: Space) -> set[str]:
    return {name.strip() for name in space.metadata.annotations.get(tiers.FEATURE, "").split(",")}


def inherited_grants(
    name: str,
    space_of: Callable[[str], Space | None],
    bound_in: Callable[[str], Collection[Grant]],
) -> set[Grant]:
    """A user's bindings in the nearest Space that has any."""
    grants: set[Grant] = set()
    visited = set()
    while name not in visited and (space := space_of(name)):
        visited.add(name)
        nearer = {grant.user for grant in grants}
        grants.update(grant for grant in bound_in(name) if grant.user not in nearer)
        name = "" if space.spec.disable_inheritance else space.spec.parent_space
    return grants


def next_record(
    space: Space, before: Record | None, pin: Pin, bound: set[Grant], *, patient: bool
) -> Record:
    """The Record to render from next.

    A new uid means a restore. While `patient`, grants whose bindings are not back yet are kept.
    """
    uid, users = space.metadata.uid, {grant.user for grant in bound}
    awaited: tuple[Grant, ...] = ()
    if before and patient:
        unseen = before.awaited if before.space_uid == uid else before.grants
        awaited = tuple(grant for grant in unseen if grant.user not in users)
    return Record(
        space=space.metadata.name,
        space_uid=uid,
        pin=pin,
        grants=tuple(sorted({*bound, *awaited})),
        awaited=awaited,
    )


def progress_of(
    space: Space, bundle: SpaceBundle | None, *, cordoned: bool = False
) -> SpaceProgress:
    pin = pinned(space, bundle)
    pin = pin if pin and pin.tier == space.spec.tier_name else None
    settled = bool(pin and has_hash_label(space, pin))
    found = SpaceProgress(pin, "updating", settled, bundle.member_state if bundle else "up")
    if cordoned and found.member == "up":
        found = found._replace(member="down")  # Its bundle shows a cordon only once a write is due.
    said = find_condition(space.status.conditions, "Ready")
    reason = said.reason if said and said.observed_generation == space.metadata.generation else ""
    if space.metadata.deleting:
        return found._replace(state="leaving")
    if not space.spec.target_cluster and not bundle:
        return SpaceProgress(None, "pending")
    if reason.startswith("Unable") or (bundle and bundle.failed):
        return found._replace(state="failing")
    if (
        settled
        and bundle
        and bundle.ready
        and reason in (TierReason.PROVISIONED, TierReason.PENDING)
    ):
        return found._replace(state="ready")
    return found


def space_status(
    space: Space,
    bundle: SpaceBundle | None,
    problem: Problem | None,
    namespaces: Sequence[str],
    now: str,
) -> SpaceStatus:
    """The Space's status, from `problem` or else from `bundle`, which must then be up to date."""
    stored, generation = space.status, space.metadata.generation
    member = bundle.member if bundle else ""
    left = [e.name for e in bundle.status.clusters if e.name != member] if bundle else []
    judged = bundle is not None and bundle.status.observed_generation == bundle.metadata.generation
    if problem:
        findings = [Finding(name, "False", *problem) for name in ("Ready", "Synced", "Propagation")]
    else:
        assert bundle
        findings = [_readiness(space, bundle, moving=bool(left))]
        for name in ("Synced", "Propagation", "Stalled"):
            if found := bundle.current(name):
                findings.append(Finding(name, found.status, found.reason, found.message))
            elif name != "Stalled":
                findings.append(Finding(name, "Unknown", Code.SYNCING))
    provisioned = tuple(
        SpaceNamespace(name=name, type="" if at else "default")
        for at, name in enumerate(namespaces)
    )
    is_ready = findings[0].status == "True"
    return SpaceStatus(
        observed_generation=generation if problem or judged else stored.observed_generation,
        conditions=tuple(found.dated(generation, stored.conditions, now) for found in findings),
        target_cluster=left[0] if left else member,
        provisioned_namespaces=provisioned if is_ready else stored.provisioned_namespaces,
    )


def _readiness(space: Space, bundle: SpaceBundle, *, moving: bool) -> Finding:
    if bundle.ready:
        return Finding("Ready", "True", TierReason.PROVISIONED)
    going, stuck = TierReason.PROVISIONING, TierReason.UNABLE_TO_PROVISION
    if space.metadata.deleting:
        going, stuck = TierReason.TERMINATING, TierReason.UNABLE_TO_TERMINATE
    elif moving:
        going, stuck = TierReason.RETARGETING, TierReason.UNABLE_TO_RETARGET
    elif last_ready(space):
        going = TierReason.UPDATING
    found = bundle.current("Ready")
    return Finding(
        "Ready", "False", stuck if bundle.failed else going, found.message if found else ""
    )
