"""The chaos checker must be able to fail: each of its rules is fed a history that breaks it."""

import pytest

from hack.tools.chaos.checker import Checker
from hack.tools.chaos.record import Change
from hack.tools.chaos.replicas import Footprint
from hack.tools.chaos.tier_checker import TierChecker
from tests.support.objects import on, workload

MANAGED = {"kubefed.io/managed": "true"}


def spec(edit=1, members=("m1",), holders="m1", deleting=False, **more):
    metadata = {"generation": edit, "annotations": {"kubefed.io/holders": holders}}
    metadata |= {"deletionTimestamp": "now"} if deleting else {}
    wanted = {"template": workload(f"life.{edit}"), "placement": on(*members), **more}
    return "host", "federateddeployments", {"metadata": metadata, "spec": wanted}


def status(
    edit=1, *, observed=None, carried=None, applied=None, truth="True", listed=("m1",), **fields
):
    place = spec(edit, **fields)
    conditions = [
        {"type": name, "status": truth, "observedGeneration": carried or edit}
        for name in ("Synced", "Propagation", "Ready")
    ]
    place[2]["status"] = {
        "observedGeneration": edit if observed is None else observed,
        "conditions": conditions,
        "clusters": [
            {"name": m, "appliedGeneration": applied or edit, "ready": True} for m in listed
        ],
    }
    return place


def copy(edit=1, member="m1", ready=True, labels=MANAGED):
    counts = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), 1)
    seen = {"observedGeneration": edit if ready else edit - 1} | counts
    metadata = {"generation": edit, "labels": labels}
    obj = {"kind": "Deployment", "metadata": metadata, "status": seen}
    return member, "deployments", obj | workload(f"life.{edit}", replicas=1)


GONE, COPY_GONE = ("host", "federateddeployments", None), ("m1", "deployments", None)
SYNCED = [spec(), copy(), status()]
STAGED = spec(members=("m1", "m2"), holders="m1,m2", rollout={})


WIDE = spec(members=("m1", "m2", "m3"), holders="m1,m2,m3", rollout={})
SIEGE, IDLE = ("m2", "notes", {}, "siege"), ("m2", "notes", {}, "idle")


def checker(steps, judge=Checker):
    """A step takes a second. Its object is named f, unless it ends with a name."""
    return judge(
        [
            Change(n, n, at, what, *name or ["f"], obj)
            for n, (at, what, obj, *name) in enumerate(steps, 1)
        ]
    )


def test_an_honest_history_passes():
    edited = [*SYNCED, spec(2), copy(2, ready=False), copy(2), status(2)]
    besieged = [*SYNCED, SIEGE, spec(2), copy(2), status(2), IDLE, SIEGE]
    for steps in (edited, besieged, [*edited, spec(3, deleting=True), COPY_GONE, GONE]):
        judge = checker(steps)
        assert [*judge.violations(), *judge.unsettled()] == [] and judge.claims == 2


def test_a_repair_takes_no_slot():
    moved = [WIDE, copy(), IDLE, IDLE, copy(member="m2"), copy(member="m3", ready=False)]
    drifted = copy(0, member="m2")
    found = checker([drifted, *moved, drifted, copy(member="m2")]).violations()
    assert "slots" not in {violation.rule for violation in found}


