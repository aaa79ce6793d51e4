"""One member's connection, watches and queue. Nothing in a lane ever waits for another lane."""

import asyncio
import time
from collections import defaultdict
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, NoReturn

import structlog

from federation.api import kinds
from federation.api.kinds import Ref, tenant_of
from federation.api.meta import Json, seconds
from federation.kube.client import Client
from federation.kube.queue import CROWD, WorkQueue
from federation.kube.tasks import Loops, loops, pause
from federation.policy.observed import Live, claimant_of
from federation.policy.orders import Trouble
from federation.policy.placement import Member
from federation.policy.waves import contains
from federation.sync.member.attempt import NotYet
from federation.sync.member.copies import Copies, KindAbsent
from federation.sync.member.heirs import HeirCheck
from federation.sync.member.reconcile import Visit

if TYPE_CHECKING:
    from federation.sync.engine import Engine

_CACHE_LIMIT = 256 * 2**20

log = structlog.get_logger()


class Lane:
    def __init__(self, engine: "Engine", member: Member, joined: float) -> None:
        self.engine, self.host = engine, engine.host
        self.member, self.joined = member, joined
        self.grace = seconds(self.host.settings.unclaimed_copy_grace)
        self.trouble: Trouble | None = None
        self.copies: dict[str, Copies] = {}
        self.era = 0
        """Rises when writes that failed before deserve a new try at once."""
        # Each worker needs a connection, and more replicas must not crowd a member.
        limit = self.host.share.part_of(self.host.settings.concurrency)
        self.queue = WorkQueue(
            member.name, self._work, limit, tenant_of, spare=limit, peers=engine.busy_lanes
        )
        self.client: Client | None = None
        self.handovers: set[Ref] = set()
        """Copies that are changing owner right now."""
        self._changed = asyncio.Event()
        self._waiting: defaultdict[Ref, set[Ref]] = defaultdict(set)
        self._bundled: set[str] = set()
        self._spared: dict[Ref, float] = {}
        self._heard: dict[Ref, dict[Ref, Live | None]] = {}
        """For each owner under a visit, the copies that have changed since it began."""

    @property
    def watch_errors(self) -> dict[str, str]:
        """By kind. A kind that the member lacks is no fault of the member's."""
        return {
            copies.declared.kind.name: str(copies.informer.error) if copies.overdue else ""
            for copies in self.copies.values()
            if copies.declared
            and not (copies.informer.dozing or isinstance(copies.informer.error, KindAbsent))
        }

    def connect(self, client: Client | None, trouble: Trouble | None = None) -> None:
        """Work through this client, or report this trouble, or with neither let results stand."""
        if (client, trouble) != (self.client, self.trouble):
            self.client, self.trouble = client, trouble
            self.copies = {}
            self.era += 1
            self._changed.set()

    def targets_changed(self) -> None:
        self._changed.set()

    def copies_of(self, kind: str) -> Copies | None:
        """None until the kind is watched, which it is from the first time that it is asked for."""
        if kind not in self.copies and kind not in self.engine.targets:
            self._bundled.add(kind)
            self._changed.set()
        self.engine.use(kind)
        return self.copies.get(kind)

    def held_for(self, owner: Ref) -> list[Ref]:
        """The labelled copies that the caches show as that owner's."""
        if owner.kind == kinds.BUNDLE.group_kind:
            return [ref for c in self.copies.values() for ref in c.by_bundle.get(owner, ())]
        copies = self.copies.get(owner.kind)
        live = copies.informer.items.get(owner[1:]) if copies else None
        return [owner] if live and live.managed and not live.bundle else []

    def wake_on_change(self, awaited: Ref, owner: Ref) -> None:
        self._waiting[awaited].add(owner)

    async def run(self) -> NoReturn:
        async with loops() as running:
            connection = None
            while True:
                if connection != (self.client, self.trouble):
                    connection = (self.client, self.trouble)
                    # Calls in flight to a lost member would hold up the news of its loss.
                    await running.stop(*running.running)
                    running.start(self.queue, self.queue.run())
                    self._revisit()
                await self._watch_targets(running)
                if not await pause(self._changed, min(self.grace, 60)):
                    self._sweep()

    async def _watch_targets(self, running: Loops) -> None:
        targets, check = self.engine.targets, self.host.settings.cluster_health_check
        self.copies = {
            kind: copies
            for kind, copies in self.copies.items()
            if copies.declared == targets.get(kind) and (copies.declared or kind in self._bundled)
        }
        await running.stop(*running.running.keys() - {self.queue, *self.copies.values()})
        for kind in targets.keys() | self._bundled:
            if self.client and kind not in self.copies:
                self.copies[kind] = copies = Copies(
                    self.client,
                    kind,
                    targets.get(kind),
                    self.host.scope,
                    patience=check.bound,
                    longest_pause=seconds(check.period),
                    changed=self._copy_changed,
                    availability_changed=self._revisit,
                    room=partial(self._room_for, kind),
                    people=self.host.settings.drift_managers,
                )
                # In a large fleet, idle watches would take most of the memory.
                unused = kind not in self.engine.used_kinds
                copies.informer.dozing = unused and len(self.engine.lanes) > CROWD
                if self.host.share.count > 1:
                    copies.informer.wants = partial(self._is_in_share, kind)
                running.start(copies, copies.run())

    def _is_in_share(self, kind: str, copy: Json) -> bool:
        return self.host.share.has(tenant_of(claimant_of(copy, kind)))

    def _room_for(self, kind: str) -> int:
        return _CACHE_LIMIT - sum(c.informer.weight for k, c in self.copies.items() if k != kind)

    def _revisit(self, kind: str = "") -> None:
        for ref, owner in self.engine.owners.items():
            order = owner.plan.orders.get(self.member.name)
            if order and (not kind or any(wanted.kind == kind for wanted in order.refs)):
                self.queue.add(ref, urgent=owner.unobserved)

    def _copy_changed(self, ref: Ref, old: Live | None, new: Live | None) -> None:
        copies = self.copies.get(ref.kind)
        watched = bool(copies and copies.informer.synced)
        named = {live.claimant(ref) for live in (old, new) if live}
        for owner in named | self.engine.claimants(ref):
            unknown = owner not in self.engine.owners
            if unknown and not (new and new.claimant(ref) == owner) and not self.held_for(owner):
                # Objects that come and go must leave nothing behind.
                self.queue.discard(owner)
                self._spared.pop(owner, None)
                if copies:
                    copies.ended.pop(ref, None)
                continue
            if old is None and not watched and unknown:
                # Its owner may be on its way, as when a host is restored from a backup.
                self._spared[owner] = time.monotonic() + self.grace
            if owner in self._heard:
                self._heard[owner][ref] = new
            else:
                self.queue.add(owner, urgent=watched)
        if not (old and new) or (old.label, old.bundle) != (new.label, new.bundle):
            for owner in self._waiting.pop(ref, ()):
                self.engine.forgive(owner, self.member.name)
                self.queue.add(owner)
        if new and new.verdict.ready and ref.kind == kinds.CRD.group_kind:
            for kind, waiting in self.copies.items():
                if contains(ref, Ref(kind, "", "")):
                    waiting.expect()

    def _sweep(self) -> None:
        now, name = time.monotonic(), self.member.name
        for ref in [ref for ref, until in self._spared.items() if until <= now]:
            del self._spared[ref]
            self.queue.add(ref, urgent=False)
        if self._bundled:
            orders = (owner.plan.orders.get(name) for owner in self.engine.owners.values())
            used = {ref.kind for order in orders if order for ref in order.refs}
            self._bundled &= used | {kind for kind, c in self.copies.items() if c.by_bundle}

    async def _work(self, ref: Ref) -> None:
        owner = self.engine.current(ref)
        if owner is None:
            return await self._release_strays(ref)
        self._spared.pop(ref, None)
        if owner.is_gone_from(self.member.name) and self.held_for(ref):  # It has come back.
            del owner.outcomes[self.member.name]
            self.engine.invalidate(owner)
        order = owner.plan.orders.get(self.member.name)
        if order is None:
            if self.held_for(ref):  # A plan that ignores it queues nothing, so this cannot loop.
                self.engine.invalidate(owner)
            return None
        visit, self._heard[ref] = Visit(self, owner, order), {}
        try:
            entry = await visit.run()
        except NotYet:
            return None
        finally:
            is_current = all(starmap(visit.accounts_for, self._heard.pop(ref).items()))
            if not is_current or self.engine.owners.get(ref) is not owner:
                self.queue.add(ref)
        return self.engine.settle(owner, self.member.name, order, entry)

    async def _release_strays(self, owner: Ref) -> None:
        """Labelled objects whose owner is gone pass to an heir, or lose the label and stay."""
        if jobs := self.copies.get(kinds.JOB.group_kind):
            jobs.ended = {ref: job for ref, job in jobs.ended.items() if job.claimant(ref) != owner}
        source = self.engine.sources.get(owner.kind)
        if not source or owner in self._spared or not self.held_for(owner):
            return
        if not await source.is_absent(owner):
            return
        if await self.host.is_uninstalling(source.kind) or self.member.cordoned:
            self._spared[owner] = time.monotonic() + self.grace
            return
        view = self.engine.view(time.monotonic())
        for ref in self.held_for(owner):
            copies = self.copies.get(ref.kind)
            live = copies.cached(ref) if copies else None
            if not (copies and live and live.claimant(ref) == owner):
                continue
            heir = await view.heir(
                ref, live, self.member, HeirCheck(copies.client).can_apply, firm=True
            )
            if owner in self.engine.owners:
                return
            if heir:
                await copies.hand_over(ref, live, heir.owner)
                log.info("handed over a stray", member=self.member.name, copy=str(ref))
            else:
                await copies.release(ref, live)
                log.info("released a stray", member=self.member.name, copy=str(ref))
