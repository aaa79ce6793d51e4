"""Nothing is deleted for lack of knowledge."""

import time

import pytest

from federation.api import kinds
from federation.api.kinds import CONFIG_MAP, DEPLOYMENT, NAMESPACE
from federation.api.meta import epoch
from hack.tools.proxy import hang, refuse
from tests.support.objects import data, label_of, on, uid, workload
from tests.support.world import SYSTEM, until

EUROPE = {"clusterSelector": {"matchLabels": {"region": "eu"}}}


def member_deletes(world):
    return [c for site in world.sites[1:] for c in site.proxy.calls if c.method == "DELETE"]


@pytest.mark.parametrize("fault", [refuse(500), hang], ids=["fails", "stalls"])
@pytest.mark.parametrize("listed", ["kubefedclusters", "federatednamespaces"])
async def test_a_list_on_the_host_that_fails_or_stalls_deletes_nothing(world, listed, fault):
    f = await world.federate(CONFIG_MAP, "f", data())
    await f.ready()
    await world.stop()
    world.forget_calls()
    world.host.proxy.when(lambda call: call.path.endswith(listed), fault)
    await world.start()
    await until(lambda: any(call.path.endswith(listed) for call in world.host.proxy.calls))
    await f.edit(template=data(key="two"))
    world.host.proxy.rules.clear()
    world.host.proxy.drop_connections()
    await f.shows(m1="", m2="")
    assert member_deletes(world) == []
    written = await until(lambda: world.statuses(f))
    assert {found["status"]["summary"]["selected"] for found in written} == {2}


@pytest.mark.settings(requestTimeout="1s", unclaimedCopyGrace="1s")
async def test_a_member_cut_off_for_longer_than_every_timeout_keeps_its_copies(world):
    f = await world.federate(DEPLOYMENT, "web", workload())
    await f.ready()
    before = await world.m2.copy_of(f).get()
    await world.lose(world.m2)
    await world.checks(10)
    await world.m2.proxy.restore()
    await f.ready()
    assert await world.m2.copy_of(f).get() == before


async def test_one_group_that_fails_discovery_stops_no_other_kind(world):
    web = await world.federate(DEPLOYMENT, "web", workload())
    await web.ready()
    await world.stop()
    world.m1.proxy.when(lambda call: call.path.startswith("/apis/apps"), refuse(503))
    await world.start(
        clusterHealthCheck={"period": "250ms", "timeout": "2s", "failureThreshold": 1}
    )
    await (await world.federate(CONFIG_MAP, "f", data())).ready()
    await web.shows(m1="CachedRetrievalFailed", m2="")
    await world.member("m1").says("False", "WatchFailed", "Watching")
    await web.edit(placement=on("m2"))
    await web.shows(m1="WaitingForRemoval", m2="")
    assert member_deletes(world) == []


async def test_an_absent_federated_namespace_holds_the_copies(world):
    f = await world.federate(CONFIG_MAP, "f", data())
    await f.ready()
    await world.fns.annotate("orphan", "true")
    await world.fns.delete()
    await f.says("False", "NamespaceNotFederated", "Propagation")
    await f.shows(m1="NamespaceNotFederated", m2="NamespaceNotFederated")
    await world.place_namespace()
    await f.ready()
    assert member_deletes(world) == []


async def test_a_selector_that_cannot_be_read_holds_the_copies(world):
    f = await world.federate(CONFIG_MAP, "f", data())
    await f.ready()
    typo = {"matchExpressions": [{"key": "region", "operator": "in", "values": ["eu"]}]}
    await f.edit(placement={"clusterSelector": typo})
    await f.says("True", "ComputePlacementFailed", "Stalled")
    assert member_deletes(world) == []


async def test_a_member_watch_that_lags_behind_an_edit_deletes_nothing(world):
    f = await world.federate(CONFIG_MAP, "f", data(), placement=EUROPE)
    await f.ready()
    world.host.proxy.when(lambda c: c.is_watch and c.path.endswith("kubefedclusters"), hang)
    world.host.proxy.when(lambda c: "/kubefedclusters/" in c.path and c.is_write, hang)
    world.forget_calls()
    await world.restart()
    await until(lambda: [c for c in world.m1.proxy.calls if c.is_watch and "configmaps" in c.path])
    await world.member("m1").label(region="west")
    await f.edit(placement={"clusterSelector": {"matchLabels": {"region": "west"}}})
    calls = world.host.proxy.calls
    # The second live read shows that the first has been acted on.
    await until(lambda: sum(not c.is_write and c.path.endswith("/m1") for c in calls) > 1)
    assert member_deletes(world) == []


