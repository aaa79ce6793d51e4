"""Carry out one order on one member, copy by copy, and sum up what came of it."""

import math
import time
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from msgspec.structs import replace

from federation.api.federated import MemberStatus, ObjectFailure
from federation.api.kinds import Ref
from federation.api.meta import clip
from federation.api.reasons import NOT_FAILURES, Code
from federation.kube.errors import KubeError
from federation.kube.tasks import gathered
from federation.policy import readiness, waves
from federation.policy.managed_fields import DRIFT_SHOWN
from federation.policy.observed import Live
from federation.policy.orders import Order, Trouble
from federation.policy.render import Copy, combined
from federation.policy.status import troubled
from federation.policy.steps import Written, drift_of
from federation.sync.host_object import Owner
from federation.sync.member.apply import Put
from federation.sync.member.attempt import NotYet
from federation.sync.member.prune import Prune
from federation.sync.member.removal import may_remain

if TYPE_CHECKING:
    from federation.sync.member.lane import Lane

_FAILURES_SHOWN = 5
_READS_AT_ONCE = 8


async def _confirm_many(puts: list[Put]) -> None:
    """Spare a large bundle a round trip per copy. The rest, and failures, wait for their turn."""
    with suppress(KubeError):
        for end in range(_READS_AT_ONCE, len(puts) + 1, _READS_AT_ONCE):
            await gathered(put.confirm() for put in puts[end - _READS_AT_ONCE : end])


