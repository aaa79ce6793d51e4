"""Holds every owner and every lane, keeps plans current, and routes orders and outcomes."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from msgspec.structs import replace

from federation.api.federated import Federated, MemberStatus
from federation.api.kinds import Ref, tenant_of
from federation.api.meta import find_condition, seconds
from federation.api.names import HOLDERS, INVENTORY
from federation.kube.errors import NotFound
from federation.kube.informer import Informer
from federation.kube.queue import WorkQueue
from federation.kube.tasks import loops
from federation.policy.bundle import inventory_of
from federation.policy.control_plane import ControlPlane
from federation.policy.observed import Target
from federation.policy.orders import Order, Plan
from federation.policy.placement import Member
from federation.policy.rollout.decision import assigned
from federation.policy.status import Outcome
from federation.sync.brake import Brake
from federation.sync.claims import ClaimIndex
from federation.sync.host import Host
from federation.sync.host_object import Owner, Source
from federation.sync.host_view import HostView, SystemBundles
from federation.sync.member.lane import Lane
from federation.sync.report.reporter import Reporter
from federation.sync.revisions import Revisions

_COSTLY_SECONDS = 0.05


class Engine:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.owners: dict[Ref, Owner] = {}
        self.lanes: dict[str, Lane] = {}
        self.busy_lanes: set[object] = set()
        self.members: dict[str, Member] = {}
        self.sources: dict[str, Source] = {}
        self.targets: dict[str, Target] = {}
        self.used_kinds: set[str] = set()
        """Those that a federated object or a bundle has needed."""
        self.plane = ControlPlane(host.system_namespace, host.settings)
        self.reporter = Reporter(self)
        self.listeners: list[Callable[[Ref], None]] = []
        """Told of every host object that changes or goes."""
        self.revisions = Revisions(self)
        self.brake = Brake(self)
        timeout = seconds(host.settings.request_timeout)
        self._earlier_writes_end = time.monotonic() + 2 * timeout
        self.is_listed: Callable[[], bool] = lambda: False
        """Whether the objects of every enabled kind are known."""
        self._planner = WorkQueue("plan", self._plan_later, 1, tenant_of, spare=1)
        self._placers: set[Informer[Any]] = set()
        self._by_namespace: defaultdict[str, set[Ref]] = defaultdict(set)
        self._claims = ClaimIndex()
        self._system_bundles = SystemBundles()

    async def run(self) -> NoReturn:
        self._expose_metrics()
        async with loops(self._planner.run(), self.revisions.run(), self.brake.run()):
            await self.reporter.run()

    @property
    def is_planned(self) -> bool:
        return not self._planner and self.is_listed()

    @property
    def is_idle(self) -> bool:
        """Whether all that the engine has heard of is dealt with, timers aside."""
        queues = [self.reporter.queue, *(lane.queue for lane in self.lanes.values())]
        return self.is_planned and all(queue.is_idle for queue in queues)

    async def follow_placement(self, informer: Informer[Any]) -> None:
        """Run an informer that decides which members an object selects."""
        informer.prompt = True
        self._placers.add(informer)
        try:
            await informer.run()
        finally:
            self._placers.remove(informer)

    @property
    def sees_placement(self) -> bool:
        """If not, a member may have been selected before an edit, and not be in its plan."""
        return all(m.following or isinstance(m.error, NotFound) for m in self._placers)

    def inside(self, namespace: str) -> Iterable[Ref]:
        return self._by_namespace.get(namespace, ())

    def claimants(self, ref: Ref) -> set[Ref]:
        """This replica's objects that want that copy on some member, or may hold it."""
        found = self._claims.bundles_for(ref)
        if ref in self.owners:
            found.add(ref)
        return found

    def bundles_inside(self, namespace: str) -> Iterable[Ref]:
        """This replica's bundles that have copies in that namespace, wherever they are."""
        return self._claims.bundles_inside(namespace)

    def view(self, since: float) -> HostView:
        """Live reads of the host, none of them begun before that monotonic time."""

        def cached(ref: Ref) -> Federated | None:
            return self.owners[ref].obj if ref in self.owners else None

        return HostView(
            self.host.fresh,
            self.plane,
            cached=cached,
            system_bundles=self._system_bundles,
            since=since,
        )

    def add_source(self, kind: str, source: Source, target: Target | None) -> None:
        self.sources[kind] = source
        if target:
            self.targets[kind] = target
            self._targets_changed()

    def remove_source(self, kind: str) -> None:
        """Stop work on a kind. Its copies and its finalizers stay as they are."""
        del self.sources[kind]
        self.targets.pop(kind, None)
        for ref in [ref for ref in self.owners if ref.kind == kind]:
            self.forget(ref)
        self._targets_changed()

    def _targets_changed(self) -> None:
        for lane in self.lanes.values():
            lane.targets_changed()

    def set_member(self, member: Member, joined: float) -> Lane:
        """Add a member or take in its new labels. The caller runs the lane."""
        if member.name not in self.lanes:
            lane = self.lanes[member.name] = Lane(self, member, joined)
            self.host.metrics.member_queue.labels(member.name).set_function(lane.queue.__len__)
        if self.members.get(member.name) != member:
            self.members[member.name] = self.lanes[member.name].member = member
            self._invalidate_all(self.owners)
        return self.lanes[member.name]

    def remove_member(self, name: str) -> None:
        del self.members[name], self.lanes[name]
        self.host.metrics.forget(name)
        for owner in self.owners.values():
            owner.outcomes.pop(name, None)
            owner.memories.pop(name, None)
        self._invalidate_all(self.owners)

    def update(self, source: Source, ref: Ref, obj: Federated) -> None:
        """Take in a host object's latest state."""
        owner = self.owners.get(ref)
        if owner is None or owner.obj.metadata.uid != obj.metadata.uid:
            self._untrack(owner)
            owner = self.owners[ref] = Owner(source, ref, obj)
            self._by_namespace[ref.namespace].add(ref)
            self.use(ref.kind)
            owner.doubt_unconfirmed(self._earlier_writes_end)
            edited = owner.unobserved
        else:
            edited = owner.obj.metadata.generation != obj.metadata.generation
        before, owner.obj = owner.obj, obj
        if edited:
            owner.edited_at, owner.milestones = time.monotonic(), {"Propagation", "Ready"}
        unplanned = (obj.holders - before.holders) & self.members.keys() - owner.plan.orders.keys()
        if edited or owner.stale or unplanned or _steering(before) != _steering(obj):
            self.invalidate(owner)
        else:
            self.reporter.nudge(owner)
        for listener in self.listeners:
            listener(ref)

    def use(self, kind: str) -> None:
        """Watch it on every member, since also one that is not selected may hold a copy."""
        if kind not in self.used_kinds:
            self.used_kinds.add(kind)
            for lane in self.lanes.values():
                if kind in lane.copies:
                    lane.copies[kind].informer.wake()

    def forget(self, ref: Ref) -> None:
        if (owner := self.owners.pop(ref, None)) is None:
            return
        self._untrack(owner)
        self._by_namespace[ref.namespace].remove(ref)
        if not self._by_namespace[ref.namespace]:
            del self._by_namespace[ref.namespace]
        for lane in self.lanes.values():
            if lane.held_for(ref):
                lane.queue.add(ref, urgent=False)
        for listener in self.listeners:
            listener(ref)

    def _untrack(self, owner: Owner | None) -> None:
        if owner:
            self._claims.record(owner.ref, ())
            for member in owner.plan.orders:
                self.brake.track(owner.ref, member, None)

    def abandon(self, owner: Owner) -> None:
        owner.abandoned = True
        self.invalidate(owner)

    def invalidate(self, owner: Owner) -> None:
        owner.stale = True
        self._planner.add(owner.ref, urgent=owner.unobserved)

    def invalidate_namespace(self, namespace: str) -> None:
        self._invalidate_all(self.inside(namespace))

    def invalidate_kind(self, kind: str) -> None:
        self._invalidate_all(ref for ref in self.owners if ref.kind == kind)

    def _invalidate_all(self, refs: Iterable[Ref]) -> None:
        for ref in refs:
            self.invalidate(self.owners[ref])

    def current(self, ref: Ref) -> Owner | None:
        """The owner of that name, with a plan that reflects all that is known now."""
        owner = self.owners.get(ref)
        if owner and owner.stale:
            self._plan(owner)
        return owner

    async def _plan_later(self, ref: Ref) -> None:
        began = time.thread_time()
        self.current(ref)
        # A plan holds the event loop, so a tenant's costly ones leave as much time to the rest.
        if (took := time.thread_time() - began) > _COSTLY_SECONDS:
            await asyncio.sleep(took)

    def _plan(self, owner: Owner) -> None:
        obj, before = owner.obj, owner.plan
        holders = obj.holders.union(n for n, lane in self.lanes.items() if lane.held_for(owner.ref))
        if owner.abandoned:
            owner.plan = Plan(obj.metadata.generation, deleting=True)
        else:
            owner.plan = owner.source.plan(obj, holders)
        owner.stale = False
        if owner.plan.inventory is not None:
            self._claims.record(owner.ref, owner.plan.inventory.keys() | inventory_of(obj).keys())
        orders = owner.plan.orders
        for member in before.orders.keys() - orders.keys():
            self.brake.track(owner.ref, member, None)
        for member in owner.outcomes.keys() - orders.keys():
            del owner.outcomes[member]
        for member in owner.memories.keys() - orders.keys():
            del owner.memories[member]
        for member, order in orders.items():
            self.brake.track(owner.ref, member, None if owner.is_gone_from(member) else order.cause)
            if order == before.orders.get(member):
                continue
            if owner.last_entry(member) is None:  # "Gone" must be earned again under each order.
                owner.outcomes.pop(member, None)
            owner.waiting_since = time.monotonic()
            lane = self.lanes[member]
            if order.writes and not lane.trouble and not owner.is_recorded(member, None):
                owner.blocked.add(member)  # A visit would only find that out.
            else:
                lane.queue.add(owner.ref, urgent=owner.unobserved)
        self.reporter.nudge(owner)

    def settle(self, owner: Owner, member: str, order: Order, entry: MemberStatus | None) -> None:
        """Take in an outcome. One for an order that has since changed is kept but not reported."""
        if entry and order.selected:
            entry = replace(entry, placed_by=order.placed_by)
            if order.admitted and not entry.ready:
                owner.lapsed.add(member)
        outcome = Outcome.of(order, entry)
        if member in owner.plan.orders and outcome != owner.outcomes.get(member):
            owner.outcomes[member] = outcome
            if self.owners.get(owner.ref) is owner and owner.is_gone_from(member):
                self.brake.track(owner.ref, member, None)
            self.reporter.gather(owner)

    def forgive(self, ref: Ref, member: str) -> None:
        """Let an owner's failed writes to a member be tried again at once."""
        if (owner := self.owners.get(ref)) and (memory := owner.memories.get(member)):
            memory.setbacks.clear()

    def _expose_metrics(self) -> None:
        def waits() -> list[float]:
            now = time.monotonic()
            return [now - owner.edited_at for owner in self.owners.values() if owner.unobserved]

        def stalled() -> int:
            statuses = (owner.obj.status for owner in self.owners.values())
            return sum(bool(find_condition(status.conditions, "Stalled")) for status in statuses)

        metrics = self.host.metrics
        metrics.objects.set_function(self.owners.__len__)
        metrics.unobserved.set_function(lambda: len(waits()))
        metrics.oldest_unobserved.set_function(lambda: max(waits(), default=0))
        metrics.stalled.set_function(stalled)
        metrics.host_queue.set_function(self.reporter.queue.__len__)


def _steering(obj: Federated) -> object:
    """What can change a plan without changing the generation."""
    annotations = obj.metadata.annotations
    steering = {key: annotations[key] for key in annotations.keys() - {HOLDERS, INVENTORY}}
    rollout = obj.status.rollout
    return steering, assigned(rollout), rollout and (rollout.revision, rollout.phase)
