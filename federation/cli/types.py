"""`federation enable` and `disable`: which kinds can be federated."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer
from msgspec.structs import replace

from federation.admin import installation
from federation.admin.errors import Failure
from federation.api import crds, kinds
from federation.api.kinds import Kind
from federation.api.meta import Json, Value, parse, to_json
from federation.api.names import TYPE_FINALIZER, TYPES_GROUP
from federation.api.settings import Strict
from federation.api.typeconfig import FederatableType, TypeConfigSpec, type_config
from federation.cli.flags import DryRun, Files, Output, done, show, warn
from federation.cli.shared import HostFlags, command, group
from federation.cli.targets import kind_of, type_configs
from federation.kube import manifests, wire
from federation.kube.catalog import Catalog
from federation.kube.client import Client
from federation.kube.errors import NotFound
from federation.kube.objects import create_if_absent, remove_finalizer

app = group()

SYNC_VERBS = frozenset({"get", "list", "watch", "create", "patch", "delete"})
_STOP_SECONDS = 10

_Version = Annotated[str, typer.Option(help="The kind's version. Default: the preferred one.")]
_Group = Annotated[str, typer.Option(help=f"The federated kind's group. Default: {TYPES_GROUP}.")]


class Choices(Strict, frozen=True):
    target_version: str = ""
    federated_group: str = ""
    federated_version: str = ""


class _Directive(Value, frozen=True):
    spec: Choices = Choices()


@command(app)
async def enable(
    host: HostFlags,
    names: Annotated[list[str] | None, typer.Argument(metavar="TYPE...")] = None,
    version: _Version = "",
    federated_group: _Group = "",
    federated_version: Annotated[
        str, typer.Option(help="The federated kind's version. Default: v1beta1.")
    ] = "",
    files: Files = None,
    output: Output = None,
    dry_run: DryRun = False,
) -> None:
    """Let a kind that the host serves be federated. A running controller picks it up.

    It writes the federated kind's CRD and a FederatedTypeConfig, and is safe to repeat.
    Files hold KubeFed's EnableTypeDirectives.

    \b
    Example:
      federation enable statefulsets pvc
    """
    if bool(names) == bool(files):
        raise Failure("give either types, such as statefulsets, or -f")
    flags = Choices(
        target_version=version, federated_group=federated_group, federated_version=federated_version
    )
    wanted = [(name, flags) for name in names or ()]
    for document in manifests.read(files) if files else ():
        if document.value["kind"] != "EnableTypeDirective":
            raise document.error("expected EnableTypeDirective", ".kind")
        wanted.append((document.value["metadata"]["name"], document.convert(_Directive).spec))
    namespace = host.kubefed_namespace
    async with host.connect() as client:
        catalog = await Catalog.read(client)
        configs = {} if output else await type_configs(client, namespace)
        types = [plan_type(catalog, configs, name, choices) for name, choices in wanted]
        if output:
            pairs = [(crds.federated_crd(t), type_config(t, namespace)) for t in types]
            show([obj for pair in pairs for obj in pair], output)
        else:
            await enable_types(client, namespace, types, dry_run)


def plan_type(
    catalog: Catalog, configs: dict[str, TypeConfigSpec], name: str, choices: Choices
) -> FederatableType:
    """Work out the type to enable, and add it to `configs` to check the next one against."""
    served = catalog.resolve(name, choices.target_version)
    target = kind_of(served)
    if lacking := SYNC_VERBS.difference(served.verbs):
        raise Failure(f"{target.name} cannot be synced: it has no {', '.join(sorted(lacking))}")
    planned = FederatableType(target)
    if known := configs.get(target.name):
        # A repeat must not move the kind to whichever version is preferred by now.
        target = target if choices.target_version else known.target_type
        planned = FederatableType(
            target, (), known.federated_type.group, known.federated_type.version
        )
    planned = replace(
        planned,
        group=choices.federated_group or planned.group,
        version=choices.federated_version or planned.version,
    )
    federated = parse(to_json(planned.federated), Kind, "the federated kind")
    if "." not in federated.group:
        raise Failure("--federated-group needs a dot, as in types.example.com")
    if known and known.federated_type != federated:
        now = f"{known.federated_type.kind} in {known.federated_type.api_version}"
        raise Failure(f"{target.name} is enabled as {now}; to change that, disable it first")
    for other, config in configs.items():
        taken = config.federated_type
        clash = taken.name == federated.name or (taken.group, taken.kind) == (
            federated.group,
            federated.kind,
        )
        if clash and other != target.name:
            raise Failure(
                f"{taken.name} already stands for {other}; pass another --federated-group"
            )
    configs[target.name] = planned.config
    # A CRD whose short name is taken is never served.
    others = [other for other in catalog.served if kind_of(other).name != federated.name]
    in_use = {short for other in others for short in other.short_names}
    return replace(
        planned, short_names=tuple(s for s in served.short_names if f"f{s}" not in in_use)
    )


async def enable_types(
    client: Client, namespace: str, types: Sequence[FederatableType], dry_run: bool
) -> None:
    await installation.check(client, namespace)
    definitions = [crds.federated_crd(federatable) for federatable in types]
    for crd in definitions:  # A refusal comes before any write.
        await client.apply(kinds.CRD.path(name=crd["metadata"]["name"]), crd, dryRun="All")
    if not dry_run:
        await installation.apply_crds(client, definitions)
    for federatable in types:
        config, name = type_config(federatable, namespace), federatable.target.name
        if not dry_run and not await create_if_absent(client, kinds.TYPE_CONFIG, config):
            path = kinds.TYPE_CONFIG.path(namespace, name)
            if (
                "deletionTimestamp"
                in (await client.patch(path, {"spec": config["spec"]}))["metadata"]
            ):
                raise Failure(f"{name} is being disabled; finish with `federation disable {name}`")
        done(f"Enabled {name} as {federatable.federated.kind}", dry_run)


@command(app)
async def disable(
    host: HostFlags,
    name: Annotated[str, typer.Argument(metavar="TYPE")],
    delete_crd: Annotated[
        bool, typer.Option("--delete-crd", help="Delete the federated kind too, if it is unused.")
    ] = False,
    version: _Version = "",
    federated_group: _Group = "",
    dry_run: DryRun = False,
) -> None:
    """Stop syncing a kind, and delete its FederatedTypeConfig. Every copy stays.

    \b
    Example:
      federation disable statefulsets --delete-crd
    """
    async with host.connect() as client:
        await installation.check(client, host.kubefed_namespace)
        configs = await type_configs(client, host.kubefed_namespace)
        if name not in configs:  # By its full name, it is found even if the host lost the kind.
            target = kind_of((await Catalog.read(client)).resolve(name, version))
            by_federated = {config.federated_type.name: key for key, config in configs.items()}
            name = by_federated.get(target.name, target.name)
        if name in configs:
            federated = configs[name].federated_type
        else:
            federated = FederatableType(target, group=federated_group or TYPES_GROUP).federated
        users = [
            n for n, c in configs.items() if n != name and c.federated_type.name == federated.name
        ]
        if delete_crd and users:
            raise Failure(f"{federated.name} stands for {users[0]}; check --federated-group")
        crd = await client.find(kinds.CRD.path(name=federated.name))
        in_use = await _in_use(client, federated, crd, refuse=delete_crd)
        if name in configs and not dry_run:
            await _stop(client, kinds.TYPE_CONFIG.path(host.kubefed_namespace, name))
        done(f"Disabled {name}" if name in configs else f"{name} is not enabled", dry_run)
        if name in configs and in_use:
            warn(f"{federated.kind} objects remain; their deletion waits until it is enabled again")
        if name == kinds.NAMESPACE.name:
            warn("no namespaced kind is synced until namespaces are enabled again")
        if delete_crd and crd:
            if not dry_run:
                await _in_use(client, federated, crd, refuse=True)  # Stopping it took time.
                await client.delete(kinds.CRD.path(name=federated.name))
            done(f"Deleted CRD {federated.name}", dry_run)


async def _in_use(client: Client, kind: Kind, crd: Json | None, *, refuse: bool) -> bool:
    if not crd:
        return False
    stored = next(version["name"] for version in crd["spec"]["versions"] if version["storage"])
    page = await client.request("GET", replace(kind, version=stored).path(), {"limit": 1})
    found = bool(wire.decode(page)["items"])
    if found and refuse:
        raise Failure(f"{kind.kind} objects exist; delete them first, or drop --delete-crd")
    return found


async def _stop(client: Client, path: str) -> None:
    with suppress(NotFound):
        config = await client.patch(path, {"spec": {"propagation": "Disabled"}})
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                while config.get("status", {}).get("propagationController") == "Running":
                    await asyncio.sleep(0.05)
                    config = await client.get(path)
        except TimeoutError:
            warn(f"no controller confirmed within {_STOP_SECONDS} s that it stopped")
        await client.delete(path)
        # With no controller to let go of it, it would linger and block the next `enable`.
        left = await client.get(path)
        await remove_finalizer(client, kinds.TYPE_CONFIG, left, TYPE_FINALIZER)
