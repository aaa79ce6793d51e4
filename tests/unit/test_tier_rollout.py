import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from federation.api import tiers
from federation.api.federated import FederatedStatus
from federation.api.meta import Condition, Metadata
from federation.api.tiers import Grant, Pin, Record, SpaceSpec, SpaceStatus, Stored
from federation.policy.tiers.revisions import tier_hash
from federation.policy.tiers.rollout import SpaceProgress, admitted, count, slots
from federation.policy.tiers.spaces import (
    SpaceBundle,
    inherited_grants,
    next_record,
    progress_of,
    space_status,
)

GOOD, BAD, NEXT = (Pin(tier="base", revisions=(name,)) for name in ("good", "bad", "next"))


def roll_of(spaces):
    roll = {}
    for name, progress in spaces.items():
        roll.setdefault(progress, set()).add(name)
    return roll


def ready(pin):
    return SpaceProgress(pin, "ready", settled=True)


@pytest.mark.parametrize(
    ("limit", "total", "number"), [("10%", 0, 1), ("10%", 19, 1), ("10%", 500, 50), (3, 1, 3)]
)
def test_slots(limit, total, number):
    assert slots(limit, total) == number


@pytest.mark.parametrize(
    ("other", "chosen"),
    [
        (ready(GOOD), {"a"}),
        (ready(NEXT), {"a"}),
        (SpaceProgress(NEXT, "updating"), set()),
        (SpaceProgress(NEXT, "failing"), set()),
        (SpaceProgress(NEXT, "failing", settled=True), set()),
        (SpaceProgress(NEXT, "failing", member="down"), set()),
        (SpaceProgress(NEXT, "failing", settled=True, member="down"), {"a"}),
        (SpaceProgress(NEXT, "failing", member="unknown"), {"a"}),
        (SpaceProgress(NEXT, "updating", member="paused"), {"a"}),
        (SpaceProgress(NEXT, "leaving"), {"a"}),
        (SpaceProgress(None, "failing"), {"a"}),
        (SpaceProgress(BAD, "failing"), {"z"}),
        (SpaceProgress(BAD, "failing", member="down"), {"a"}),
        (SpaceProgress(BAD, "leaving"), {"a"}),
    ],
)
def test_who_gets_the_one_slot(other, chosen):
    assert admitted(roll_of({"a": ready(GOOD), "z": other}), NEXT, 1, ()) == chosen


def test_the_end_of_a_cordon_brings_a_revision_to_no_more_spaces_than_there_are_slots():
    waiting = SpaceProgress(GOOD, "ready", settled=True, member="down")
    assert admitted(roll_of({"a": waiting, "b": waiting}), NEXT, 1, ()) == {"a"}
    held = SpaceProgress(NEXT, "updating", member="paused")
    assert admitted(roll_of({"a": held, "b": waiting}), NEXT, 1, ()) == set()


def test_a_write_under_way_keeps_its_slot_from_a_better_claim():
    roll = roll_of({"a": ready(GOOD), "z": SpaceProgress(BAD, "failing")})
    assert admitted(roll, NEXT, 1, {"a", "gone"}) == {"a"}


steps = st.tuples(st.sampled_from(["decide", "write", "answer", "blip", "restart"]), st.integers(0))


@given(st.integers(1, 20), st.integers(1, 4), st.lists(steps, max_size=80), st.booleans())
def test_a_bad_revision_stops_at_its_slots_and_the_next_heals_it(size, limit, script, back):
    spaces, moving = {f"s{n:02}": ready(GOOD) for n in range(size)}, set()
    for step, number in script:
        name = sorted(spaces)[number % size]
        if step == "decide":
            moving = admitted(roll_of(spaces), BAD, limit, moving)
        elif step == "restart":
            moving = set()
        elif step == "write" and moving:
            spaces[sorted(moving)[number % len(moving)]] = SpaceProgress(BAD, "updating")
        elif step == "answer" and spaces[name].pin == BAD:
            spaces[name] = SpaceProgress(BAD, "failing")
        elif step == "blip" and spaces[name].pin == GOOD:
            spaces[name] = SpaceProgress(GOOD, "failing", True, "down" if number % 2 else "up")
        assert sum(progress.pin == BAD for progress in spaces.values()) <= limit

    hit = {name for name, progress in spaces.items() if progress.pin == BAD}
    wanted = GOOD if back else NEXT
    spaces |= {name: ready(GOOD) for name in spaces.keys() - hit}
    assert hit <= admitted(roll_of(spaces), wanted, limit, ())
    while chosen := admitted(roll_of(spaces), wanted, limit, ()):
        assert len(chosen) <= limit
        spaces |= dict.fromkeys(chosen, ready(wanted))
    assert count(roll_of(spaces), wanted).current == size