class Visit:
    def __init__(self, lane: "Lane", owner: Owner, order: Order) -> None:
        self._lane, self._owner, self._order = lane, owner, order
        self._member = lane.member.name
        self._last = owner.last_entry(self._member)
        self._memory = owner.memory_of(self._member)
        self._lives: dict[Ref, Live] = {}
        self._troubles: dict[Ref, Trouble] = {}

    async def run(self) -> MemberStatus | None:
        """The member's entry, or None if it holds nothing and should hold nothing."""
        order = self._order
        if trouble := order.failure or self._lane.trouble:
            if self._owner.is_gone_from(self._member):
                return None
            return troubled(
                self._member, self._last, trouble if order.selected else may_remain(trouble)
            )
        self._await_caches()
        puts = {copy.ref: Put(self._lane, self._owner, order, copy) for copy in order.copies}
        self._recall(list(puts.values()))
        await _confirm_many([put for put in puts.values() if put.is_unconfirmed])
        await self._put(puts)
        applied = {put.copies.actual(ref) for ref, put in puts.items()}
        await Prune(self._lane, self._owner, order).run(applied, self._troubles)
        wanted = {copy.digest for copy in order.copies}
        self._memory.finished = {d: ok for d, ok in self._memory.finished.items() if d in wanted}
        if self._troubles:
            return self._behind()
        if not order.selected:
            return None
        entry, last = self._applied(), self._last
        if not order.lag:
            return entry
        unchanged = last and last.digest == entry.digest and last.applied_generation
        held = replace(entry, applied_generation=unchanged or order.lag.generation)
        return troubled(self._member, held, order.lag.trouble)

    def accounts_for(self, ref: Ref, live: Live | None) -> bool:
        """Whether a further visit would learn nothing from this state, as after its own write."""
        return live is not None and self._lives.get(ref) == live and not live.expiring

    def _await_caches(self) -> None:
        # A list, so that all the watches start at once.
        for copies in [self._lane.copies_of(kind) for kind in {r.kind for r in self._order.refs}]:
            if copies and copies.informer.synced:
                continue
            if not copies or not copies.informer.error:
                raise NotYet
            if self._owner.has_outcome(self._member) and not copies.overdue:
                raise NotYet  # An API server that restarts should not unsettle every status.

    def _recall(self, puts: list[Put]) -> None:
        """After a restart, trust the stored entry for as much as it proves."""
        last, memory = self._last, self._memory
        if memory.written or not last:
            return
        memory.finished |= last.finished
        found = [(put.copy, put.stand_in() or put.copies.cached(put.ref)) for put in puts]
        if last.digest != self._order.digest:  # It may still describe the part that got through.
            found = [(put.copy, put.stand_in() or put.own_copy()) for put in puts]
            found = [(copy, live) for copy, live in found if live]
            if last.digest != combined(copy.digest for copy, _ in found):
                return
        prints = [live.fingerprint if live else "" for _, live in found]
        unchanged = combined(prints) == last.fingerprint
        for (copy, _), fingerprint in zip(found, prints, strict=True):
            memory.written[copy.ref] = Written(
                copy.digest,
                fingerprint if unchanged else "",
                last.applied_generation or 0,
                copy=copy,
            )

    async def _put(self, puts: dict[Ref, Put]) -> None:
        unready: list[Copy] = []
        for copy in waves.in_apply_order(self._order.copies):
            put, state = puts[copy.ref], None
            # Waves order changes. What is already in place is repaired at any time.
            if not put.is_applied and (awaited := waves.awaited_by(copy, unready)):
                state = self._order.hold or self._waiting_for(awaited.ref)
            outcome = state or await put.run()
            if isinstance(outcome, Trouble):
                self._troubles[copy.ref] = outcome
            else:
                self._lives[copy.ref] = outcome
            if not state and (isinstance(outcome, Trouble) or not outcome.verdict.ready):
                unready.append(copy)

    def _waiting_for(self, ref: Ref) -> Trouble:
        live = self._lives.get(ref)
        verdict = live.verdict if live else readiness.waiting("it is not applied")
        stalled = verdict.stalls_at <= time.time()
        return Trouble(Code.WAITING_FOR_WAVE, f"waits for {ref}: {verdict.message}", stalled)

    def _named(self, ref: Ref, message: str) -> str:
        if ref == self._owner.ref or not message:
            return message
        copies = self._lane.copies.get(ref.kind)
        return f"{copies.actual(ref) if copies else ref}: {message}"

    def _drift(self) -> tuple[str, ...]:
        paths = (
            self._named(copy.ref, path)
            for copy in self._order.copies
            if (live := self._lives.get(copy.ref))
            for path in drift_of(copy, live)
        )
        return tuple(islice(paths, DRIFT_SHOWN))

    def _behind(self) -> MemberStatus:
        ranked = sorted(self._troubles.items(), key=lambda item: item[1].code in NOT_FAILURES)
        ref, first = ranked[0]
        summary = Trouble(
            first.code, self._named(ref, first.message), any(t.stalled for _, t in ranked)
        )
        failures = tuple(
            ObjectFailure(object=str(ref), status=trouble.code.value, message=clip(trouble.message))
            for ref, trouble in ranked[:_FAILURES_SHOWN]
            if trouble.code not in NOT_FAILURES and ref != self._owner.ref
        )
        entry = troubled(self._member, self._last, summary)
        if done := [copy for copy in self._order.copies if copy.ref in self._lives]:
            entry = replace(
                entry,
                digest=combined(copy.digest for copy in done),
                fingerprint=combined(self._lives[copy.ref].fingerprint for copy in done),
            )
        return replace(
            entry, failures=failures, drift=self._drift(), finished=dict(self._memory.finished)
        )

    def _applied(self) -> MemberStatus:
        lives = [self._lives[copy.ref] for copy in self._order.copies]
        ref, verdict = min(
            ((ref, live.verdict) for ref, live in self._lives.items()),
            key=lambda item: (item[1].ready, item[1].stalls_at),
            default=(self._owner.ref, readiness.READY),
        )
        if time.time() < verdict.stalls_at < math.inf:
            self._lane.queue.add_after(self._owner.ref, verdict.stalls_at - time.time())
        own = self._lives.get(self._owner.ref)
        return MemberStatus(
            name=self._member,
            applied_generation=self._order.generation,
            ready=verdict.ready,
            stalled=verdict.stalls_at <= time.time(),
            message=clip(self._named(ref, verdict.message)),
            drift=self._drift(),
            digest=self._order.digest,
            fingerprint=combined(live.fingerprint for live in lives),
            finished=dict(self._memory.finished),
            remote_status=own.remote_status if own else None,
        )
