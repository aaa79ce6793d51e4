"""What must change on a host that KubeFed ran on, before this controller can."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from federation.admin import installation
from federation.admin.errors import NotInstalled
from federation.api import crds, kinds
from federation.api.kinds import Kind
from federation.api.meta import Json
from federation.api.names import TYPE_FINALIZER
from federation.api.typeconfig import DEFAULT_TYPES, type_config
from federation.kube.client import Client
from federation.kube.errors import NotFound
from federation.kube.objects import create_if_absent, remove_finalizer

_WEBHOOK_SERVICE = "kubefed-admission-webhook"
_WEBHOOK_KINDS = [
    kinds.define("admissionregistration.k8s.io/v1", f"{use}WebhookConfiguration", namespaced=False)
    for use in ("Mutating", "Validating")
]


class MigrationStep(NamedTuple):
    words: str
    take: Callable[[], Awaitable[object]]


async def kubefed_webhooks(client: Client, namespace: str) -> list[tuple[Kind, str]]:
    """The configurations that call nothing but this control plane's webhook."""

    def is_kubefeds(hook: Json) -> bool:
        service = hook["clientConfig"].get("service", {})
        return (service.get("namespace"), service.get("name")) == (namespace, _WEBHOOK_SERVICE)

    return [
        (kind, found["metadata"]["name"])
        for kind in _WEBHOOK_KINDS
        for found in await client.items(kind.path())
        if found.get("webhooks") and all(map(is_kubefeds, found["webhooks"]))
    ]


async def steps(client: Client, namespace: str) -> list[MigrationStep]:
    """The steps that a takeover still needs. It writes nothing."""
    try:
        await client.get(kinds.NAMESPACE.path(name=namespace))
        configs = await client.items(kinds.TYPE_CONFIG.path(namespace))
    except NotFound:
        raise NotInstalled(
            f"KubeFed is not installed in namespace {namespace}; pass --kubefed-namespace, "
            "or run `federation install` to start afresh"
        ) from None
    found = [
        MigrationStep(f"delete {kind.kind} {name}", partial(client.delete, kind.path(name=name)))
        for kind, name in await kubefed_webhooks(client, namespace)
    ]
    for crd in await installation.wanted_crds(client, namespace):
        name = crd["metadata"]["name"]
        stored = await client.find(kinds.CRD.path(name=name))
        if stored is None or crds.missing_field(stored, crd):
            words = f"{'upgrade' if stored else 'create'} CRD {name}"
            found.append(MigrationStep(words, partial(installation.apply_crds, client, [crd])))
    # `helm uninstall` deletes the default types, which then hang on their finalizer or are gone.
    for config in configs:
        if "deletionTimestamp" in config["metadata"]:
            words = f"restore FederatedTypeConfig {config['metadata']['name']}, which was deleted"
            found.append(MigrationStep(words, partial(_restore, client, config)))
    names = {config["metadata"]["name"] for config in configs}
    for default in DEFAULT_TYPES if kinds.NAMESPACE.name not in names else ():
        if default.target.name not in names:
            config = type_config(default, namespace)
            create = partial(create_if_absent, client, kinds.TYPE_CONFIG, config)
            found.append(MigrationStep(f"create FederatedTypeConfig {default.target.name}", create))
    return found


async def _restore(client: Client, config: Json) -> None:
    kind, meta = kinds.TYPE_CONFIG, config["metadata"]
    await remove_finalizer(client, kind, config, TYPE_FINALIZER)
    again = kind.new(meta["name"], meta["namespace"], spec=config["spec"])
    again["metadata"] |= {key: meta[key] for key in ("labels", "annotations") if key in meta}
    if not await create_if_absent(client, kind, again):
        raise NotInstalled(
            f"FederatedTypeConfig {meta['name']} is held by a finalizer that is not KubeFed's; "
            "remove that, and run this again"
        )
