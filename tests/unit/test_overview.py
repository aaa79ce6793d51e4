import msgspec
import pytest

from federation.admin.status import overview
from federation.admin.status.overview import Lease
from federation.api.meta import timestamp
from tests.support.statuses import NOW, THEN, member, stated


@pytest.mark.parametrize(
    ("obj", "verdict", "reason"),
    [
        (stated(), "ready", "Succeeded"),
        (stated(Ready="False Progressing"), "progressing", "Progressing"),
        (stated(Ready="Unknown Syncing", Synced="Unknown Syncing"), "progressing", "Syncing"),
        (stated(Ready="False Paused"), "held", "Paused"),
        (stated(Ready="False RolloutInProgress", phase="Paused"), "held", "RolloutInProgress"),
        (stated(Ready="False ClusterNotFound"), "failing", "ClusterNotFound"),
        (stated(Ready="False Paused", Synced="False UpdateFailed"), "failing", "UpdateFailed"),
        (stated(Ready="False CopyFailed", Stalled="True CopyFailed"), "stalled", "CopyFailed"),
        (stated(Ready="False Deleting", deletionTimestamp=THEN), "deleting", "Deleting"),
        (stated() | {"status": {"observedGeneration": 0}}, "unobserved", ""),
        (stated() | {"status": {"conditions": 3}}, "unobserved", ""),
    ],
)
def test_verdicts(obj, verdict, reason):
    row = overview.row_of(obj)
    assert (row.verdict, row.reason, row.since) == (verdict, reason, THEN)


@pytest.mark.parametrize("conditions", [{}, {"Stalled": "True CopyFailed"}])
def test_an_older_generation_is_never_shown_as_current(conditions):
    edits = [
        {"time": "2030-01-01T00:00:00Z", "fieldsV1": {"f:spec": {}}},
        {"time": "2031-01-01T00:00:00Z", "fieldsV1": {"f:status": {}}},
    ]
    entry = {"name": "a", "ready": True, "appliedGeneration": 2, "message": "old"}
    obj = stated(entry, phase="Completed", generation=3, managedFields=edits, **conditions)
    row = overview.row_of(obj)
    assert (row.verdict, row.since) == ("unobserved", edits[0]["time"])
    assert (row.conditions, row.rollout, row.summary) == ((), None, None)
    assert [(c.verdict, c.cause, c.applied_generation) for c in row.cells] == [
        ("unobserved", "", 2)
    ]


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [
        ({"ready": True}, "ready"),
        ({"ready": False}, "progressing"),
        ({"status": "Syncing"}, "progressing"),
        ({"status": "RolloutHalted"}, "held"),
        ({"status": "WaitingForRemoval"}, "deleting"),
        ({"status": "SomethingNew"}, "failing"),
        ({"status": "UpdateFailed", "stalled": True}, "stalled"),
    ],
)
def test_cells(entry, verdict):
    assert overview.row_of(stated({"name": "a"} | entry)).cells[0].verdict == verdict


def test_a_row_holds_no_content():
    entry = {"name": "a", "remoteStatus": {"key": "hunter2"}}
    obj = stated(entry, annotations={"last-applied": "hunter2"}) | {"spec": {"key": "hunter2"}}
    assert b"hunter2" not in msgspec.json.encode(overview.row_of(obj))


def test_trouble_comes_first():
    rows = [stated(name="a"), stated(name="b", generation=3), stated(name="c", Stalled="True X")]
    assert [row.name for row in overview.trouble_first(map(overview.row_of, rows))] == [*"cba"]


@pytest.mark.parametrize(
    ("obj", "verdict", "cause"),
    [
        (member("a"), "ready", ""),
        (member("a", "False", "refused"), "failing", "refused"),
        (member("a", annotations={"kubefed.io/paused": "true"}), "held", "cordoned"),
        (member("a", generation=2), "unobserved", "no controller has checked it"),
    ],
)
def test_members(obj, verdict, cause):
    row = overview.member_row_of(obj)
    assert (row.verdict, row.cause) == (verdict, cause)


@pytest.mark.parametrize(
    ("lease", "heartbeat_age", "state"),
    [
        (None, 1, "unknown"),
        (Lease("a", NOW - 2, 15), 999, "live"),
        (Lease("a", NOW - 20, 15), 30, "absent"),
        (Lease("", NOW - 1, 15), 5, "absent"),
        (Lease("a", NOW - 900, 15), 30, "unknown"),
        (Lease(), 30, "unknown"),
        (Lease(), 200, "absent"),
    ],
)
def test_whether_a_controller_runs(lease, heartbeat_age, state):
    checked = overview.member_row_of(member("a", probed=timestamp(NOW - heartbeat_age)))
    assert overview.controller_of(lease, [checked], NOW).state == state
