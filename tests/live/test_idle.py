"""`World.idle` stands before many checks that nothing happens, so it must not end early."""

import asyncio

import pytest

from federation.api.kinds import CONFIG_MAP
from tests.support.objects import data, on


@pytest.mark.parametrize("harm", ["edit", "delete"])
async def test_idle_waits_for_an_event_that_is_still_on_its_way_and_for_the_repair(world, harm):
    f = await world.federate(CONFIG_MAP, "f", data(), placement=on("m1"))
    await f.ready()
    await world.quiet()
    copy = world.m1.copy_of(f)
    world.m1.proxy.streaming.clear()
    await (copy.delete() if harm == "delete" else copy.patch(**data(key="tampered")))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(world.idle(), 0.5)
    world.m1.proxy.streaming.set()
    await world.idle()
    assert (await copy.get())["data"] == data()["data"]


async def test_idle_waits_for_a_new_controller_to_reach_its_members(world):
    f = await world.federate(CONFIG_MAP, "f", data(), placement=on("m1"))
    await f.ready()
    await world.stop()
    await world.m1.copy_of(f).delete()
    with world.m1.proxy.holding(lambda call: call.path != "/readyz"):
        await world.start()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(world.idle(), 1)
    await world.idle()
    assert await world.m1.copy_of(f).get()
