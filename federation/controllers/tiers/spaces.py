"""Renders each Space into a FederatedBundle, and reports what that bundle says."""

import time
from collections.abc import Iterable

import msgspec

from federation.api import tiers
from federation.api.meta import Invalid, Json, Metadata, epoch, seconds, timestamp
from federation.api.names import ORPHAN
from federation.api.tiers import BindingSpec, Pin, Record, Space, Stored, Tier, TierReason
from federation.controllers.tiers.store import TierStore, bundle_digest
from federation.kube.errors import ApiError, Conflict, NotFound
from federation.kube.queue import WorkQueue
from federation.policy.tiers import spaces
from federation.policy.tiers.revisions import (
    Rendering,
    Tenant,
    render_space,
    tier_hash,
    without_users,
)
from federation.policy.tiers.rollout import Problem
from federation.policy.tiers.spaces import SpaceBundle
from federation.policy.tiers.templates import TemplateRenderer
from federation.sync.engine import Engine

_RECHECK_SECONDS = 2


class Spaces:
    def __init__(self, engine: Engine, store: TierStore) -> None:
        self._engine, self._host, self._store = engine, engine.host, store
        self.queue = WorkQueue("spaces", self._reconcile, self._host.settings.concurrency)
        self.slots: dict[Pin, set[str]] = {}
        """The outdated Spaces that may take each published pin."""
        self._troubled: set[str] = set()
        self._templates: dict[str, TemplateRenderer] = {}
        store.spaces.listeners.append(self._space_changed)
        store.bindings.listeners.append(self._binding_changed)
        store.bundles.listeners.append(self._bundle_changed)
        store.tiers.listeners.append(self._tier_changed)
        store.revisions.listeners.append(self._revision_changed)

    def _space_changed(self, name: str, old: Space | None, new: Space | None) -> None:
        if old and new and old.spec == new.spec:
            self.queue.add(name, urgent=new.metadata.deleting)
        else:
            self._access_changed(name)

    def _binding_changed(self, name: str, *states: Stored[BindingSpec, Json] | None) -> None:
        for binding in filter(None, states):
            self._access_changed(binding.spec.space)

    def _access_changed(self, name: str) -> None:
        """Queue a Space and all its descendants, ahead of a rollout's work."""
        family, unvisited = {name}, [name]
        while unvisited:
            self.queue.add(parent := unvisited.pop())
            children = self._store.children.get(parent, set()) - family
            family |= children
            unvisited += children

    def _bundle_changed(self, name: str, *_: object) -> None:
        self.queue.add(name.removeprefix(tiers.bundle_name("")), urgent=False)

    def _tier_changed(self, name: str, old: Tier | None, new: Tier | None) -> None:
        if not (old and new) or old.status.revisions != new.status.revisions:
            for progress, names in self._store.rolls.get(name, {}).items():
                waits_for_slot = old and new and old.status.revisions and progress.pin
                if not waits_for_slot:
                    self._add_all(names)

    def _revision_changed(self, name: str, old: object, new: object) -> None:
        self._templates.pop(name, None)
        if new:
            self._add_all(self._troubled)

    def _add_all(self, names: Iterable[str]) -> None:
        for name in names:
            self.queue.add(name, urgent=False)

    async def _reconcile(self, name: str) -> None:
        space = self._store.spaces.get(name)
        if space is None:
            return self._troubled.discard(name)
        meta, spec = space.metadata, space.spec
        if meta.deleting:
            return await self._terminate(space)
        state = "cluster-assigned" if spec.tier_name and spec.target_cluster else "pending"
        if tiers.FINALIZER not in meta.finalizers or meta.labels.get(tiers.STATE_LABEL) != state:
            finalizers = list(dict.fromkeys([*meta.finalizers, tiers.FINALIZER]))
            change = {"finalizers": finalizers, "labels": {tiers.STATE_LABEL: state}}
            await self._store.spaces.patch(meta, change)
            return self.queue.add(name)
        try:
            return await self._provision(space)
        except (Conflict, NotFound):
            raise
        except ApiError as error:
            exists = self._store.bundle_of(name)
            reason = TierReason.UNABLE_TO_UPDATE if exists else TierReason.UNABLE_TO_CREATE
            # The reason alone, since the message could quote a Secret among the templates.
            await self._report(space, Problem(reason, f"the host refused a write: {error.reason}"))
            raise

    async def _provision(self, space: Space) -> None:
        name, store = space.metadata.name, self._store
        self._troubled.add(name)
        bundle = store.bundle_of(name)
        if not bundle and store.bundles.get(tiers.bundle_name(name)):
            words = f"FederatedBundle {tiers.bundle_name(name)} is not this Space's; rename one"
            return await self._report(space, Problem(TierReason.UNABLE_TO_CREATE, words))
        if bundle and bundle.metadata.deleting:
            words = "its bundle is being deleted, and will be made again"
            return await self._report(space, Problem(TierReason.PROVISIONING, words))
        pin, no_tier = self._pin(space, bundle)
        member, no_member = self._member(space, bundle)
        problem = no_member or no_tier
        if not (pin and member):
            return await self._report(space, problem)
        is_repinning = bundle and bundle.record and bundle.record.pin != pin
        if is_repinning and spaces.has_hash_label(space, pin):
            # In a rollback the Space still has this pin's label from before. Remove it first, or
            # the Space would count as ready at the pin before its bundle is.
            return await store.spaces.patch(space.metadata, _label_change(space.metadata, None))

        record = self._record(space, bundle, pin)
        if record.awaited and not bundle:
            # Mid-restore, some bindings are missing. A bundle without them would revoke those
            # users' access, and the Space's annotation may be too old to grant it from.
            users = ", ".join(sorted({grant.user for grant in record.awaited}))
            words = (
                f"if this is no restore, remove the annotation {tiers.LAST_READY}; "
                f"waiting for the SpaceBindings of {users}"
            )
            return await self._report(space, Problem(TierReason.PROVISIONING, words))
        try:
            rendering = self._render(space, record)
        except Invalid as error:
            rendering = Rendering([], [], [str(error)])
            if not bundle:
                return await self._report(
                    space, Problem(TierReason.UNABLE_TO_PROVISION, str(error))
                )
            with store.holding(pin):
                objects = await self._stored_objects(bundle, record)
                await self._write(space, bundle, record, objects, member)
        else:
            with store.holding(pin):
                await self._write(space, bundle, record, rendering.objects, member)
        if rendering.refused and not problem:
            problem = Problem(TierReason.UNABLE_TO_PROVISION, "; ".join(rendering.refused))
        if problem:
            return await self._report(space, problem)

        self._troubled.discard(name)
        if (written := store.bundle_of(name)) is None or written.record != record:
            return None
        if written.digest != bundle_digest(_bundle_spec(rendering.objects, member)):
            return None  # Someone else has edited it, or the write was withheld.
        if written.ready and (change := _label_change(space.metadata, record)):
            return await store.spaces.patch(space.metadata, change)
        return await self._report(space, None, rendering.namespaces)

    def _pin(self, space: Space, bundle: SpaceBundle | None) -> tuple[Pin | None, Problem | None]:
        """The revisions to render, and what is wrong with the Space's tier.

        Newer revisions of the same tier need a slot. With an unusable tier, the pin stays.
        """
        tier, pin = space.spec.tier_name, spaces.pinned(space, bundle)
        if not tier:
            return pin, Problem(TierReason.PENDING, "spec.tierName is not set")
        if not self._store.tiers.get(tier):
            return pin, Problem(TierReason.UNABLE_TO_PROVISION, f"there is no tier {tier}")
        published = self._store.published(tier)
        if pin and pin.tier == tier:
            has_slot = published and space.metadata.name in self.slots.get(published, ())
            return published if has_slot else pin, None
        if not published:
            return pin, Problem(TierReason.PROVISIONING, f"tier {tier} has no revisions yet")
        return published, None

    def _member(self, space: Space, bundle: SpaceBundle | None) -> tuple[str, Problem | None]:
        """The member to place the Space on, and what is wrong with `spec.targetCluster`.

        A move deletes the tenant's data, so an empty or mistyped name must not start one.
        """
        wanted, now = space.spec.target_cluster, bundle.member if bundle else ""
        if not wanted:
            return now, Problem(TierReason.PENDING, "spec.targetCluster is not set")
        if now and now != wanted and wanted not in self._engine.members:
            self.queue.add_after(space.metadata.name, _RECHECK_SECONDS)
            words = f"there is no member {wanted}, so the Space stays on {now}"
            return now, Problem(TierReason.UNABLE_TO_RETARGET, words)
        return wanted, None

    def _record(self, space: Space, bundle: SpaceBundle | None, pin: Pin) -> Record:
        name, store = space.metadata.name, self._store
        bound = spaces.inherited_grants(name, store.spaces.get, store.bound_in)
        born = max(epoch(obj.metadata.creation_timestamp) for obj in (space, bundle or space))
        left = born + seconds(self._host.settings.unclaimed_copy_grace) - time.time()
        before = spaces.last_record(space, bundle)
        record = spaces.next_record(space, before, pin, bound, patient=left > 0)
        if record.awaited:
            self.queue.add_after(name, left)
        return record

    def _render(self, space: Space, record: Record) -> Rendering:
        for name in record.pin.revisions:
            if name not in self._templates:
                if not (revision := self._store.revisions.get(name)):
                    raise Invalid(f"there is no TierTemplateRevision {name}")
                self._templates[name] = TemplateRenderer(revision.spec)
        features = spaces.features(space)
        tenant = Tenant(space.metadata.name, record.grants, features, self._host.system_namespace)
        return render_space({name: self._templates[name] for name in record.pin.revisions}, tenant)

    async def _stored_objects(self, bundle: SpaceBundle, record: Record) -> list[Json]:
        """The bundle's present objects less revoked access, for a Space that cannot be rendered."""
        found = await self._host.client.get(self._store.bundles.path(bundle.metadata.name))
        return without_users(found["spec"].get("templates") or (), _revoked(bundle, record))

    async def _write(
        self,
        space: Space,
        bundle: SpaceBundle | None,
        record: Record,
        objects: list[Json],
        member: str,
    ) -> None:
        name, bundles = space.metadata.name, self._store.bundles
        spec = _bundle_spec(objects, member)
        metadata = {
            "labels": {tiers.SPACE_LABEL: name},
            "annotations": {tiers.RECORD: msgspec.json.encode(record).decode()},
        }
        if not bundle:
            # It gets no owner reference: an uninstall or a restore would have it collected.
            await bundles.create(tiers.bundle_name(name), metadata, spec)
        elif (bundle.record, bundle.digest) == (record, bundle_digest(spec)):
            return
        elif _revoked(bundle, record) and await self._store.is_uninstalling():
            self.queue.add_after(name, _RECHECK_SECONDS)
        else:
            spec["placement"]["clusterSelector"] = None
            await bundles.patch(bundle.metadata, metadata, spec=spec)

    async def _terminate(self, space: Space) -> None:
        meta, store = space.metadata, self._store
        if tiers.FINALIZER not in meta.finalizers:
            return None
        bundle = store.bundle_of(meta.name)
        if not bundle:
            # The cache may not show a bundle that was just created, so ask the host.
            path = store.bundles.path(tiers.bundle_name(meta.name))
            found = await self._host.client.find(path)
            if found and tiers.RECORD in found["metadata"].get("annotations", {}):
                store.bundles.informer.learn(found)
                if store.bundle_of(meta.name):
                    return None
            return await store.spaces.let_go(meta)
        if await store.is_uninstalling():
            return await store.spaces.let_go(meta)
        wants_orphaning = meta.annotations.get(ORPHAN) == "true"
        if wants_orphaning and bundle.metadata.annotations.get(ORPHAN) != "true":
            return await store.bundles.patch(bundle.metadata, {"annotations": {ORPHAN: "true"}})
        if not bundle.metadata.deleting:
            return await store.bundles.delete(bundle.metadata)
        return await self._report(space, None)

    async def _report(
        self, space: Space, problem: Problem | None, namespaces: Iterable[str] = ()
    ) -> None:
        bundle, now = self._store.bundle_of(space.metadata.name), timestamp(time.time())
        if not (bundle or problem):
            return
        status = spaces.space_status(space, bundle, problem, list(namespaces), now)
        if status != space.status:
            await self._store.spaces.set_status(space.metadata, status)
            if problem and problem.reason.startswith("Unable"):
                self._host.warn(tiers.SPACE, space.metadata, problem.reason.value, problem.message)


def _bundle_spec(objects: list[Json], member: str) -> Json:
    return {"templates": objects, "placement": {"clusters": [{"name": member}]}}


def _revoked(bundle: SpaceBundle, record: Record) -> set[str]:
    before = bundle.record.grants if bundle.record else ()
    return {grant.user for grant in set(before) - set(record.grants)}


def _label_change(meta: Metadata, ready: Record | None) -> Json:
    """The patch that leaves the hash label of what is ready and no other. Empty if that is so."""
    before = {
        key: value
        for key, value in meta.labels.items()
        if key.startswith(f"{tiers.GROUP}/") and key.endswith("-tier-hash")
    }
    if not ready:
        return {"labels": dict.fromkeys(before)}
    after = {tiers.hash_label(ready.pin.tier): tier_hash(ready.pin.revisions)}
    if before == after and spaces.record_in(meta, tiers.LAST_READY) == ready:
        return {}
    note = {tiers.LAST_READY: msgspec.json.encode(ready).decode()}
    return {"labels": dict.fromkeys(before) | after, "annotations": note}
