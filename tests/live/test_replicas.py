"""Several replicas, one leader: handovers, fencing, and the endpoints that show them."""

import asyncio
import itertools
import signal
import socket
import time

import pytest

from federation.api.kinds import CONFIG_MAP
from federation.api.meta import epoch
from federation.api.settings import Settings
from federation.controllers.replica import Leadership, fenced_host
from federation.kube import wire
from federation.kube.errors import NotSent
from federation.kube.kubeconfig import Access, Server, User
from federation.kube.lease import Timings
from federation.kube.tasks import forever, loops
from hack.tools.proxy import hang
from tests.support.objects import LEASE, data
from tests.support.replica import LEASE_SECONDS, Replica
from tests.support.world import SYSTEM, until


async def test_replicas_under_edits_survive_sigterm_sigkill_and_a_frozen_leader(bare, tmp_path):
    await bare.join(bare.m1)
    await bare.place_namespace()
    handles = [await bare.federate(CONFIG_MAP, f"f{n}", data()) for n in range(3)]
    lease, numbers, last = bare.system(LEASE, "federation"), itertools.count(), {}
    editing = asyncio.Lock()

    async def edit(handle):
        last[handle.name] = data(key=str(next(numbers)))
        await handle.edit(template=last[handle.name])

    async def stream():
        for handle in itertools.cycle(handles):
            async with editing:
                await edit(handle)
            await asyncio.sleep(0.03)

    async def nothing_is_lost():
        for handle in handles:
            await handle.ready()
            assert (await bare.m1.copy_of(handle).get())["data"] == last[handle.name]["data"]

    def records():
        writes = (c for c in bare.host.proxy.writes if "/leases" in c.path and c.status < 300)
        return [wire.decode(call.reply)["spec"] for call in writes if call.reply]

    async with loops(stream()):
        first, second = [await Replica.start(bare, tmp_path) for _ in range(2)]
        await until(lambda: first.lines('"updated"') or second.lines('"updated"'))
        if second.lines("elected"):
            first, second = second, first
        await second.says("standing by")
        assert await second.get("/readyz") == await second.get("/healthz") == (200, "ok")
        assert (await first.metric("leader"), await second.metric("leader")) == (1, 0)
        signalled = time.time()
        first.process.send_signal(signal.SIGTERM)
        third = await Replica.start(bare, tmp_path)  # As a Deployment replaces a Pod.
        await second.says('"updated"')
        assert await first.process.wait() == 0
        assert any(record["holderIdentity"] == "" for record in records())
        assert epoch((await lease.get())["spec"]["acquireTime"]) - signalled < 3

        await third.says("standing by")
        second.process.kill()
        fourth = await Replica.start(bare, tmp_path)
        successor = (await third.says("elected"))["identity"]
        before = [record for record in records() if record["holderIdentity"] != successor][-1]
        silence = epoch((await lease.get())["spec"]["acquireTime"]) - epoch(before["renewTime"])
        assert LEASE_SECONDS <= silence < LEASE_SECONDS + 1

        await fourth.says(successor)
        async with editing:  # With nothing in flight, any later write would be a new one.
            await nothing_is_lost()
            third.process.send_signal(signal.SIGSTOP)
        await fourth.says('"updated"')
        bare.forget_calls()
        third.process.send_signal(signal.SIGCONT)
        await third.says("lost the lease")
        await third.works(False)
        assert await third.metric("member_ready") is None
        assert not [c for _, c in bare.writes() if third.token in c.headers["Authorization"]]
        await editing.acquire()
    await nothing_is_lost()
    assert await fourth.metric("member_ready", member="m1") == 1
    assert await fourth.metric("member_requests_total", member="m1", method="PATCH") >= 1
    assert await fourth.metric("edit_to_ready_seconds_count", kind="FederatedConfigMap") >= 1
    assert bare.namespace not in (await fourth.get("/metrics"))[1]

    # A leader that can reach everything but its Lease stops, and starts again by itself.
    third.process.kill()
    bare.host.proxy.when(lambda call: "/leases" in call.path and call.is_write, hang)
    await fourth.works(False)
    bare.forget_calls()
    await edit(handles[0])
    await until(lambda: bare.host.proxy.writes)
    assert bare.writes() == []
    bare.host.proxy.rules.clear()
    await nothing_is_lost()
    bare.host.proxy.cut()
    await until(lambda: fourth.get("/readyz"), lambda reply: reply[0] == 503)
    assert (await fourth.get("/healthz"))[0] == 200


@pytest.mark.parametrize("shards", [1, 2])
async def test_a_replica_that_wakes_too_late_cannot_write_before_it_notices(bare, shards):
    leadership = Leadership(bare.host.client, SYSTEM, Timings(2, 1, 0.2), shards)
    access = Access(Server(server=bare.host.proxy.url), User(token=bare.host.cluster.token))
    host = fenced_host(access, SYSTEM, Settings(), leadership)
    path = CONFIG_MAP.path(bare.namespace)
    async with host.client, loops(leadership.run(lambda share: forever())):
        await until(host.may_write)
        await host.client.create(path, CONFIG_MAP.new("in-time"))
        time.sleep(1)  # Blocks the loop, as a freeze does.
        assert not host.may_write()
        with pytest.raises(NotSent):
            await host.client.create(path, CONFIG_MAP.new("late"))


async def test_an_address_that_is_taken_or_malformed_gives_one_line(bare):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        busy, malformed = await asyncio.gather(
            bare.cli("run", "--metrics-addr", address), bare.cli("run", "--healthz-addr", "8080")
        )
    assert f"{address}: address already in use; give --metrics-addr another" in busy.err
    assert "--healthz-addr takes host:port" in malformed.err
    assert [(r.code, r.err.count("\n")) for r in (busy, malformed)] == [(1, 1), (1, 1)]
