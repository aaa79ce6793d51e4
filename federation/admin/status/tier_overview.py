"""Tiers and Spaces as people want to see them. As in `overview`, old generations say nothing."""

import msgspec

from federation.admin.status.overview import RowState
from federation.api.meta import Condition, Json, Value, find_condition
from federation.api.tiers import SpaceCounts, TierReason, bundle_name

_FAILURES = ("Unable", TierReason.SPACES_FAILING)


class _Judged(Value, frozen=True, omit_defaults=False):
    name: str
    verdict: RowState
    since: str
    reason: str
    cause: str


class TierRow(_Judged, frozen=True):
    spaces: SpaceCounts | None


class SpaceRow(_Judged, frozen=True):
    tier: str
    member: str
    namespace: str
    bundle: str


def tier_row_of(obj: Json) -> TierRow:
    judged, counts = _judge(obj, "RolledOut"), (obj.get("status") or {}).get("spaces")
    if judged.verdict is RowState.UNOBSERVED:
        counts = None
    return TierRow(
        **msgspec.structs.asdict(judged), spaces=msgspec.convert(counts, SpaceCounts | None)
    )


def space_row_of(obj: Json) -> SpaceRow:
    judged, spec = _judge(obj, "Ready"), obj.get("spec") or {}
    return SpaceRow(
        **msgspec.structs.asdict(judged),
        tier=spec.get("tierName", ""),
        member=spec.get("targetCluster", ""),
        namespace=obj["metadata"]["namespace"],
        bundle=bundle_name(judged.name),
    )


def _judge(obj: Json, goal: str) -> _Judged:
    metadata, stored = obj["metadata"], (obj.get("status") or {}).get("conditions", ())
    conditions = tuple(
        condition
        for condition in msgspec.convert(stored, tuple[Condition, ...])
        if condition.observed_generation == metadata.get("generation")
    )
    why, stalled = find_condition(conditions, goal), find_condition(conditions, "Stalled")
    if why is None:
        cause = "no controller has seen this generation"
        return _Judged(metadata["name"], RowState.UNOBSERVED, "", "", cause)
    if stalled and stalled.status == "True":
        verdict = RowState.STALLED
    elif why.reason.startswith(_FAILURES):
        verdict = RowState.FAILING
    elif "deletionTimestamp" in metadata:
        verdict = RowState.DELETING
    else:
        verdict = RowState.READY if why.status == "True" else RowState.PROGRESSING
    return _Judged(metadata["name"], verdict, why.last_transition_time, why.reason, why.message)