@pytest.mark.parametrize(
    ("rule", "steps"),
    [
        ("observed", [*SYNCED, status(observed=0, truth="Unknown")]),
        ("observed", [*SYNCED, spec(2), copy(2), status(2, carried=1)]),
        ("observed", [*SYNCED, spec(2), copy(2), status(2, observed=1)]),
        ("progress", [*SYNCED, status(truth="Unknown")]),
        ("applied", [*SYNCED, spec(2), status(2)]),
        ("applied", [*SYNCED, spec(2), copy(2), status(2, applied=1)]),
        ("ready", [*SYNCED, spec(2), copy(2, ready=False), status(2)]),
        ("vanished", [spec(), status(listed=())]),
        ("vanished", [*SYNCED, spec(2, members=()), status(2, members=(), listed=())]),
        ("recorded", [spec(holders=""), copy()]),
        ("leak", [*SYNCED, spec(2, deleting=True), GONE]),
        ("wrong delete", [*SYNCED, COPY_GONE]),
        ("wrong delete", [spec(), copy(labels={}), spec(2, deleting=True), COPY_GONE]),
        ("stepped back", [*SYNCED, spec(2), copy(2), copy(1)]),
        ("gate", [STAGED, copy(ready=False), copy(member="m2")]),
        ("gate", [STAGED, copy(), copy(member="m2")]),
        ("slots", [WIDE, copy(), IDLE, IDLE, copy(member="m2", ready=False), copy(member="m3")]),
        ("isolated", [*SYNCED, SIEGE, spec(2), IDLE, IDLE, copy(2), SIEGE]),
    ],
)
def test_a_broken_promise_is_caught(rule, steps):
    assert rule in {found.rule for found in checker(steps).violations()}


@pytest.mark.parametrize(
    ("rule", "steps"),
    [
        ("converged", [*SYNCED, spec(2), copy(2)]),
        ("converged", [spec(), copy(), status(truth="False")]),
        ("lost edit", [*SYNCED, spec(2), status(2)]),
        ("leak", [*SYNCED, GONE]),
    ],
)
def test_a_bad_ending_is_caught(rule, steps):
    assert rule in {found.rule for found in checker(steps).unsettled()}


def judged(generation, **truths):
    conditions = [{"type": name, "status": truth} for name, truth in truths.items()]
    status = {"observedGeneration": generation, "conditions": conditions}
    return {"metadata": {"generation": generation}, "status": status}


def tier(edit, **truths):
    spec = {"parameters": [{"value": str(edit)}]}
    return "host", "nstemplatetiers", judged(edit, **truths) | {"spec": spec}, "team"


def space(name, **truths):
    return "host", "spaces", judged(1, **truths) | {"spec": {"targetCluster": "m1"}}, name


def pinned(name, edit):
    spec = {"templates": [{"data": {"mark": f"{name}.{edit}"}}]}
    return "host", "federatedbundles", {"spec": spec}, f"space-{name}"


def held(name, edit):
    return "m1", "configmaps", {"data": {"mark": f"{name}.{edit}"}}, f"space-{name}-a"


def provisioned(name):
    return space(name), pinned(name, 1), held(name, 1), space(name, Ready="True")


TIERED = [tier(1), *provisioned("a"), *provisioned("b"), tier(1, RolledOut="True")]
HALFWAY = [*TIERED, tier(2), pinned("a", 2), held("a", 2)]


@pytest.mark.parametrize(
    ("rules", "steps"),
    [
        (set(), [*HALFWAY, pinned("b", 2), held("b", 2), tier(2, RolledOut="True")]),
        ({"applied", "lost edit"}, [*HALFWAY, tier(2, RolledOut="True")]),
        ({"converged", "lost edit"}, [*HALFWAY, tier(2, RolledOut="False")]),
        ({"ready"}, [*TIERED, space("c"), space("c", Ready="True"), held("c", 1)]),
        ({"leak"}, [*TIERED, ("m2", "namespaces", {"metadata": {}}, "a-dev")]),
        (
            {"slots", "converged", "lost edit"},
            [*TIERED, tier(2, RolledOut="False"), pinned("a", 2), pinned("b", 2)],
        ),
    ],
)
def test_tiers_are_judged(rules, steps):
    judge = checker(steps, TierChecker)
    assert {found.rule for found in (*judge.violations(), *judge.unsettled())} == rules


def test_a_footprint_may_not_grow():
    before = Footprint(60, 100, 50)
    assert not Footprint(62, 101, 49).exceeds(before)
    for grown in (Footprint(70, 100, 50), Footprint(60, 110, 50), Footprint(60, 100, 60)):
        assert grown.exceeds(before)
