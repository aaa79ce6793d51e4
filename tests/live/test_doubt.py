"""Where a reply is lost or a server will not say, nothing is deleted and nothing is claimed."""

from federation.api.kinds import CONFIG_MAP
from hack.tools.proxy import Proxy, refuse
from tests.support.objects import annotated, condition, data, entries, on, uid
from tests.support.world import Site, until

M1 = {"placement": on("m1")}


async def test_a_field_of_an_apply_whose_reply_was_lost_leaves_with_the_template(world):
    f = await world.federate(CONFIG_MAP, "f", data(a="1"), **M1)
    await f.ready()
    copy = world.m1.copy_of(f)
    await copy.patch(**data(theirs="1"))

    async def lose_reply(call, forward):
        await forward()
        await f.edit(paused=True)  # So that no retry brings the controller up to date.
        await f.until(lambda obj: condition(obj, "Ready")["observedGeneration"] == 3)
        return await refuse(502)(call, forward)

    world.m1.proxy.when(lambda call: b'"lost"' in call.body, lose_reply, times=1)
    await f.edit(template=data(a="1", lost="1"))
    await f.until(lambda obj: obj["spec"].get("paused"))
    await f.shows(m1="Paused")
    assert "lost" in (await copy.get())["data"]
    await f.edit(template=data(a="2"), paused=False)
    await f.ready()
    assert (await copy.get())["data"] == {"a": "2", "theirs": "1"}


async def test_no_copy_is_recreated_while_its_create_cannot_be_tried(world):
    f = await world.federate(CONFIG_MAP, "f", data(a="1") | {"immutable": True}, **M1)
    await f.ready()
    copy, is_down = world.m1.copy_of(f), True
    before = await copy.get()
    world.m1.proxy.when(lambda call: is_down and call.method == "POST", refuse(503))
    await f.edit(template=annotated(data(a="2") | {"immutable": True}, recreate="true"))
    assert not entries(await f.shows(m1="UpdateFailed"))["m1"].get("stalled")
    assert uid(await copy.get()) == uid(before)
    is_down = False
    await f.ready()
    assert (await copy.get())["data"] == {"a": "2"}


async def test_drift_that_the_server_will_not_give_up_is_reported_and_costs_no_copy(world):
    template = annotated(data(a="1"), recreate="true")
    f = await world.federate(CONFIG_MAP, "f", template, drift="Remove", **M1)
    await f.ready()
    copy = world.m1.copy_of(f)
    before = await copy.client.patch(copy.path, {"immutable": True}, fieldManager="kubectl-patch")
    await f.until(lambda obj: entries(obj)["m1"].get("drift") == ["immutable"])
    await f.edit(template=template | {"metadata": template["metadata"] | {"labels": {"b": "2"}}})
    await f.ready()
    after = await copy.get()
    assert (uid(after), after["metadata"]["labels"]["b"]) == (uid(before), "2")
    await world.quiet()
    await world.stays_quiet()


async def test_a_shared_copy_is_confirmed_though_its_drift_cannot_be_removed(world):
    ns = world.namespace
    f = await world.federate(CONFIG_MAP, "f", data(), drift="Remove", **M1)
    await f.ready()
    copy = world.m1.copy_of(f)
    await copy.client.patch(copy.path, {"immutable": True}, fieldManager="kubectl-patch")
    await f.until(lambda obj: entries(obj)["m1"].get("drift") == ["immutable"])
    shared = CONFIG_MAP.new("f", ns, **data())
    await world.quiet()
    await (await world.bundle("sharer", shared, namespace=ns, drift="Remove", **M1)).ready()
    assert [call.method for call in world.m1.proxy.calls if call.path == copy.path] == ["GET"]


async def test_a_second_name_removes_nothing_while_the_first_is_down(bare):
    await bare.join(bare.m1)
    await bare.place_namespace()
    f = await bare.federate(CONFIG_MAP, "f", data(), **M1)
    await bare.start(unclaimedCopyGrace="1s")
    await f.ready()
    before = await bare.m1.copy_of(f).get()
    await bare.lose(bare.m1)

    proxy = await bare.enter(Proxy(bare.m1.cluster, bare.fleet.authority))
    again = Site(bare.m1.cluster, proxy, bare.namespace)
    again.name = "again"
    await bare.join(again)
    await f.until(lambda obj: "wanted on m1" in entries(obj).get("again", {}).get("message", ""))
    await bare.checks(8, again)  # Longer than the grace.

    await bare.m1.proxy.restore()
    await bare.member("again").says("False", "DuplicateMember")
    await until(f.get, lambda obj: entries(obj).keys() == {"m1"})
    assert "DELETE" not in {call.method for call in proxy.writes}
    assert uid(await bare.m1.copy_of(f).get()) == uid(before)
