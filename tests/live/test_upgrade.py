"""Today's controller takes over what an earlier one stored, and rewrites and loses nothing."""

import pytest

from federation.api import kinds, tiers
from federation.api.kinds import CONFIG_MAP, DEPLOYMENT, NAMESPACE
from federation.api.scheduling import PREFERENCE
from tests.support import format_1
from tests.support.objects import federated, image_of
from tests.support.tiers import parameters

HOME, NARROWED = "format-1", "format-1-narrowed"
VOLATILE = ("resourceVersion", "managedFields")


@pytest.fixture
async def stored(bare):
    bare.defer(bare.m1(kinds.CLUSTER_ROLE, "format-1-addon").delete)
    bare.defer(bare.m2(kinds.CLUSTER_ROLE, "format-1-addon").delete)
    await bare.enable_defaults()
    yield await format_1.load(bare)
    await bare.stop()
    for kind in tiers.KINDS:
        await bare.wipe(kind, tiers.FINALIZER)


def losses(before, after, path):
    """Where a value went or changed. A later version may add fields."""
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = [(key, before[key], after.get(key)) for key in before if key not in VOLATILE]
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        pairs = zip(range(len(before)), before, after, strict=True)
    else:
        return [] if before == after else [f"{path}: {before!r} became {after!r}"]
    return [line for key, old, new in pairs for line in losses(old, new, f"{path}.{key}")]


async def lost(world, objects):
    """In any state that the controller has left them in."""
    lines = []
    for obj in objects:
        handle = format_1.handle_of(world.host, obj)
        if handle.kind == kinds.CLUSTER:  # Its status is that of the last health check.
            obj = {"metadata": obj["metadata"]}
        for state in (*world.statuses(handle), await handle.get()):
            lines += losses(obj, state, f"{handle.kind.kind}/{handle.name}")
    return lines


def written(world):
    return {(at, call.path.rpartition("/")[2]) for at, call in world.writes() if at != "host"}


async def test_what_format_1_stored_is_kept_and_goes_on(bare, stored):
    await bare.start(removalLimit=1)
    await bare.checks(8)
    assert (written(bare), await lost(bare, stored["host"])) == (set(), [])

    # The stored revision repairs a member that the rollout has not reached.
    rolling = bare.m2(DEPLOYMENT, "rolling", HOME)
    await rolling.delete()
    assert image_of(await rolling.until()) == "app:1"
    result = await bare.command("rollout", "promote", "fdeploy/rolling", "-n", HOME)
    assert result.code == 0, result.err
    await rolling.until(lambda copy: image_of(copy) == "app:2")

    await bare.host(PREFERENCE, "scheduled", HOME).edit(totalReplicas=6)
    await bare.m2(DEPLOYMENT, "scheduled", HOME).until(lambda copy: copy["spec"]["replicas"] == 4)

    await bare.system(tiers.TIER, "base").edit(parameters=parameters(MOTD="new"))
    settings = bare.m1(CONFIG_MAP, "settings", "format-1-red-dev")
    await settings.until(lambda copy: copy["data"] == {"motd": "new"})

    # The stored ownership lets an edit remove a field, and spares the member's own.
    await bare.host(federated(CONFIG_MAP), "adopted", HOME).edit(template={}, overrides=[])
    await bare.m1(CONFIG_MAP, "adopted", HOME).until(lambda c: c["data"] == {"local": "stays"})
    change = {"template": {"spec": {"minReadySeconds": 1}}}
    await bare.host(federated(DEPLOYMENT), "retained", HOME).patch(spec=change)
    retained = bare.m1(DEPLOYMENT, "retained", HOME)
    assert (await retained.until(lambda c: "minReadySeconds" in c["spec"]))["spec"]["replicas"] == 2

    # One hold is undone, and the other approved.
    narrowed = await bare.host(federated(NAMESPACE), NARROWED, NARROWED).edit(
        placement={"clusterSelector": {}}
    )
    await format_1.handle_of(bare.host, narrowed).ready()
    assert await bare.m2(CONFIG_MAP, "edge-a", HOME).get()
    assert (await bare.command("approve", "member/m2")).code == 0
    for name in ("edge-a", "edge-b"):
        await bare.m2(CONFIG_MAP, name, HOME).gone()

    # By now even a slow controller has visited the rest.
    on_m1 = {("m1", name) for name in ("scheduled", "settings", "adopted", "retained")}
    on_m2 = {("m2", n) for n in ("rolling", "scheduled", "adopted", "retained", "edge-a", "edge-b")}
    assert written(bare) == on_m1 | on_m2
    untouched = (HOME, "web", "greeting", "tenant", "format-1-addon")
    assert await lost(bare, [o for o in stored["host"] if o["metadata"]["name"] in untouched]) == []
