"""`status`, `wait` and Argo CD's health check, on what the real controller writes."""

import asyncio
import json
import os
import pty
import select
import signal
import sys
import time

from federation.admin.status.fleet_cache import FleetCache
from federation.api import kinds, tiers
from federation.api.kinds import CONFIG_MAP, DEPLOYMENT, SECRET
from federation.api.meta import timestamp
from federation.kube import documents
from federation.kube.client import Client
from federation.kube.kubeconfig import Access, Server, User
from tests.support import argocd, rights
from tests.support.objects import LEASE, data, federated, on, override, workload
from tests.support.tiers import ROLE_BINDING
from tests.support.world import SYSTEM, until

BAD_KEY = override("m2", {"op": "add", "path": "/data/no good", "value": "x"})


async def waiter(world, tmp_path, *arguments):
    """A `wait` that has listed its objects and opened its watch."""
    (tmp_path / "host").write_text(world.host.kubeconfig())
    world.forget_calls()
    flags = ("-n", world.namespace, "--kubeconfig", tmp_path / "host")
    task = asyncio.create_task(world.command("wait", *arguments, *flags))
    path, calls = federated(DEPLOYMENT).path(world.namespace), world.host.proxy.calls
    await until(lambda: sum(call.path == path for call in calls) >= 2)
    return task


async def test_status_and_wait_name_the_trouble_for_an_admin_and_a_tenant(world, tmp_path):
    def run(*arguments):
        return world.command(*arguments, "-n", world.namespace)

    labels = {"labels": {"app": "shop"}}
    secret = await world.federate(SECRET, "key", {"stringData": {"k": "hunter2"}}, metadata=labels)
    bad = await world.federate(CONFIG_MAP, "bad", data(), overrides=[BAD_KEY])
    paused = await world.federate(CONFIG_MAP, "paused", data(), paused=True)
    space = await world.system(tiers.SPACE, world.namespace).create(spec={})
    world.defer(world.remove, space)
    await asyncio.gather(
        secret.ready(), paused.observed(), space.observed(), until(lambda: world.events(bad))
    )

    stalled = await run("wait", "fcm/bad", "secret/key")
    assert stalled.code == 3 and stalled.out.splitlines()[-1].startswith("  m2: CreationFailed")
    page = (await run("status")).out
    assert "Members: 2 ready" in page and "1 stalled, 1 held, 2 ready" in page
    first = next(line for line in page.splitlines() if "/" in line)
    assert first.split()[:2] == ["fcm/bad", "stalled"] and first.split()[4:7] == [
        "ok",
        "STALL",
        "CreationFailed:",
    ]
    one = json.loads((await run("status", "fcm/bad", "--member", "m2", "-o", "json")).out)
    assert [cell["member"] for cell in one["objects"][0]["cells"]] == ["m2"]
    assert one["events"][0]["reason"] == "CreateInClusterFailed"
    everything = (await run("status", "-A", "-o", "yaml")).out
    assert "FederatedSecret" in everything and "hunter2" not in everything
    pending = await world.command("wait", f"space/{space.name}", "--timeout=100ms")
    assert pending.code == 5 and "ProvisioningPending" in pending.out

    await rights.grant(world.host.client, "tenant.yaml")
    account = await world.host(kinds.SERVICE_ACCOUNT, "tenant").create()
    await world.host(ROLE_BINDING, "tenant").create(
        roleRef={"kind": "ClusterRole", "name": "federation-tenant"},
        subjects=[{"kind": "ServiceAccount", "name": "tenant"}],
    )
    token = (await world.host.client.create(f"{account.path}/token", {"spec": {}}))["status"]
    (tmp_path / "tenant").write_text(world.host.kubeconfig(token=token["token"]))
    tenant = ("--kubeconfig", tmp_path / "tenant")
    page = (await until(lambda: run("status", *tenant), lambda result: result.code == 0)).out
    # Kinds that other tests enabled can stand between these two.
    assert "may not list federatedbundles, " in page and "kubefedclusters" in page
    assert "fcm/bad" in page
    assert "cannot read the Lease" in page and "Members" not in page
    ready = await run("wait", "-l", "app=shop", *tenant)
    assert ready.code == 0 and "federatedbundles" in ready.err

    for arguments, words in (
        (("status", "-A", *tenant), "pass -n"),
        (("status", "-l", "a b"), "unable to parse"),
        (("status", "--member", "m9"), "no member m9"),
        (("wait", "fcm/absent"), "does not exist"),
        (("wait", "-l", "app=none"), "nothing matches"),
        (("wait", "fcm/paused", "--stage", "typo"), "has a stage typo"),
    ):
        result = await run(*arguments)
        assert result.code == 1 and words in result.err and result.err.count("\n") == 1

    recorded = [world.statuses(handle)[-1] for handle in (secret, bad, paused, space)]
    verdicts = [argocd.health(obj)[0] for obj in recorded]
    assert verdicts == ["Healthy", "Degraded", "Suspended", "Progressing"]
    edited = await secret.edit(template={"stringData": {"k": "new"}})
    assert argocd.health(edited)[0] == "Progressing"


