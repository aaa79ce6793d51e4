import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from federation.api.meta import parse, timestamp
from federation.api.scheduling import PreferenceSpec
from federation.policy.replicas import (
    Load,
    Unschedulable,
    check_takers,
    distribute,
    load_of,
    remarks,
)

# Inputs and results from KubeFed's planner tests (Apache-2.0), as the file's `about` says.
CASES = json.loads((Path(__file__).parents[1] / "data" / "replica-plans.json").read_text())["cases"]


def preference(total, clusters, rebalance=False):
    spec = {"totalReplicas": total, "clusters": clusters, "rebalance": rebalance}
    return parse(spec | {"targetKind": "FederatedDeployment"}, PreferenceSpec, "")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_same_plans_as_kubefed(case):
    running, capacity = case.get("currentReplicas", {}), case.get("estimatedCapacity", {})
    loads = {n: Load(running.get(n, 0), capacity.get(n, math.inf)) for n in case["clusters"]}
    spec = preference(case["totalReplicas"], case["preferences"], case["rebalance"])
    assert distribute(spec, loads, case["key"]) == (case["expectedPlan"], case["expectedOverflow"])


counts = st.integers(0, 30)


@given(
    counts, st.lists(st.tuples(st.integers(1, 5), counts), min_size=1, max_size=5), st.booleans()
)
def test_with_room_for_them_all_replicas_are_placed(total, members, rebalance):
    clusters = {str(n): {"weight": weight} for n, (weight, _) in enumerate(members)}
    loads = {str(n): Load(running) for n, (_, running) in enumerate(members)}
    plan, overflow = distribute(preference(total, clusters, rebalance), loads, "ns/web")
    assert (sum(plan.values()), overflow) == (total, {})


@pytest.mark.parametrize(
    ("total", "clusters", "reason"),
    [
        (4, {"eu": {"weight": 1}, "us": {"minReplicas": 1}}, "NoCandidates"),
        (4, {"eu": {"weight": 0}}, "NoCandidates"),
        (4, {"eu": {}}, "NoCandidates"),
        (4, {"*": {"weight": 0}, "eu": {"weight": 1}}, "NoCandidates"),
        (4, {"*": {"weight": 1}, "m1": {}, "m2": {}}, "NoCandidates"),
        (4, {"m1": {}, "m2": {}}, "NoWeights"),
        (4, {"*": {"maxReplicas": 3}}, "NoWeights"),
        (4, {"m1": {"weight": 0}, "m2": {"minReplicas": 0}}, "NoWeights"),
        (0, {"eu": {}}, None),
        (4, {"*": {"weight": 0}}, None),
        (4, {"m1": {"maxReplicas": 0}, "m2": {"weight": 1, "maxReplicas": 0}}, None),
        (4, {"*": {"minReplicas": 2}}, None),
        (4, {"m1": {"weight": 1}, "eu": {"weight": 1}}, None),
        (4, {}, None),
    ],
)
def test_only_an_explicit_0_stops_every_replica(total, clusters, reason):
    found = None
    try:
        check_takers(preference(total, clusters), ["m1", "m2"])
    except Unschedulable as error:
        found = error.reason
    assert found == reason


def test_a_preference_that_was_followed_still_names_what_looks_wrong():
    spec = preference(4, {"*": {"minReplicas": 1}, "m1": {}, "eu": {"weight": 1}})
    assert (
        remarks(spec, ["m1", "m2"], 1) == "no member is named eu; only 1 of 4 replicas are placed"
    )
    assert remarks(spec, ["m1", "eu"], 4) == ""


def test_only_pods_that_were_unschedulable_for_a_minute_lower_the_capacity():
    def stuck(since):
        found = {
            "type": "PodScheduled",
            "reason": "Unschedulable",
            "lastTransitionTime": timestamp(since),
        }
        return {"status": {"phase": "Pending", "conditions": [found]}}

    running = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}}
    assert load_of([running, stuck(50)], 3, now=100) == Load(1, math.inf)
    assert load_of([running, stuck(50), stuck(10)], 3, now=100) == Load(1, 2)
