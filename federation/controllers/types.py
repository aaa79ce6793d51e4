"""Starts and stops the sync of each kind as FederatedTypeConfigs come, change and go."""

from typing import NamedTuple, NoReturn

import structlog
from msgspec.structs import replace

from federation.api import kinds
from federation.api.meta import Invalid, Json, Metadata, metadata_of, parse, to_json
from federation.api.names import READINESS, SYNC_FINALIZER, TYPE_FINALIZER
from federation.api.typeconfig import TypeConfigSpec, TypeConfigStatus
from federation.controllers.federated import Bundles, FederatedKind, Namespaces
from federation.controllers.installation import remove_finalizers
from federation.kube.errors import NotFound
from federation.kube.mirror import Key, Mirror
from federation.kube.queue import WorkQueue
from federation.kube.tasks import Loops, loops
from federation.policy.control_plane import NEEDS_NAMESPACES, ControlPlane
from federation.policy.observed import Target
from federation.sync.engine import Engine

log = structlog.get_logger()


class _TypeConfig(NamedTuple):
    metadata: Metadata
    spec: TypeConfigSpec | Invalid
    status: Json | None


def _reduce(obj: Json) -> _TypeConfig:
    spec: TypeConfigSpec | Invalid
    try:
        spec = parse(obj.get("spec"), TypeConfigSpec, "spec")
        if spec.target_type.name != obj["metadata"]["name"]:
            spec = Invalid(f"its name must be {spec.target_type.name}")
    except Invalid as error:
        spec = error
    return _TypeConfig(metadata_of(obj), spec, obj.get("status"))


