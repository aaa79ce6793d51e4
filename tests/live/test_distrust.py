"""A tenant or a member that misbehaves harms only itself, and no error gives a Secret away."""

import gzip
import json
from base64 import b64encode
from itertools import count

from aiohttp import web
from prometheus_client import generate_latest

from federation.api.kinds import CONFIG_MAP, NAMESPACE, SECRET
from federation.kube import client as client_module
from federation.kube import kubeconfig
from federation.kube.client import Client
from federation.kube.intake import MIB, Limits
from hack.tools.proxy import Gate, refuse
from tests.support.objects import annotated, codes, data, entries, on, override
from tests.support.world import SYSTEM, until


def metrics(world):
    return generate_latest(world.shared.metrics.registry).decode()


async def lists_fail(site, kind, reply, calls):
    """Make the kind's watch list again, until that many requests have got the reply."""

    def is_list(call):
        return call.path == kind.path() and not call.is_watch

    site.proxy.when(is_list, reply)
    before = sum(map(is_list, site.proxy.calls))
    site.proxy.drop_connections()
    await until(lambda: sum(map(is_list, site.proxy.calls)) >= before + calls)


async def test_one_tenants_hanging_writes_delay_no_other_tenant(bare):
    other = f"{bare.namespace}-other"
    await bare.host(NAMESPACE, other).create()
    await bare.join(bare.m1)
    await bare.place_namespace()
    await bare.federate(NAMESPACE, other, namespace=other)
    hanging = f"/{bare.namespace}/configmaps/"
    gate = bare.m1.proxy.when(lambda call: hanging in call.path, Gate())
    await bare.start(concurrency=2, requestTimeout="10m")
    for n in range(5):
        await bare.federate(CONFIG_MAP, f"f{n}", data())
    await until(lambda: len(gate.caught) >= 2)
    await (await bare.federate(CONFIG_MAP, "f", data(), namespace=other)).ready()
    assert len(gate.caught) == 2


async def test_a_copy_cannot_claim_a_bundle_of_another_namespace(world):
    # As a CronJob's controller would make it, from a template inside a tenant's template.
    metadata = {
        "labels": {"kubefed.io/managed": "true"},
        "annotations": {"kubefed.io/owner": f"{SYSTEM}/{world.namespace}"},
        "finalizers": ["example.com/never"],
    }
    forged = await world.m1(CONFIG_MAP, "forged").create(metadata=metadata)
    world.defer(world.remove, forged)
    bundle = await world.bundle(world.namespace, CONFIG_MAP.new("real", world.namespace))
    assert codes(await bundle.observed()) == {"m1": "", "m2": ""}
    await bundle.delete()
    await bundle.gone()
    assert "deletionTimestamp" not in (await forged.get())["metadata"]


async def test_a_member_with_oversized_or_endless_replies_harms_only_itself(world, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_LIMIT", 20)
    bomb, tokens = gzip.compress(b" " * 17 * MIB, 1), count()

    async def packed(call, forward):
        return web.Response(body=bomb, headers={"Content-Encoding": "gzip"})

    async def wrong_deep_down(call, forward):
        obj = json.loads((await forward()).body)
        obj["metadata"]["managedFields"] = [7]
        return web.json_response(obj)

    async def endless(call, forward):
        return web.json_response({"metadata": {"continue": str(next(tokens))}, "items": []})

    for name, reply, words in (
        ("packed", packed, "larger than 16 MiB"),
        ("wrong", wrong_deep_down, "malformed"),
        ("odd", refuse(799, "x" * MIB, **{"Retry-After": "9" * 999}), "HTTP 799"),
    ):
        world.m2.proxy.when(lambda call, name=name: call.path.endswith(f"/{name}"), reply)
        found = entries(await (await world.federate(CONFIG_MAP, name, data())).observed())
        assert found["m1"]["ready"] and words in found["m2"]["message"]
    assert 'result="other"' in metrics(world) and 'result="799"' not in metrics(world)

    await lists_fail(world.m2, CONFIG_MAP, endless, 21)
    found = entries(await (await world.federate(CONFIG_MAP, "f", data())).observed())
    assert found["m1"]["ready"] and "does not end" in found["m2"]["message"]


async def test_a_list_of_large_objects_comes_in_smaller_pages(bare):
    for n in range(4):
        await bare.host(CONFIG_MAP, f"f{n}").create(data={"blob": "x" * 400_000})
    # Not through the proxy, which would unpack the server's gzip.
    access = kubeconfig.from_files([bare.host.cluster.kubeconfig])
    async with Client(access, manager="test", limits=Limits(MIB, MIB)) as client:
        found = await client.items(CONFIG_MAP.path(bare.namespace))
    assert [obj["metadata"]["name"] for obj in found if "blob" in obj["data"]] == [
        f"f{n}" for n in range(4)
    ]


MARKED = "hunterMarked"


async def test_a_secret_that_errors_quote_reaches_no_status_event_log_or_metric(world):
    def secret(**fields):
        return {"stringData": {"key": MARKED}, **fields}

    cause = {"field": MARKED, "message": f"{MARKED}: field is immutable"}
    status = {"code": 422, "reason": MARKED, "message": MARKED, "details": {"causes": [cause]}}
    quoting = refuse(422, json.dumps(status))
    again = await world.federate(SECRET, "again", annotated(secret(), recreate="true"))
    await again.ready()
    world.m1.proxy.when(lambda call: call.is_write and "/secrets" in call.path, quoting)
    world.host.proxy.when(lambda call: call.is_write and "/secrets" in call.path, quoting)
    world.host.proxy.when(lambda call: call.path.endswith("/unrecorded"), quoting)
    await again.edit(template=annotated(secret(type="a/b"), recreate="true"))
    inside = override("m1", {"path": "/stringData/key/x", "value": MARKED})
    labelled = {"labels": {"kubefed.io/managed": "true"}}
    stray = await world.m1(SECRET, "stray").create(metadata=labelled)
    world.defer(stray.delete)
    handles = [
        again,
        await world.bundle(world.namespace, SECRET.new("bundled", world.namespace, **secret())),
        await world.federate(SECRET, "staged", secret(), rollout={"timeout": "1m"}),
        await world.federate(SECRET, "overridden", secret(), overrides=[inside]),
        await world.federate(SECRET, "unrecorded", secret()),
    ]
    for handle in handles:
        await handle.until(lambda obj: "False" in str(obj["status"]))
    assert any(call.method == "DELETE" for call in world.m1.proxy.writes)
    await until(lambda: [line for line in world.logs if line.get("object", "").endswith("/stray")])

    await lists_fail(world.m2, SECRET, quoting, 2)
    blind = await world.federate(SECRET, "blind", secret(), placement=on("m2"))
    assert "HTTP 422" in entries(await blind.shows(m2="CachedRetrievalFailed"))["m2"]["message"]
    await until(lambda: world.events(blind))

    written = [c.body for c in world.host.proxy.writes if c.path.endswith(("/status", "/events"))]
    told = str([written, world.logs, metrics(world)])
    assert MARKED not in told and b64encode(MARKED.encode()).decode() not in told
