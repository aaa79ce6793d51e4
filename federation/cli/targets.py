"""From `TYPE NAME` and `TYPE/NAME` to objects on the host."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

import typer

from federation.admin.errors import Failure, NotInstalled
from federation.api import kinds, tiers
from federation.api.kinds import Kind
from federation.api.meta import Invalid, Json, parse
from federation.api.typeconfig import TypeConfigSpec
from federation.cli.shared import HostFlags
from federation.kube.catalog import Catalog
from federation.kube.client import Client
from federation.kube.discovery import Served
from federation.kube.errors import NotFound

Words = Annotated[
    list[str] | None, typer.Argument(metavar="TYPE NAME... | TYPE/NAME...", show_default=False)
]


class NamedObject(NamedTuple):
    kind: Kind
    namespace: str
    name: str

    @classmethod
    def of(cls, kind: Kind, obj: Json) -> "NamedObject":
        return cls(kind, obj["metadata"].get("namespace", ""), obj["metadata"]["name"])

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.kind.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"

    async def get(self, client: Client) -> Json:
        if found := await client.find(self.path):
            return found
        raise Failure(f"{self} does not exist; check the name{' and -n' if self.namespace else ''}")


def split(words: Sequence[str]) -> list[tuple[str, str]]:
    """Types and names. A type that stands alone has an empty name."""
    if not any("/" in word for word in words):
        return [(words[0], name) for name in words[1:] or [""]] if words else []
    pairs = [word.split("/") for word in words]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise Failure("write either TYPE NAME or TYPE/NAME, such as deploy/web")
    return [(pair[0], pair[1]) for pair in pairs]


def named(words: Sequence[str] | None) -> list[tuple[str, str]]:
    pairs = split(words or ())
    if not pairs or not all(name for _, name in pairs):
        raise Failure("name an object as TYPE NAME or TYPE/NAME, such as deploy/web")
    return pairs


def kind_of(served: Served) -> Kind:
    return kinds.define(
        served.api_version, served.kind, served.plural, namespaced=served.namespaced
    )


def locate(host: HostFlags, kind: Kind, namespace: str, name: str) -> NamedObject:
    namespace = namespace or host.access.namespace or "default"
    return NamedObject(kind, namespace if kind.namespaced else "", name)


async def stored_type_configs(client: Client, namespace: str) -> list[Json]:
    try:
        return await client.items(kinds.TYPE_CONFIG.path(namespace))
    except NotFound:
        raise NotInstalled("the host has none of our CRDs; run `federation install`") from None


async def type_configs(client: Client, namespace: str) -> dict[str, TypeConfigSpec]:
    configs = {}
    for obj in await stored_type_configs(client, namespace):
        with suppress(Invalid):  # Its own status says what is wrong with it.
            configs[obj["metadata"]["name"]] = parse(obj.get("spec"), TypeConfigSpec, "spec")
    return configs


async def federated_kinds(client: Client, namespace: str) -> list[Kind]:
    """Every kind whose objects have copies. A host may lack the CRD of some."""
    configs = await type_configs(client, namespace)
    return [*(config.federated_type for config in configs.values()), kinds.BUNDLE]


async def federated_targets(
    client: Client,
    host: HostFlags,
    pairs: Sequence[tuple[str, str]],
    namespace: str,
    *,
    spaces: bool = False,
) -> list[NamedObject]:
    """Federated objects. `deploy/web` stands for `fdeploy/web`."""
    if not pairs:
        return []
    catalog, targets = await Catalog.read(client), []
    for word, name in pairs:
        kind = kind_of(catalog.resolve(word))
        if spaces and kind == tiers.SPACE:
            targets.append(NamedObject(kind, namespace or host.kubefed_namespace, name))
            continue
        # Tenants may not read type configs, and need not if they name the federated kind.
        if not kind.kind.startswith("Federated") or kind.name == kinds.TYPE_CONFIG.name:
            configs = (await type_configs(client, host.kubefed_namespace)).values()
            both = {k.name: c for c in configs for k in (c.target_type, c.federated_type)}
            if kind.name not in both:
                raise Failure(f"{kind.name} is not a federated kind; see `federation enable -h`")
            kind = both[kind.name].federated_type
        own = name if kind.kind == "FederatedNamespace" else ""
        targets.append(locate(host, kind, namespace or own, name))
    return targets
