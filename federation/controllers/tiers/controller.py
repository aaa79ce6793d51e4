"""Publishes each tier's revisions, hands out its slots, and collects what nothing uses."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

import structlog

from federation.api import tiers
from federation.api.meta import Invalid, Json, epoch, find_condition, seconds, timestamp
from federation.api.tiers import RevisionSpec, Stored, Tier, TierReason, TierStatus
from federation.controllers.tiers.spaces import Spaces
from federation.controllers.tiers.store import Index, TierStore
from federation.kube.errors import ApiError, Conflict
from federation.kube.queue import WorkQueue
from federation.kube.tasks import loops
from federation.policy.equality import is_same
from federation.policy.tiers.revisions import freeze, pin_of, revision_name, template_refs
from federation.policy.tiers.rollout import Problem, SpacesByProgress, admitted, tier_status
from federation.sync.engine import Engine

_COUNT_SECONDS = 1
_Revision = Stored[RevisionSpec, Json]

log = structlog.get_logger()


class _Frozen(NamedTuple):
    """The revisions that a tier's spec and templates call for."""

    names: dict[str, str]
    """By template."""
    specs: dict[str, RevisionSpec]
    """By revision name."""


class Tiers:
    def __init__(self, engine: Engine) -> None:
        self._host = engine.host
        self._store = store = TierStore(engine.host)
        self._spaces = Spaces(engine, store)
        self._queue = WorkQueue("tiers", self._reconcile, 4)
        self._frozen: dict[str, _Frozen | Problem] = {}
        self._revisions: Index[str] = Index()
        self._seen_in_use: set[str] = set()
        self._reported_at: dict[str, float] = {}
        store.tier_affected = self._queue.add
        store.tiers.listeners.append(self._tier_changed)
        store.templates.listeners.append(self._template_changed)
        store.revisions.listeners.append(self._revision_changed)

    async def run(self) -> NoReturn:
        informers = [watched.informer for watched in self._store.all]
        async with loops(*(informer.run() for informer in informers)) as running:
            # A partial view would revoke access, give out taken slots and collect used revisions.
            await asyncio.gather(*(informer.listed.wait() for informer in informers))
            running.start(Spaces, self._spaces.queue.run())
            await self._queue.run()

    def _tier_changed(self, name: str, old: Tier | None, new: Tier | None) -> None:
        if not (old and new) or old.spec != new.spec:
            self._frozen.pop(name, None)
        self._queue.add(name)

    def _template_changed(self, template: str, *_: object) -> None:
        for name, tier in self._store.tiers.items.items():
            if template in template_refs(tier.spec):
                self._frozen.pop(name, None)
                self._queue.add(name)

    def _revision_changed(self, name: str, old: _Revision | None, new: _Revision | None) -> None:
        tier_names = [revision.spec.tier_name if revision else None for revision in (old, new)]
        self._revisions.move(name, *tier_names)
        if not new:
            self._seen_in_use.discard(name)
        for tier in filter(None, tier_names):
            self._queue.add(tier)

    async def _reconcile(self, name: str) -> None:
        store, tier = self._store, self._store.tiers.get(name)
        if tier is None:
            self._reported_at.pop(name, None)
        elif tier.metadata.deleting and await self._may_delete(name):
            await store.tiers.let_go(tier.metadata)
        elif not tier.metadata.deleting and tiers.FINALIZER not in tier.metadata.finalizers:
            finalizers = [*tier.metadata.finalizers, tiers.FINALIZER]
            await store.tiers.patch(tier.metadata, {"finalizers": finalizers})
        else:
            await self._publish(tier)
        self._give_slots(name)
        await self._collect(name)

    async def _may_delete(self, name: str) -> bool:
        used = name in self._store.rolls or any(pin.tier == name for pin in self._store.pins)
        return not used or await self._store.is_uninstalling()

    def _freeze(self, tier: Tier) -> _Frozen | Problem:
        name = tier.metadata.name
        if name not in self._frozen:
            templates = {key: found.spec for key, found in self._store.templates.items.items()}
            try:
                revisions = freeze(name, tier.spec, templates)
                names = {template: revision_name(spec) for template, spec in revisions.items()}
                specs = {names[template]: spec for template, spec in revisions.items()}
                self._frozen[name] = _Frozen(names, specs)
            except Invalid as error:
                self._frozen[name] = _unable(str(error))
        return self._frozen[name]

    async def _publish(self, tier: Tier) -> None:
        meta, frozen = tier.metadata, self._freeze(tier)
        revisions = tier.status.revisions
        problem: Problem | None
        if isinstance(frozen, Problem):
            problem = frozen
        elif not (problem := await self._ensure(meta.name, frozen.specs)):
            revisions = frozen.names
        pin, spaces = pin_of(meta.name, revisions), self._progress(meta.name)
        status = tier_status(tier, revisions, pin, problem, spaces, timestamp(time.time()))
        if status == tier.status:
            return
        left = self._reported_at.get(meta.name, 0) + _COUNT_SECONDS - time.monotonic()
        if left > 0 and _without_counts(status) == _without_counts(tier.status):
            self._queue.add_after(meta.name, left)
            return
        await self._store.tiers.set_status(meta, status)
        self._reported_at[meta.name] = time.monotonic()
        if revisions != tier.status.revisions:
            log.info("published revisions", tier=meta.name, revisions=",".join(pin.revisions))
        ready = find_condition(status.conditions, "Ready")
        if problem and ready and ready not in tier.status.conditions:
            self._host.warn(tiers.TIER, meta, ready.reason, ready.message)

    async def _ensure(self, tier: str, wanted: dict[str, RevisionSpec]) -> Problem | None:
        """Store the revisions that are missing. Returns why one cannot be, if so."""
        revisions = self._store.revisions
        for name, spec in wanted.items():
            if found := revisions.get(name):
                if not is_same(found.spec, spec):
                    return _unable(
                        f"TierTemplateRevision {name} has other content than its name says"
                    )
                continue
            try:
                await revisions.create(name, {"labels": {tiers.TIER_LABEL: tier}}, spec)
            except Conflict:
                raise
            except ApiError as error:
                self._queue.add_after(tier, 2 * _COUNT_SECONDS)
                return _unable(f"the host refused TierTemplateRevision {name}: {error.reason}")
        return None

    def _progress(self, name: str) -> SpacesByProgress:
        return self._store.rolls.get(name, {})

    def _give_slots(self, name: str) -> None:
        slots = self._spaces.slots
        tier, pin = self._store.tiers.get(name), self._store.published(name)
        for stale in [other for other in slots if other.tier == name and other != pin]:
            del slots[stale]
        if tier and pin:
            before, limit = slots.get(pin, set()), tier.spec.rollout.max_concurrent
            slots[pin] = admitted(self._progress(name), pin, limit, before)
            for space in sorted(slots[pin] - before):
                self._spaces.queue.add(space, urgent=False)

    def _in_use(self, tier: str) -> set[str]:
        pins = (self._store.published(tier), *self._store.pins)
        return {name for pin in pins if pin and pin.tier == tier for name in pin.revisions}

    async def _collect(self, tier: str) -> None:
        stored, used = self._revisions.get(tier, set()), self._in_use(tier)
        self._seen_in_use |= stored & used
        grace = seconds(self._host.settings.unclaimed_copy_grace)
        for name in sorted(stored - used):
            if not (found := self._store.revisions.get(name)) or found.metadata.deleting:
                continue
            # A restore may create a revision before the Space that uses it, so new ones get time.
            left = epoch(found.metadata.creation_timestamp) + grace - time.time()
            if left > 0 and name not in self._seen_in_use:
                self._queue.add_after(tier, left)
            elif not await self._store.is_uninstalling() and name not in self._in_use(tier):
                with suppress(Conflict):  # Its next event brings us back.
                    await self._store.revisions.delete(found.metadata)


def _unable(message: str) -> Problem:
    return Problem(TierReason.UNABLE_TO_ENSURE_REVISIONS, message)


def _without_counts(status: TierStatus) -> object:
    """The parts of a status that are written at once. Counts change often, and are throttled."""
    verdicts = [(found.type, found.status, found.reason) for found in status.conditions]
    return status.observed_generation, status.revisions, verdicts