async def test_wait_follows_a_delivery_and_a_stage_and_sees_a_later_edit(world, tmp_path):
    task = await waiter(world, tmp_path, "fdeploy/web", "--annotation=commit=a", "--stage=canary")
    rollout = {"stages": [{"name": "canary", **on("m1")}, {"name": "us", **on("m2"), "soak": "1h"}]}
    metadata = {"annotations": {"commit": "a"}}
    f = await world.federate(DEPLOYMENT, "web", workload(), rollout=rollout, metadata=metadata)
    result = await task
    assert result.code == 0 and result.out.endswith("generation 1 has passed stage canary\n")
    page = (await world.command("status", "deploy/web", "-n", world.namespace)).out
    assert "Rollout of revision 1: Progressing" in page and "passed: canary" in page

    broken = await f.edit(template=workload("app:broken"))
    (tmp_path / "app.yaml").write_text(documents.dump([CONFIG_MAP.new("plain"), broken]))
    task = await waiter(world, tmp_path, "-f", tmp_path / "app.yaml")
    assert argocd.health(await f.shows(m1="", m2="RolloutInProgress"))[0] == "Progressing"
    await f.edit(template=workload("app:3"))
    result = await task
    assert result.code == 4 and "generation 3 replaced generation 2" in result.out
    assert result.out.splitlines()[-1].startswith(("  m1: ", "  m2: "))


async def test_a_missing_controller_and_a_lost_host_are_told(bare):
    f = await bare.federate(CONFIG_MAP, "f", data())
    controlling, terminal = pty.openpty()
    bare.defer(asyncio.to_thread, os.close, controlling)
    command = (sys.executable, "-m", "federation", "status", "-n", bare.namespace, "--watch")
    process = await bare.spawn(*command, output=terminal, TERM="xterm", NO_COLOR="1")
    bare.defer(asyncio.to_thread, os.close, terminal)
    shown = bytearray()

    def screen():
        shown.extend(
            os.read(controlling, 65536) if select.select([controlling], [], [], 0)[0] else b""
        )
        return shown.rpartition(b"\x1b[J")[2].decode()

    wait = ("wait", "fcm/f", "-n", bare.namespace, "--timeout=100ms")
    result = await bare.command(*wait)
    assert result.code == 6 and "no controller holds the Lease" in result.out
    await until(screen, lambda text: "holds the Lease" in text and "unobserved" in text)

    # The holder's clock is an hour behind, so only a renewal shows that it lives.
    spec = {"holderIdentity": "it", "leaseDurationSeconds": 15}
    renewals = [timestamp(time.time() - 3600 + n).replace("Z", ".000000Z") for n in (0, 2)]
    lease = await bare.system(LEASE, "federation").create(spec=spec | {"renewTime": renewals[0]})
    access = Access(Server(server=bare.host.proxy.url), User(token=bare.host.cluster.token))
    fleet_cache = FleetCache(
        await bare.enter(Client(access, manager="test")), SYSTEM, only=[f.kind]
    )
    async with fleet_cache.watching():
        assert fleet_cache.controller().state == "absent"
        await lease.patch(spec={"renewTime": renewals[1]})
        await until(lambda: fleet_cache.controller().state == "live")
        bare.host.proxy.cut()
        view = await until(fleet_cache.overview, lambda view: "cannot connect" in str(view.stale))
        assert view.controller.state == "unknown" and [row.name for row in view.objects] == ["f"]
        await bare.host.proxy.restore()

    await until(screen, lambda text: "Lease" not in text and "fcm/f" in text)
    process.send_signal(signal.SIGINT)
    assert await process.wait() == 130
    screen()
    assert b"Traceback" not in shown and b"[0m" not in shown
