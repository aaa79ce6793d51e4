"""Put our CRDs and default types on a host, and check that they are there."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from federation.api import crds, kinds
from federation.api.kinds import Kind
from federation.api.meta import Invalid, Json, parse, to_json
from federation.api.typeconfig import DEFAULT_TYPES, FederatableType, TypeConfigSpec
from federation.kube import discovery
from federation.kube.client import Client
from federation.kube.errors import ApiError, Conflict, NotFound

_USABLE_SECONDS = 60
_INSTALL = "run `federation install`"
_UPGRADE = f"{_INSTALL}, or `federation migrate` to take over from KubeFed"


class NotInstalled(Exception):
    """Says what the host lacks and how to fix it."""


async def install(client: Client, namespace: str) -> None:
    """Safe to repeat. A type that exists keeps its settings."""
    await apply_crds(client, await wanted_crds(client, namespace))
    await create_if_absent(client, kinds.NAMESPACE, kinds.NAMESPACE.new(namespace))
    await create_default_types(client, namespace)


async def wanted_crds(client: Client, namespace: str) -> list[Json]:
    """Those that we ship, and those of the kinds that users have enabled."""
    enabled = [crds.upgraded(*pair) for pair in await federated_crds(client, namespace)]
    return [*{crd["metadata"]["name"]: crd for crd in (*crds.all_crds(), *enabled)}.values()]


async def federated_crds(client: Client, namespace: str) -> list[tuple[Json, Kind]]:
    """The stored CRD that each FederatedTypeConfig names, with the kind of its copies."""
    specs = []
    with suppress(NotFound):
        for config in await client.items(kinds.TYPE_CONFIG.path(namespace)):
            with suppress(Invalid):  # Its own status reports that.
                specs.append(parse(config.get("spec"), TypeConfigSpec, "spec"))
    found = [(await client.find(kinds.CRD.path(name=s.federated_type.name)), s) for s in specs]
    # A mistyped federatedType must not get someone else's CRD rewritten or deleted.
    return [(crd, spec.target_type) for crd, spec in found if crd and crds.has_placement(crd)]


async def create_default_types(client: Client, namespace: str) -> None:
    for federatable in DEFAULT_TYPES:
        await create_if_absent(client, kinds.TYPE_CONFIG, type_config(federatable, namespace))


def type_config(federatable: FederatableType, namespace: str) -> Json:
    spec = to_json(federatable.config)
    return kinds.TYPE_CONFIG.new(federatable.target.name, namespace, spec=spec)


async def create_if_absent(client: Client, kind: Kind, obj: Json) -> bool:
    try:
        await client.create(kind.path(obj["metadata"].get("namespace", "")), obj)
    except Conflict:
        return False
    return True


async def apply_crds(client: Client, definitions: Sequence[Json]) -> None:
    """Returns once each kind can be listed and kubectl can find it."""
    for crd in definitions:
        applied = await client.apply(kinds.CRD.path(name=crd["metadata"]["name"]), crd)
        if "deletionTimestamp" in applied["metadata"]:
            raise NotInstalled(
                f"CRD {crd['metadata']['name']} is being deleted; wait until it is gone"
            )
    for crd in definitions:
        try:
            async with asyncio.timeout(_USABLE_SECONDS):
                while not await _is_usable(client, crd["spec"]):
                    await asyncio.sleep(0.05)
        except TimeoutError:
            name = crd["metadata"]["name"]
            raise NotInstalled(f"{name} is not served; see `kubectl describe crd {name}`") from None


async def _is_usable(client: Client, spec: Json) -> bool:
    version, plural = f"{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["plural"]
    with suppress(ApiError):
        if plural in await discovery.resources(client, version):
            await client.request("GET", f"/apis/{version}/{plural}", {"limit": 1})
            return True
    return False


async def check(client: Client, namespace: str) -> None:
    """That the control plane's own CRDs are there and current. Federated kinds stand alone."""
    optional = {federatable.federated.name for federatable in DEFAULT_TYPES}
    for wanted in crds.all_crds():
        if (name := wanted["metadata"]["name"]) not in optional:
            if (stored := await client.find(kinds.CRD.path(name=name))) is None:
                raise NotInstalled(f"the host has no CRD {name}; {_UPGRADE}")
            if problem := _old_schema(stored, wanted):
                raise NotInstalled(problem)
    if not await client.find(kinds.NAMESPACE.path(name=namespace)):
        raise NotInstalled(
            f"the host has no namespace {namespace}; {_INSTALL}, or pass --kubefed-namespace"
        )


async def schema_problem(client: Client, federated: Kind, target: Kind) -> str:
    """Why a federated kind cannot be synced under its stored CRD, or nothing."""
    stored = await client.find(kinds.CRD.path(name=federated.name))
    if stored and crds.has_placement(stored):
        return _old_schema(stored, crds.upgraded(stored, target))
    return ""


def _old_schema(stored: Json, wanted: Json) -> str:
    """Under one, the API server would silently drop parts of every spec and status."""
    field, name = crds.missing_field(stored, wanted), stored["metadata"]["name"]
    return field and f"CRD {name} has an old schema, without {field}; {_UPGRADE}"


async def remove_finalizers(client: Client, kind: Kind, namespace: str, finalizer: str) -> int:
    """Take one finalizer off every object of a kind. Returns how many had it."""
    count = 0
    with suppress(NotFound):
        async for page in client.pages(kind.path(namespace), {}, metadata_only=True):
            for obj in page["items"] or ():
                count += await remove_finalizer(client, kind, obj, finalizer)
    return count


async def remove_finalizer(client: Client, kind: Kind, obj: Json | None, finalizer: str) -> bool:
    while obj and finalizer in (metadata := obj["metadata"]).get("finalizers", ()):
        path = kind.path(metadata.get("namespace", ""), metadata["name"])
        rest = [name for name in metadata["finalizers"] if name != finalizer]
        try:
            guard = {"resourceVersion": metadata["resourceVersion"]}
            await client.patch(path, {"metadata": guard | {"finalizers": rest}})
        except (Conflict, NotFound):
            obj = await client.find(path, metadata_only=True)
        else:
            return True
    return False