class Types:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._host = engine, engine.host
        path = kinds.TYPE_CONFIG.path(self._host.system_namespace)
        self._mirror = Mirror(self._host.client, path, _reduce, self._changed)
        self._queue = WorkQueue("types", self._reconcile, 1)
        self._kinds: dict[str, FederatedKind] = {}
        self._namespaces: Namespaces | None = None
        self._unseen: set[str] = set()
        self._bundles: Bundles
        self._loops: Loops

    async def run(self) -> NoReturn:
        async with loops(self._mirror.run()) as self._loops:
            await self._mirror.listed.wait()
            await self._engine.revisions.mirror.listed.wait()
            await self._follow_namespaces()
            self._engine.is_listed = self._is_listed
            await self._queue.run()

    def _is_listed(self) -> bool:
        mirrors = [controller.mirror for controller in (self._bundles, *self._kinds.values())]
        return not self._unseen and all(
            m.listed.is_set() or isinstance(m.error, NotFound) for m in mirrors
        )

    def _changed(self, key: Key, old: _TypeConfig | None, new: _TypeConfig | None) -> None:
        self._queue.add(key[1])
        if old is None:
            self._unseen.add(key[1])
        if not (old and new) or old.spec != new.spec or new.metadata.deleting:
            for _, name in self._mirror.items:  # Kinds depend on `namespaces`, and can clash.
                self._queue.add(name)
            self._engine.plane = self._plane()
            self._engine.invalidate_kind(kinds.BUNDLE.group_kind)

    def _config(self, name: str) -> _TypeConfig | None:
        return self._mirror.items.get((self._host.system_namespace, name))

    async def _reconcile(self, name: str) -> None:
        await self._follow_namespaces()
        config = self._config(name)
        wanted = self._wanted(config) if config else ""
        running = self._kinds.get(name)
        if running and (isinstance(wanted, str) or _setup(wanted) != _setup(running)):
            await self._stop(name)
        if name not in self._kinds and not isinstance(wanted, str):
            self._kinds[name] = wanted
            wanted.mirror.state_changed = lambda: self._queue.add(name)
            self._loops.start(name, wanted.run())
            log.info("syncing a kind", kind=wanted.kind.kind)
        self._unseen.discard(name)
        if not (config and self._host.runs_fleet):
            return
        if config.metadata.deleting:
            await self._let_go(config)
        else:
            await self._publish(config, wanted if isinstance(wanted, str) else "")

    async def _stop(self, name: str) -> None:
        await self._loops.stop(name)
        log.info("no longer syncing a kind", kind=self._kinds.pop(name).kind.kind)

    async def _follow_namespaces(self) -> None:
        config, kind = self._config(kinds.NAMESPACE.name), None
        if config and not config.metadata.deleting and isinstance(config.spec, TypeConfigSpec):
            kind = config.spec.federated_type
        if Bundles in self._loops.running and kind == (self._namespaces and self._namespaces.kind):
            return
        for name in [name for name, running in self._kinds.items() if running.namespaces]:
            await self._stop(name)
        await self._loops.stop(Bundles, Namespaces)
        self._namespaces = Namespaces(self._engine, kind) if kind else None
        if self._namespaces:
            self._loops.start(Namespaces, self._engine.follow_placement(self._namespaces.mirror))
        self._bundles = Bundles(self._engine, self._namespaces)
        self._loops.start(Bundles, self._bundles.run())

    def _plane(self) -> ControlPlane:
        configs = (
            replace(spec, propagation="Disabled") if meta.deleting else spec
            for meta, spec, _ in self._mirror.items.values()
            if isinstance(spec, TypeConfigSpec)
        )
        return ControlPlane(self._host.system_namespace, self._host.settings, configs)

    def _wanted(self, config: _TypeConfig) -> FederatedKind | str:
        """The controller that a config asks for, or why there is none."""
        spec, meta = config.spec, config.metadata
        if isinstance(spec, Invalid):
            return str(spec)
        target, federated = spec.target_type, spec.federated_type
        if meta.deleting or spec.propagation == "Disabled":
            return ""
        if target.name == kinds.BUNDLE.name:
            return "bundles cannot be federated"
        if self._host.scope and not target.namespaced:
            return "a control plane of Namespaced scope syncs no cluster-scoped kind"
        if federated.namespaced != (target.namespaced or target.name == kinds.NAMESPACE.name):
            return "federatedType has the wrong scope for targetType"
        if target.namespaced and not self._namespaces:
            return NEEDS_NAMESPACES.message
        for name, other in self._kinds.items():
            if name != meta.name and other.kind.name == federated.name:
                return f"{federated.kind} is already the federatedType of {name}"
        collects = spec.status_collection == "Enabled"
        watched = Target(target, meta.annotations.get(READINESS, ""), collects)
        return FederatedKind(
            self._engine, federated, watched, self._namespaces if target.namespaced else None
        )

    async def _publish(self, config: _TypeConfig, obstacle: str) -> None:
        meta, client = config.metadata, self._host.client
        path = kinds.TYPE_CONFIG.path(meta.namespace, meta.name)
        if TYPE_FINALIZER not in meta.finalizers:
            return await self._set_finalizers(meta, [*meta.finalizers, TYPE_FINALIZER])
        running = self._kinds.get(meta.name)
        if running and running.mirror.error:
            obstacle = f"cannot watch {running.kind.name}: {running.mirror.error}"
        elif running and not running.mirror.synced:
            return None  # What is stored stands until the list has an answer.
        active = running is not None and not obstacle
        collecting = running is not None and active and running.target.collect_status
        status = TypeConfigStatus(
            observed_generation=meta.generation,
            propagation_controller="Running" if active else "NotRunning",
            status_controller="Running" if collecting else "NotRunning",
            message=obstacle,
        )
        if to_json(status) != config.status:
            self._mirror.learn(await client.set_status(path, meta.resource_version, status))
        return None

    async def _let_go(self, config: _TypeConfig) -> None:
        meta, spec = config.metadata, config.spec
        if TYPE_FINALIZER not in meta.finalizers:
            return
        if isinstance(spec, TypeConfigSpec) and await self._host.is_uninstalling(
            spec.federated_type
        ):
            # Nobody would be left to do it, and the uninstall would hang on them.
            await remove_finalizers(
                self._host.client, spec.federated_type, self._host.scope, SYNC_FINALIZER
            )
        await self._set_finalizers(
            meta, [name for name in meta.finalizers if name != TYPE_FINALIZER]
        )

    async def _set_finalizers(self, meta: Metadata, finalizers: list[str]) -> None:
        change = {"metadata": {"resourceVersion": meta.resource_version, "finalizers": finalizers}}
        path = kinds.TYPE_CONFIG.path(meta.namespace, meta.name)
        self._mirror.learn(await self._host.client.patch(path, change))


def _setup(controller: FederatedKind) -> tuple[object, ...]:
    return controller.kind, controller.target, controller.namespaces