any_progress = st.builds(
    SpaceProgress,
    st.sampled_from([None, GOOD, BAD, NEXT]),
    st.sampled_from(["ready", "updating", "failing", "leaving"]),
    st.booleans(),
    st.sampled_from(["up", "down", "paused", "unknown"]),
)


@given(st.dictionaries(st.text("abc", max_size=3), any_progress), st.sampled_from([1, 3, "50%"]))
def test_a_restart_decides_the_same_whatever_order_it_lists_in(spaces, limit):
    chosen = admitted(roll_of(spaces), NEXT, limit, ())
    assert admitted(roll_of(dict(reversed(spaces.items()))), NEXT, limit, ()) == chosen
    assert admitted(roll_of(spaces), NEXT, limit, chosen) == chosen
    assert all(spaces[name].pin in (GOOD, BAD) for name in chosen)


def space(name="red", uid="new", labels=None, **spec):
    metadata = Metadata(name=name, uid=uid, generation=1, labels=labels or {})
    return Stored(metadata, SpaceSpec(tier_name="base", target_cluster="m1", **spec), SpaceStatus())


@pytest.mark.parametrize(("generation", "truths"), [(1, {"True"}), (2, {"False", "Unknown"})])
def test_a_bundle_counts_only_at_its_current_generation(generation, truths):
    conditions = tuple(
        Condition(type=name, status="True", observed_generation=1)
        for name in ("Synced", "Propagation", "Ready")
    )
    bundle = SpaceBundle(
        Metadata(name="space-red", generation=generation),
        Record(space="red", space_uid="new", pin=GOOD),
        "m1",
        "",
        FederatedStatus(observed_generation=1, conditions=conditions),
    )
    red = space(labels={tiers.hash_label("base"): tier_hash(GOOD.revisions)})
    status = space_status(red, bundle, None, ["red-dev"], "now")
    assert {found.status for found in status.conditions} == truths
    assert status.observed_generation == (generation == 1)
    state = progress_of(red._replace(status=status), bundle).state
    assert state == ("ready" if generation == 1 else "updating")


@pytest.mark.parametrize(
    ("name", "grants"),
    [
        ("child", {("view", "ada"), ("edit", "ada"), ("admin", "ben")}),
        ("closed", set()),
        ("root", {("admin", "ada"), ("admin", "ben")}),
    ],
)
def test_a_users_nearest_bindings_win_and_a_cycle_ends(name, grants):
    spaces = {
        "root": space(parent_space="child"),
        "child": space(parent_space="root"),
        "closed": space(parent_space="root", disable_inheritance=True),
    }
    bound = {
        "root": [Grant("admin", "ada"), Grant("admin", "ben")],
        "child": [Grant("view", "ada"), Grant("edit", "ada")],
    }
    assert inherited_grants(name, spaces.get, lambda n: bound.get(n, ())) == grants


def test_a_restored_space_awaits_each_binding_once_and_not_for_ever():
    ada, ben = Grant("admin", "ada"), Grant("admin", "ben")
    stored = Record(space="red", space_uid="old", pin=GOOD, grants=(ada, ben))

    def after(record, *bound, patient=True):
        return next_record(space(), record, GOOD, set(bound), patient=patient)

    assert after(replace(stored, space_uid="new")).grants == ()
    assert after(after(stored)).grants == (ada, ben)
    assert after(after(after(stored), ada)).grants == (ben,)
    assert after(after(stored), patient=False).grants == ()
