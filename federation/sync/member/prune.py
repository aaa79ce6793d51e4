"""Take from one member, in order, the copies that an order no longer applies."""

import time
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from federation.api import kinds
from federation.api.kinds import Ref
from federation.api.reasons import Code
from federation.policy import waves
from federation.policy.observed import allocations
from federation.policy.orders import Order, Trouble
from federation.policy.placement import Member
from federation.sync.host_object import Owner
from federation.sync.host_view import HostView
from federation.sync.member.attempt import NotYet
from federation.sync.member.heirs import HeirCheck
from federation.sync.member.removal import Removal

if TYPE_CHECKING:
    from federation.sync.member.lane import Lane

# The two edits of one `kubectl apply` arrive in either order.
CLAIM_SECONDS = 5.0
_VIEW_SECONDS = 1
_AWAITS_CLAIM = Trouble(Code.WAITING_FOR_REMOVAL, "another object has a few seconds to claim it")
_AWAITS_REST = Trouble(Code.WAITING_FOR_REMOVAL, "it waits for the rest of the change")


class Prune:
    def __init__(self, lane: "Lane", owner: Owner, order: Order) -> None:
        self.lane, self.owner, self.order = lane, owner, order
        self._member = lane.member.name
        self._memory = owner.memory_of(self._member)
        self._confirmed: tuple[HostView, Member] | None = None
        self._confirmed_at = 0.0
        self._has_distrusted = False

    @cached_property
    def heir_check(self) -> HeirCheck:
        if self.lane.client is None:
            raise NotYet
        return HeirCheck(self.lane.client)

    async def run(self, applied: set[Ref], troubles: dict[Ref, Trouble]) -> None:
        """Spare the `applied` copies, and add what stands in the way to the order's `troubles`."""
        order, removals = self.order, self._removals(applied)
        needed = self._needed_allocations(troubles)
        for refs in waves.removal_rounds({ref: order.unwanted.get(ref, 0) for ref in removals}):
            # What is being replaced stays until its replacement is there.
            is_blocked = bool(troubles) and not order.release
            for ref in refs:
                removal, live = removals[ref], removals[ref].copies.cached(ref)
                is_ours = bool(live and live.managed and not removal.rival_of(live))
                is_in_the_way = is_ours and bool(live and needed.intersection(live.allocated))
                waits = is_blocked and ref.kind not in waves.GRANTS and not is_in_the_way
                if waits and not removal.may_have_heir:
                    continue
                trouble = await removal.run(_AWAITS_REST if waits else None)
                if trouble and trouble is not _AWAITS_REST:
                    troubles[ref] = trouble
                elif is_in_the_way and ref in self._memory.gone:
                    self.lane.engine.forgive(self.owner.ref, self._member)
                    self.lane.queue.add(self.owner.ref)
        if order.release and _AWAITS_CLAIM in troubles.values():
            raise NotYet  # Any outcome would let an orphaning owner go.

    def claim_window(self, ref: Ref) -> Trouble | None:
        """A bundle waits a little before it removes anything but access."""
        if self.owner.ref.kind != kinds.BUNDLE.group_kind or ref.kind in waves.GRANTS:
            return None
        if (left := self._memory.unwanted_since[ref] + CLAIM_SECONDS - time.monotonic()) <= 0:
            return None
        self.lane.queue.add_after(self.owner.ref, left)
        return _AWAITS_CLAIM

    async def confirmed(self) -> tuple[HostView, Member]:
        """A recent view of the host, and the member in it, that give this very order."""
        if self._confirmed is None or time.monotonic() > self._confirmed_at + _VIEW_SECONDS:
            began = time.monotonic()
            self._confirmed, self._confirmed_at = await self._confirm(), began
        return self._confirmed

    def distrust_view(self) -> None:
        self._confirmed, self._has_distrusted = None, True

    def needs_second_look(self) -> bool:
        """Drops a torn view, but only once, or an object that keeps changing would hold this up."""
        if self._has_distrusted or not (self._confirmed and self._confirmed[0].is_torn):
            return False
        self.distrust_view()
        return True

    async def _confirm(self) -> tuple[HostView, Member]:
        owner, engine = self.owner, self.lane.engine
        since = time.monotonic()  # A bundle's claim window may have just ended.
        if owner.ref.kind != kinds.BUNDLE.group_kind and not self._has_distrusted:
            since = max(owner.waiting_since, since - _VIEW_SECONDS)
        view = engine.view(since)
        member = await owner.source.live_member(self._member)
        if owner.plan.deleting and await self.lane.host.is_uninstalling(owner.source.kind):
            engine.abandon(owner)
            raise NotYet
        if member and (owner.plan.deleting or await self._is_still_ordered(view, member)):
            return view, member
        engine.invalidate(owner)
        self.lane.queue.add_after(owner.ref, 0.5)
        raise NotYet

    async def _is_still_ordered(self, view: HostView, member: Member) -> bool:
        found = await view.find(self.owner.ref)
        if found is None or found.metadata.uid != self.owner.obj.metadata.uid:
            return False
        again = await view.order(self.owner.ref, member)
        # The inventory moves without a new plan, and does not decide what is wanted.
        return again is not None and replace(again, unwanted=self.order.unwanted) == self.order

    def _removals(self, applied: set[Ref]) -> dict[Ref, Removal]:
        order, memory, taken = self.order, self._memory, set(applied)
        removals: dict[Ref, Removal] = {}
        held = self.lane.held_for(self.owner.ref)  # An erased inventory does not know them.
        for ref in dict.fromkeys((*order.pending, *order.unwanted, *held)):
            if ref not in taken:
                removal = Removal(self, ref)
                if (actual := removal.copies.actual(ref)) not in taken:
                    removals[ref] = removal
                    taken.add(actual)
                elif ref in order.unwanted:  # The same object under another name.
                    memory.gone.add(ref)
        now = time.monotonic()
        leaving = [ref for ref in removals if not order.awaits(ref, None)]
        memory.unwanted_since = {ref: memory.unwanted_since.get(ref, now) for ref in leaving}
        return removals

    def _needed_allocations(self, troubles: dict[Ref, Trouble]) -> set[str]:
        """Node ports and addresses that a refused Service asks for, and an old one may hold."""
        return {
            value
            for copy in self.order.copies
            if copy.ref.kind == kinds.SERVICE.group_kind
            and copy.ref in troubles
            and "already allocated" in troubles[copy.ref].message
            for value in allocations(copy.body.get("spec"))
        }
