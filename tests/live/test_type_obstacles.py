"""A type config that cannot run says why, and stops no other kind."""

from federation.admin import installation
from federation.api import crds, kinds
from federation.api.kinds import CONFIG_MAP
from federation.api.typeconfig import FederatableType, type_config
from federation.controllers.default_types import create_default_types
from tests.support import kubefed
from tests.support.objects import BUDGET, data, federated, uid
from tests.support.world import SYSTEM


def stopped_by(words):
    def holds(config):
        status = config.get("status", {})
        return status.get("propagationController") == "NotRunning" and words in status["message"]

    return holds


async def test_a_second_config_for_a_target_kind_is_refused_also_after_a_restart(world):
    f = await world.federate(CONFIG_MAP, "f", data())
    await f.ready()
    before = uid(await world.m1.copy_of(f).get())
    again = FederatableType(kinds.define("v1", "ConfigMap", "aliases"))
    spec = type_config(again, SYSTEM)["spec"]
    second = await world.system(kinds.TYPE_CONFIG, "aliases").create(spec=spec)
    await second.until(stopped_by("already the targetType of configmaps"))
    await world.quiet()
    await world.restart()
    await world.stays_quiet()
    await f.edit(template=data(key="two"))
    await f.ready()
    assert uid(await world.m1.copy_of(f).get()) == before

    first = world.system(kinds.TYPE_CONFIG, "configmaps")
    await first.delete()
    await second.until(stopped_by("cannot watch"))  # Its turn has come, but it has no CRD.
    await second.delete()
    await second.gone()
    await create_default_types(world.host.client, SYSTEM)
    await f.edit(template=data(key="three"))
    await f.ready()


async def test_a_kind_with_an_old_schema_stops_alone_until_its_crd_is_upgraded(world):
    client, current = world.host.client, crds.federated_crd(FederatableType(BUDGET))
    config = await world.enable(BUDGET)
    world.defer(installation.apply_crds, client, [current])
    f = await world.federate(BUDGET, "f", {"spec": {"minAvailable": 1, "selector": {}}})
    await f.ready()
    await kubefed.put_crd(client, federated(BUDGET), kubefed.FEDERATED)
    await config.until(stopped_by("has an old schema"), timeout=15)

    await installation.check(client, SYSTEM)
    await world.restart()
    await f.patch(spec={"template": {"spec": {"minAvailable": 2}}})
    await (await world.federate(CONFIG_MAP, "other", data())).ready()
    assert stopped_by("federation install")(await config.get())
    assert (await world.m1.copy_of(f).get())["spec"]["minAvailable"] == 1

    await installation.apply_crds(client, [current])
    await f.ready()
    assert (await world.m1.copy_of(f).get())["spec"]["minAvailable"] == 2
    await config.until(lambda found: found["status"]["propagationController"] == "Running")
