"""Spread replicas over members, with the same results as KubeFed's planner."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

import msgspec

from federation.api.meta import Invalid, Json, Metadata, Value, epoch
from federation.api.names import SCHEDULE
from federation.api.placement import NamedCluster, Placement
from federation.api.scheduling import ClusterPreference, PreferenceSpec

_UNSCHEDULABLE_SECONDS = 60


class Schedule(Value, frozen=True):
    """Stored on the target, so that it outlives a restart, a restore and its preference."""

    replicas: dict[str, Annotated[int, msgspec.Meta(ge=0)]]
    basis: str = ""
    """Identifies what the target's own spec said of placement and replicas at the time."""

    @property
    def placement(self) -> Placement:
        return Placement(clusters=tuple(NamedCluster(name=name) for name in self.replicas))


def schedule_of(target: Metadata) -> Schedule | Invalid | None:
    if (text := target.annotations.get(SCHEDULE)) is None:
        return None
    try:
        return msgspec.json.decode(text, type=Schedule)
    except (ValueError, RecursionError):
        return Invalid(f"the annotation {SCHEDULE} cannot be read; remove it")


class Load(NamedTuple):
    running: int = 0
    capacity: float = math.inf


def load_of(pods: Iterable[Json], replicas: int, now: float) -> Load:
    running = stuck = 0
    for pod in pods:
        status = pod.get("status", {})
        conditions = {found["type"]: found for found in status.get("conditions") or ()}
        running += status.get("phase") == "Running" and "Ready" in conditions
        scheduled = conditions.get("PodScheduled", {})
        if scheduled.get("reason") == "Unschedulable" and scheduled.get("lastTransitionTime"):
            stuck += now - epoch(scheduled["lastTransitionTime"]) > _UNSCHEDULABLE_SECONDS
    return Load(running, max(replicas - stuck, 0) if stuck else math.inf)


def distribute(
    spec: PreferenceSpec, loads: Mapping[str, Load], key: str
) -> tuple[dict[str, int], dict[str, int]]:
    """Each candidate's replicas, and how many more it is offered beyond its capacity."""
    given = spec.clusters or {"*": ClusterPreference(weight=1)}
    wishes = {name: wish for name in loads if (wish := given.get(name, given.get("*"))) is not None}
    order = sorted(wishes, key=lambda name: (-wishes[name].weight, _fnv1(name + key)))
    ceiling = {n: math.inf if w.max_replicas is None else w.max_replicas for n, w in wishes.items()}
    plan, credit = dict.fromkeys(loads, 0), dict.fromkeys(loads, 0)
    overflow: dict[str, int] = {}

    def left() -> int:
        return spec.total_replicas - sum(plan.values())

    for name in order:
        plan[name] = int(min(wishes[name].min_replicas, left(), loads[name].capacity))
    for name in () if spec.rebalance else order:
        keepable = int(min(loads[name].running, ceiling[name], loads[name].capacity))
        credit[name] = max(0, min(keepable - plan[name], left()))
        plan[name] += credit[name]

    progressed = True
    while progressed and (to_share := left()) > 0:
        if not (weights := sum(wishes[name].weight for name in order)):
            break
        progressed, shares, before = False, {}, (len(order), dict(plan))
        for name in list(order):
            shares[name] = share = min(-(-to_share * wishes[name].weight // weights), left())
            used = min(share, credit[name])
            credit[name] -= used
            offered = plan[name] + share - used
            allowed = int(min(offered, ceiling[name]))
            taken = int(min(allowed, loads[name].capacity))
            if taken < allowed:
                overflow[name] = allowed - taken
            if taken < offered:
                order.remove(name)
            progressed = progressed or used > 0 or taken > plan[name]
            plan[name] = taken
        if progressed and before == (len(order), plan):
            # The round only used up credit, and so would the next billion. Skip them.
            rounds = min(credit[name] // share for name, share in shares.items() if share)
            for name, share in shares.items():
                credit[name] -= rounds * share

    if not spec.rebalance:
        overflow = {name: min(extra, left()) for name, extra in overflow.items() if left() > 0}
    return plan, overflow


def _fnv1(text: str) -> int:
    value = 0x811C9DC5
    for byte in text.encode():
        value = (value * 0x01000193 & 0xFFFFFFFF) ^ byte
    return value
