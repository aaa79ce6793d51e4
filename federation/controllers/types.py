"""Starts and stops the sync of each kind as FederatedTypeConfigs come, change and go."""

from functools import partial
from typing import NoReturn

import structlog

from federation.api import crds, kinds
from federation.api.meta import Invalid, Metadata, to_json
from federation.api.names import READINESS, SYNC_FINALIZER, TYPE_FINALIZER
from federation.api.typeconfig import TypeConfigSpec, TypeConfigStatus
from federation.controllers.federated import Bundles, FederatedKind, Namespaces
from federation.kube.errors import KubeError, NotFound
from federation.kube.informer import Informer, Key
from federation.kube.objects import remove_finalizers
from federation.kube.queue import WorkQueue
from federation.kube.tasks import Loops, loops
from federation.policy.control_plane import NEEDS_NAMESPACES, ControlPlane
from federation.policy.observed import Target
from federation.policy.type_configs import TypeConfig, clashes, in_force, type_config_of
from federation.sync.engine import Engine

_SCHEMA_POLL_SECONDS = 2

log = structlog.get_logger()


class Types:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._host = engine, engine.host
        path = kinds.TYPE_CONFIG.path(self._host.system_namespace)
        self._informer = Informer(self._host.client, path, type_config_of, self._changed)
        self._queue = WorkQueue("types", self._reconcile, 1)
        self._kinds: dict[str, FederatedKind] = {}
        self._namespaces: Namespaces | None = None
        self._unseen: set[str] = set()
        self._refused: dict[str, str] = {}
        self._outdated: dict[str, str] = {}
        """By type config, what its CRD lacks."""
        self._bundles: Bundles
        self._loops: Loops

    async def run(self) -> NoReturn:
        async with loops(self._informer.run()) as self._loops:
            await self._informer.listed.wait()
            await self._engine.revisions.informer.listed.wait()
            await self._follow_namespaces()
            self._engine.is_listed = self._is_listed
            await self._queue.run()

    def _is_listed(self) -> bool:
        informers = [controller.informer for controller in (self._bundles, *self._kinds.values())]
        return not self._unseen and all(
            m.listed.is_set() or isinstance(m.error, NotFound) for m in informers
        )

    def _changed(self, key: Key, old: TypeConfig | None, new: TypeConfig | None) -> None:
        self._queue.add(key[1])
        if old is None:
            self._unseen.add(key[1])
        configs, refused = self._informer.items.values(), self._refused
        self._refused = clashes(configs, self._kinds)
        is_edit = not (old and new) or old.spec != new.spec or new.metadata.deleting
        if is_edit or refused != self._refused:
            for _, name in self._informer.items:  # Kinds depend on `namespaces`, and can clash.
                self._queue.add(name)
            self._engine.plane = ControlPlane(
                self._host.system_namespace, self._host.settings, in_force(configs, self._kinds)
            )
            self._engine.invalidate_kind(kinds.BUNDLE.group_kind)

    def _config(self, name: str) -> TypeConfig | None:
        return self._informer.items.get((self._host.system_namespace, name))

    async def _reconcile(self, name: str) -> None:
        await self._follow_namespaces()
        if name in self._outdated and name not in self._kinds:
            await self._review_schema(name)
        config = self._config(name)
        wanted = self._wanted(config) if config else ""
        running = self._kinds.get(name)
        if running and (isinstance(wanted, str) or _setup(wanted) != _setup(running)):
            await self._stop(name)
        if name not in self._kinds and not isinstance(wanted, str):
            for loser in self._refused.keys() & self._kinds.keys():
                await self._stop(loser)  # Its own turn in the queue may come later.
            self._kinds[name] = wanted
            wanted.informer.before_list = partial(self._require_schema, name)
            wanted.informer.state_changed = lambda: self._queue.add(name)
            self._loops.start(name, wanted.run())
            log.info("syncing a kind", kind=wanted.kind.kind)
        self._unseen.discard(name)
        if not (config and self._host.runs_fleet):
            return
        if config.metadata.deleting:
            await self._let_go(config)
        else:
            await self._publish(config, wanted if isinstance(wanted, str) else "")

    async def _require_schema(self, name: str) -> None:
        """Before each list. A change to a CRD ends its watches, so that causes one too."""
        await self._review_schema(name)
        if name in self._outdated:
            log.warning("cannot sync a kind", type=name, error=self._outdated[name])
            raise KubeError(self._outdated[name])

    async def _review_schema(self, name: str) -> None:
        config, problem = self._config(name), ""
        if config and config.is_enabled and isinstance(spec := config.spec, TypeConfigSpec):
            stored = await self._host.client.find(kinds.CRD.path(name=spec.federated_type.name))
            if stored and crds.has_placement(stored):
                problem = crds.schema_problem(stored, crds.upgraded(stored, spec.target_type))
        if problem:
            self._outdated[name] = problem
            self._queue.add_after(name, _SCHEMA_POLL_SECONDS)  # We have no right to watch CRDs.
        else:
            self._outdated.pop(name, None)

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
            self._loops.start(Namespaces, self._engine.follow_placement(self._namespaces.informer))
        self._bundles = Bundles(self._engine, self._namespaces)
        self._loops.start(Bundles, self._bundles.run())

    def _wanted(self, config: TypeConfig) -> FederatedKind | str:
        """The controller that a config asks for, or why there is none."""
        spec, meta = config.spec, config.metadata
        if isinstance(spec, Invalid):
            return str(spec)
        target, federated = spec.target_type, spec.federated_type
        if not config.is_enabled:
            return ""
        if target.name == kinds.BUNDLE.name:
            return "bundles cannot be federated"
        if self._host.scope and not target.namespaced:
            return "a control plane of Namespaced scope syncs no cluster-scoped kind"
        if federated.namespaced != (target.namespaced or target.name == kinds.NAMESPACE.name):
            return "federatedType has the wrong scope for targetType"
        if target.namespaced and not self._namespaces:
            return NEEDS_NAMESPACES.message
        if obstacle := self._refused.get(meta.name) or self._outdated.get(meta.name):
            return obstacle
        collects = spec.status_collection == "Enabled"
        watched = Target(target, meta.annotations.get(READINESS, ""), collects)
        return FederatedKind(
            self._engine, federated, watched, self._namespaces if target.namespaced else None
        )

    async def _publish(self, config: TypeConfig, obstacle: str) -> None:
        meta, client = config.metadata, self._host.client
        path = kinds.TYPE_CONFIG.path(meta.namespace, meta.name)
        if TYPE_FINALIZER not in meta.finalizers:
            return await self._set_finalizers(meta, [*meta.finalizers, TYPE_FINALIZER])
        running = self._kinds.get(meta.name)
        if running and running.informer.error:
            obstacle = f"cannot watch {running.kind.name}: {running.informer.error}"
        elif running and not running.informer.synced:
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
            self._informer.learn(await client.set_status(path, meta.resource_version, status))
        return None

    async def _let_go(self, config: TypeConfig) -> None:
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
        self._informer.learn(await self._host.client.patch(path, change))


def _setup(controller: FederatedKind) -> tuple[object, ...]:
    return controller.kind, controller.target, controller.namespaces
