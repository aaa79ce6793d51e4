"""Absence needs proof from the API server itself. A proxy's 404 is an error."""

import json

import pytest

from federation.api import kinds
from federation.api.kinds import CONFIG_MAP
from federation.api.settings import Settings
from federation.kube import discovery
from federation.kube.client import Client
from federation.kube.errors import ApiError, KubeError, NotFound
from federation.kube.kubeconfig import Access, Server, User
from federation.kube.tasks import gathered
from federation.sync.host import Host
from hack.tools.proxy import refuse
from tests.support.objects import codes, data, entries, federated, on
from tests.support.world import SYSTEM

STATUS = {"kind": "Status", "apiVersion": "v1", "reason": "NotFound", "code": 404}
PAGES = {
    "text": "404 page not found\n",
    "nothing": "",
    "JSON": '{"code": 404, "reason": "NotFound", "message": "no route"}',
    "a Status that names nothing": json.dumps(STATUS),
    "a gateway's Status": json.dumps(STATUS | {"details": {"kind": "gateways", "name": "f"}}),
}


@pytest.fixture
async def client(bare):
    access = Access(Server(server=bare.host.proxy.url), User(token=bare.host.cluster.token))
    async with Client(access, manager="test") as client:
        yield client


async def assert_errors(*calls):
    async def fails(call):
        with pytest.raises(ApiError, match="does not confirm this 404") as caught:
            await call
        assert not isinstance(caught.value, NotFound)

    await gathered(map(fails, calls))


def object_calls(client, namespace):
    one, many = CONFIG_MAP.path(namespace, "f"), CONFIG_MAP.path(namespace)
    return [
        *(client.find(one), client.delete(one), client.patch(one, {}), client.items(many)),
        client.watch(many, {}, print, metadata_only=False),
    ]


async def test_what_the_api_server_lacks_is_absent(bare, client):
    assert await client.find(CONFIG_MAP.path(bare.namespace, "a:b")) is None
    with pytest.raises(NotFound) as caught:
        await client.create(CONFIG_MAP.path("nowhere"), CONFIG_MAP.new("f"))
    assert caught.value.details.kind == "namespaces"
    assert len(bare.host.proxy.calls) == 2  # A Status that names it costs no further request.
    for version in ("none.example.com/v1", "apps/v9", "apps/v1", "v1", "types.kubefed.io/v1beta1"):
        kind = kinds.define(version, "Nothing")
        assert await client.find(kind.path("default", "f")) is None
        await client.delete(kind.path("default", "f"))
        with pytest.raises(NotFound):
            await client.items(kind.path())
    assert await discovery.resources(client, "apps/v9") == {}
    assert await discovery.versions(client, "none.example.com") == []


@pytest.mark.parametrize("page", PAGES)
async def test_a_404_to_everything_proves_nothing(bare, client, page):
    bare.host.proxy.when(lambda call: True, refuse(404, PAGES[page]))
    await assert_errors(
        *object_calls(client, bare.namespace),
        *(discovery.resources(client, version) for version in ("v1", "apps/v1")),
        discovery.versions(client, "apps"),
        Host(client, SYSTEM, Settings()).is_uninstalling(federated(CONFIG_MAP)),
    )


@pytest.mark.parametrize("page", ["text", "JSON", "a Status that names nothing"])
async def test_a_404_for_what_discovery_lists_proves_nothing(bare, client, page):
    hidden = ("/api/v1/", "/apis/apps")
    bare.host.proxy.when(lambda call: call.path.startswith(hidden), refuse(404, PAGES[page]))
    await assert_errors(
        *object_calls(client, bare.namespace),
        client.find(kinds.DEPLOYMENT.path("default", "f")),
        discovery.resources(client, "apps/v1"),
        discovery.versions(client, "apps"),
    )


@pytest.mark.parametrize("text", ["{}", '{"groups": []}', "<html>"])
async def test_a_200_that_is_no_discovery_document_proves_nothing(bare, client, text):
    bare.host.proxy.when(lambda call: call.path == "/apis/apps/v1", refuse(404))
    bare.host.proxy.when(lambda call: True, refuse(200, text))
    await assert_errors(discovery.resources(client, "apps/v1"))
    for call in (discovery.versions(client, "apps"), discovery.resources(client, "v1")):
        with pytest.raises(KubeError):
            await call


async def test_a_copy_behind_a_proxys_404_is_not_taken_for_gone(world):
    f = await world.federate(CONFIG_MAP, "f", data(), placement=on("m1"))
    await f.ready()
    world.m1.proxy.when(lambda call: call.path != "/readyz", refuse(404, PAGES["text"]))
    await f.delete()
    found = await f.until(lambda found: "404" in entries(found)["m1"].get("message", ""))
    assert codes(found)["m1"] != "KindNotServed"
    await world.restart(clusterHealthCheck={"period": "100ms", "timeout": "500ms"})
    await world.member("m1").says("False", "ClusterNotReady")
    assert "m1" in codes(await f.get()) and await world.m1.copy_of(f).get()
    await world.m1.proxy.restore()
    await f.gone()
    assert not await world.m1.copy_of(f).get()
