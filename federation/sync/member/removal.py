"""Make one member lose one copy: hand it over, take our label off it, or delete it."""

import time
from functools import partial
from typing import TYPE_CHECKING

from federation.api.kinds import Ref, described
from federation.api.meta import epoch, timestamp
from federation.api.reasons import Code
from federation.kube.errors import Conflict, KubeError
from federation.policy.observed import Live
from federation.policy.orders import Trouble
from federation.policy.removals import (
    Claim,
    Fate,
    is_reserved,
    next_removal,
)
from federation.policy.waves import DATA, FOUNDATIONS, holds
from federation.sync.member.attempt import CONFLICT_LIMIT, Attempt, NotYet

if TYPE_CHECKING:
    from federation.sync.member.prune import Prune

_OTHER_SHARDS_SECONDS = 60
_DRY_RUN_PATIENCE = 3


class Removal(Attempt):
    def __init__(self, prune: "Prune", ref: Ref) -> None:
        super().__init__(prune.lane, prune.owner, prune.order, ref)
        self._prune = prune

    @property
    def may_have_heir(self) -> bool:
        """Whether it is worth asking the host, though the copy is not to be removed yet."""
        live, actual = self.copies.cached(self.ref), self.copies.actual(self.ref)
        if live is None or not live.managed or self.rival_of(live) or self.order.hold:
            return False
        if self.lane.host.share.count > 1:
            # A claim in another shard sends us no event. What the brake holds is too much to poll.
            if not self.order.cause:
                self.again_in(_OTHER_SHARDS_SECONDS)
            return True
        return bool(self.lane.engine.claimants(actual) - {self.owner.ref})

    async def run(self, blocked: Trouble | None) -> Trouble | None:
        """None once it is gone, or if it is to stay. While `blocked`, it is only handed over."""
        live, memory = self.copies.cached(self.ref), self.memory
        if live is None and self._is_kept_unseen():
            return None
        if blind := self.blindness():
            return None if blind.code == Code.KIND_NOT_SERVED else may_remain(blind)
        if live is None and self.ref in memory.gone:
            return None
        if live and (trouble := self.standing_setback(self.order)):
            return trouble
        try:
            fate = await self._clear_away(live, blocked)
        except KubeError as error:
            return self.fail(self.order, error)
        if fate is not Fate.GONE:
            memory.gone.discard(self.ref)
            return fate if isinstance(fate, Trouble) else None
        if (doubt := memory.doubt_until - time.monotonic()) > 0:
            self.again_in(doubt)
            return Trouble(Code.WAITING_FOR_REMOVAL, "a create that got no reply may still land")
        memory.forget(self.ref)
        return None

    def _is_kept_unseen(self) -> bool:
        """Whether it would stay if it were there, so that no read need prove it gone."""
        order = self.order
        is_data = order.keeps_data and self.ref.kind in DATA
        return order.selected and (is_data or order.awaits(self.ref, None))

    async def _clear_away(self, live: Live | None, blocked: Trouble | None) -> Fate | Trouble:
        order, ref, actual = self.order, self.ref, self.copies.actual(self.ref)
        for _ in range(CONFLICT_LIMIT):
            self.doing = Code.RETRIEVAL_FAILED
            # Only a live read proves a copy gone: the cache may not have heard of it yet.
            live = live or await self.copies.read(ref)
            if live and (live.keep or ref in order.kept):
                self.memory.kept.add(ref)
            if live and self.rival_of(live) and actual in self.lane.handovers:
                self.again_in(0.1)  # It may be on its way to this owner, which must not go first.
                raise NotYet
            fate, heir = await self._decide(live, blocked)
            if live and live.deleting and ref.kind in FOUNDATIONS and not order.hold:
                await self._unblock_contents(live)
            if live is None or isinstance(fate, Trouble) or fate in (Fate.GONE, Fate.STAY):
                return fate
            try:
                await self._carry_out(fate, live, heir)
            except Conflict:
                if "preconditions" in (order.delete_options or {}) and fate is Fate.DELETE:
                    raise
            live = None
        raise KubeError("the copy changed under every attempt to remove it")

    async def _decide(
        self, live: Live | None, blocked: Trouble | None
    ) -> tuple[Fate | Trouble, Claim | None]:
        """Caches may say that nothing is to be done. Anything else needs the host's own word."""
        ref, order = self.ref, self.order
        decide = partial(
            next_removal,
            ref,
            live,
            order,
            rival=self.rival_of(live),
            inherited=ref in self.memory.inherited,
        )
        fate = decide()
        if live is None or fate is Fate.GONE or order.hold or self.rival_of(live):
            return fate, None
        if fate is Fate.STAY and ref in order.pending:
            if ref not in self.memory.written:
                self.memory.inherited.add(ref)
            return fate, None
        protected = is_reserved(ref, self.lane.host.system_namespace)
        protected = protected or await self.is_hosts_namespace(live)
        decide = partial(decide, protected=protected)
        if (fate := decide()) in (Fate.RELEASE, Fate.DELETE):
            decide = partial(decide, wait=blocked or self._wait(live))
            fate = decide()
        is_due = fate in (Fate.RELEASE, Fate.DELETE, Fate.UNBLOCK)
        if not is_due and (live.deleting or not self.may_have_heir):
            return fate, None
        heir = await self._heir(live, firm=fate is Fate.STAY)
        sheltering = fate is Fate.DELETE and not heir and await self._is_sheltering(live)
        if not heir and self._prune.needs_second_look():
            return await self._decide(live, blocked)
        return decide(heir=heir, sheltering=sheltering), heir

    async def _heir(self, live: Live, *, firm: bool) -> Claim | None:
        view, member = await self._prune.confirmed()
        setback = self.memory.setbacks.get(self.ref)

        async def can_apply(live: Live, claim: Claim) -> bool:
            try:
                return await self._prune.heir_check.can_apply(live, claim)
            except Conflict:
                raise
            except KubeError:  # An heir's template can cause any error, and must not cause a wait.
                if setback and setback.failures >= _DRY_RUN_PATIENCE:
                    return False
                raise

        return await view.heir(self.copies.actual(self.ref), live, member, can_apply, firm=firm)

    async def _is_sheltering(self, live: Live) -> bool:
        if self.ref.kind not in FOUNDATIONS:
            return False
        staying = (*self.memory.kept, *self.order.wanted)
        if any(holds(self.ref, live.defines, inside) for inside in staying):
            return True
        view, member = await self._prune.confirmed()
        return await view.wants_inside(self.ref, live, member)

    async def _carry_out(self, fate: Fate, live: Live, heir: Claim | None) -> None:
        self.clear_to_write()
        is_deletion = fate in (Fate.DELETE, Fate.UNBLOCK)
        self.doing = Code.DELETION_FAILED if is_deletion else Code.LABEL_REMOVAL_FAILED
        if fate is Fate.DELETE:
            await self.copies.delete(self.ref, live, self.order.delete_options)
            self.log("deleted")
        elif fate is Fate.UNBLOCK:
            await self.copies.unblock(self.ref, live)
        elif fate is Fate.RELEASE:
            await self.copies.release(self.ref, live)
            self.log("released")
        elif heir:
            await self._hand_over(live, heir)

    async def _hand_over(self, live: Live, heir: Claim) -> None:
        actual = self.copies.actual(self.ref)
        self.lane.handovers.add(actual)
        try:
            view, _ = await self._prune.confirmed()
            if not await view.still_stands(heir):  # An heir that has gone would leave a stray.
                return self._prune.distrust_view()
            self.clear_to_write()
            await self.copies.hand_over(self.ref, live, heir.owner)
            return self.log("handed over", heir=described(heir.owner))
        finally:
            self.lane.handovers.discard(actual)

    async def _unblock_contents(self, live: Live) -> None:
        """Their owners may be paused, or want them still, and cannot hold this open."""
        for copies in list(self.lane.copies.values()):
            for ref in [r for r in copies.with_finalizers if holds(self.ref, live.defines, r)]:
                self.again_in(1)
                if (inside := copies.cached(ref)) and inside.deleting:
                    self.clear_to_write()
                    await copies.unblock(ref, inside)

    def _wait(self, live: Live) -> Trouble | None:
        return self._newcomers_grace(live) or self._brake() or self._prune.claim_window(self.ref)

    def _brake(self) -> Trouble | None:
        engine = self.lane.engine
        if self.order.cause and not engine.is_planned:  # The count would be too low.
            self.again_in(0.25)
            raise NotYet
        return engine.brake.holds(self.order.cause) if self.order.cause else None

    def _newcomers_grace(self, live: Live) -> Trouble | None:
        """A member that was just joined again, or restored, may not have its labels yet."""
        joined, last = self.lane.joined, self.owner.last_entry(self.member)
        until = joined + self.lane.grace
        if (last and last.digest) or self.order.selected or self.owner.plan.deleting:
            return None
        if until <= time.time() or not live.created or epoch(live.created) >= joined:
            return None
        self.again_in(until - time.time())
        message = f"the member joined with this copy, which is spared until {timestamp(until)}"
        return Trouble(Code.WAITING_FOR_REMOVAL, message)


def may_remain(trouble: Trouble) -> Trouble:
    return Trouble(Code.WAITING_FOR_REMOVAL, f"a copy may remain: {trouble.message}")