async def test_an_unjoin_and_a_join_that_gets_its_labels_late_delete_nothing(world):
    f = await world.federate(CONFIG_MAP, "f", data(), placement=EUROPE)
    await f.ready()
    before = await world.m1.copy_of(f).get()
    await world.member("m1").delete()
    await f.shows()
    await until(time.time, lambda now: now > epoch(before["metadata"]["creationTimestamp"]) + 1)
    await world.join(world.m1)
    await f.shows(m1="WaitingForRemoval")
    await world.member("m1").label(region="eu")
    await f.ready()
    assert await world.m1.copy_of(f).get() == before


@pytest.mark.settings(adoptResources=False)
async def test_the_host_as_a_member_keeps_its_namespaces(world):
    await world.join(world.host)
    own = world.host(NAMESPACE, world.namespace)
    await own.until(label_of)
    system = await world.federate(NAMESPACE, SYSTEM, namespace=SYSTEM)
    await system.ready()
    await world.fns.edit(placement=on("m1", "m2"))
    await system.edit(placement=on("m1"))
    await world.fns.shows(m1="", m2="")
    await system.ready()
    await world.member("host").delete()
    await world.idle()
    for namespace in (own, world.host(NAMESPACE, SYSTEM)):
        found = await namespace.get()
        assert (label_of(found), found["status"]["phase"]) == (None, "Active")


async def test_a_host_restored_with_namespaces_last_changes_no_copy(world):
    handles = [
        await world.federate(CONFIG_MAP, "f", data()),
        await world.federate(DEPLOYMENT, "web", workload()),
        world.fns,
    ]
    backup = [await handle.ready() for handle in handles]
    copies = [site.copy_of(handle) for handle in handles for site in (world.m1, world.m2)]
    before = [await copy.get() for copy in copies]
    await world.stop()
    for kind in (*(handle.kind for handle in handles), kinds.CLUSTER):
        await world.wipe(kind)
    await world.start()
    await world.join(world.m1)
    await world.join(world.m2)
    await world.idle()
    for handle, saved in zip(handles, backup, strict=True):
        kept = {key: saved["metadata"][key] for key in ("annotations", "finalizers")}
        await handle.create(spec=saved["spec"], metadata=kept)
        assert uid(await handle.observed()) != uid(saved)
    for handle in handles:
        await handle.ready()
    assert [await copy.get() for copy in copies] == before


@pytest.mark.parametrize("doomed", ["our CRDs", "the system namespace"])
async def test_an_uninstall_keeps_every_copy_and_does_not_hang(world, doomed):
    world.reinstall = True
    if doomed == "the system namespace":  # The shipped account would go with it.
        world.controller_token = world.host.cluster.token
        await world.restart()
    await (await world.federate(NAMESPACE, SYSTEM, namespace=SYSTEM)).ready()
    await world.m1.client.apply(NAMESPACE.path(name=SYSTEM), NAMESPACE.new(SYSTEM))
    inside = SYSTEM if doomed == "the system namespace" else world.namespace
    f = await world.federate(
        CONFIG_MAP, world.namespace, data(), namespace=inside, placement=on("m1")
    )
    await f.ready()
    await world.quiet()
    targets = [world.host(NAMESPACE, SYSTEM)]
    if inside != SYSTEM:
        doomed_kinds = (f.kind, kinds.TYPE_CONFIG, kinds.CLUSTER, world.fns.kind)
        targets = [world.host(kinds.CRD, kind.name) for kind in doomed_kinds]
    # The first CRD goes while all else still runs. The last goes after its type config.
    await targets[0].delete()
    await f.gone()
    for target in targets[1:]:
        await target.delete()
    for target in targets:
        await target.gone()
    await world.stop()
    assert world.m1.proxy.writes == world.m2.proxy.writes == []
    assert label_of(await world.m1.copy_of(f).get()) == "true"
