"""Every write to a host object: its finalizer, its record of holders and its status."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import structlog

from federation.api.federated import FederatedStatus
from federation.api.kinds import Ref, tenant_of
from federation.api.meta import Json, epoch, find_condition, timestamp
from federation.api.names import SYNC_FINALIZER
from federation.api.reasons import Code
from federation.api.rollout import RolloutStatus
from federation.kube.errors import ApiError, Conflict, KubeError, NotFound
from federation.kube.queue import WorkQueue
from federation.kube.tasks import loops
from federation.policy.orders import Plan, Trouble
from federation.policy.status import Outcome, differs_only_in_words, report, troubled
from federation.sync.host_object import Owner
from federation.sync.report.announcements import announce
from federation.sync.report.record import record_change
from federation.sync.report.rollout import next_state

if TYPE_CHECKING:
    from federation.sync.engine import Engine

_SLOW_SECONDS = 1
_PROGRESS_SECONDS = 0.1
_SECONDS_PER_MEMBER = 0.004
_REFUSED_SECONDS = 10

log = structlog.get_logger()


class Reporter:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self._host = engine, engine.host
        limit = 2 * self._host.settings.concurrency
        self.queue = WorkQueue("host", self._work, limit, tenant_of, spare=limit)
        self._pacer = WorkQueue("progress", self._admit_progress, 1, tenant_of)
        self._parking = WorkQueue("parked", self._unpark, 1)
        self._admitted: set[Ref] = set()

    async def run(self) -> NoReturn:
        async with loops(self._pacer.run(), self._parking.run()):
            await self.queue.run()

    def nudge(self, owner: Owner) -> None:
        """The object or its plan changed. Of a quick pass, only the record cannot wait."""
        if not self._is_in_quick_pass(owner) or record_change(owner, self._engine.lanes):
            self.queue.add(owner.ref, urgent=owner.unobserved)

    def gather(self, owner: Owner) -> None:
        """An outcome came. A report costs time for each member, so not each may cause one."""
        if not owner.awaits_outcomes():
            self.queue.add(owner.ref, urgent=owner.unobserved)
        elif not self._is_in_quick_pass(owner):
            self.queue.add_after(owner.ref, _SECONDS_PER_MEMBER * len(owner.plan.orders))

    def _is_in_quick_pass(self, owner: Owner) -> bool:
        """While a quick pass may still end, its one status write waits for that."""
        left = owner.waiting_since + _SLOW_SECONDS - time.monotonic()
        if left <= 0 or not owner.awaits_outcomes():
            return False
        self.queue.add_after(owner.ref, left)
        return True

    async def _admit_progress(self, ref: Ref) -> None:
        """Progress is slow news: it goes behind all final writes, and at a gentle pace."""
        while self.queue:
            await asyncio.sleep(_PROGRESS_SECONDS)
        owner = self._engine.owners.get(ref)
        if owner and owner.awaits_outcomes():
            self._admitted.add(ref)
            self.queue.add(ref, urgent=False)
            await asyncio.sleep(
                max(_PROGRESS_SECONDS, _SECONDS_PER_MEMBER * len(owner.plan.orders))
            )

    async def _unpark(self, ref: Ref) -> None:
        while not self._engine.sees_placement:
            await asyncio.sleep(_PROGRESS_SECONDS)
        self.queue.add(ref)

    async def _work(self, ref: Ref) -> None:
        admitted = ref in self._admitted
        self._admitted.discard(ref)
        if (owner := self._engine.current(ref)) is None:
            return
        try:
            if not await self._record(owner):
                await self._report(owner, may_show_progress=admitted)
        except Conflict:
            if found := await self._host.client.find(owner.path):
                owner.source.learn(found)
                self.queue.add(ref)
        except NotFound:
            return  # The watch is about to say so.
        except ApiError as error:  # Its own words would be logged, and can quote a Secret.
            raise KubeError(f"the host refused a write: {error.reason}") from None

    async def _record(self, owner: Owner) -> bool:
        """Write the finalizer and the holders if they must change. Returns whether it did."""
        meta = owner.obj.metadata
        others = [name for name in meta.finalizers if name != SYNC_FINALIZER]
        if owner.plan.deleting and SYNC_FINALIZER in meta.finalizers and _is_let_go(owner):
            await self._patch_metadata(owner, {"finalizers": others})
            left = ",".join(sorted(owner.obj.holders - owner.plan.orders.keys()))
            log.info("let go", **owner.log_fields, **({"left_behind": left} if left else {}))
            return True
        wanted = record_change(owner, self._engine.lanes)
        if wanted is not None:
            annotations, owner.unrecording = wanted
            finalizers = list(dict.fromkeys([*meta.finalizers, SYNC_FINALIZER]))
            try:
                await self._patch_metadata(
                    owner, {"finalizers": finalizers, "annotations": annotations}
                )
            except (Conflict, NotFound):
                raise
            except ApiError as error:
                await self._report_unrecorded(owner, error)
                raise
            owner.unrecording = frozenset()
        blocked, owner.blocked = owner.blocked, set()
        for member in blocked & self._engine.lanes.keys():
            self._engine.lanes[member].queue.add(owner.ref, urgent=owner.unobserved)
        if wanted is not None:
            self.nudge(owner)
        return wanted is not None

    async def _patch_metadata(self, owner: Owner, change: Json) -> None:
        guard = {"resourceVersion": owner.obj.metadata.resource_version}
        reply = await self._host.client.patch(owner.path, {"metadata": guard | change})
        owner.source.learn(reply)

    async def _report_unrecorded(self, owner: Owner, error: ApiError) -> None:
        # The reason alone, since the message could quote a FederatedSecret.
        words = f"the host refused the finalizer that must precede any write: {error.reason}"
        for member in owner.blocked & owner.plan.orders.keys():
            entry = troubled(
                member, owner.last_entry(member), Trouble(Code.RECORDING_FAILED, words)
            )
            owner.outcomes[member] = Outcome.of(owner.plan.orders[member], entry)
        await self._report(owner, may_show_progress=False)

    async def _report(self, owner: Owner, *, may_show_progress: bool) -> None:
        problem = await self._store_revision(owner)
        if self._engine.current(owner.ref) is not owner or self._is_in_quick_pass(owner):
            return
        obj, plan = owner.obj, owner.plan
        if plan.deleting and SYNC_FINALIZER not in obj.metadata.finalizers and _is_let_go(owner):
            return
        if problem:
            plan = replace(plan, problem=problem)
        lapsed, rollout = set(owner.lapsed), self._rollout(owner, plan)
        status, final = report(plan, owner.outcomes, obj.status, timestamp(time.time()), rollout)
        if status == obj.status:
            owner.lapsed.clear()
            return
        if final and owner.unobserved and not self._engine.sees_placement:
            self._parking.add(owner.ref)
            return
        if rollout == obj.status.rollout and self._can_wait(
            owner, status, final, may_show_progress
        ):
            return
        owner.lapsed.clear()
        try:
            reply = await self._host.client.set_status(
                owner.path, obj.metadata.resource_version, status
            )
        except KubeError:
            owner.lapsed |= lapsed
            raise
        owner.reported_at = time.monotonic()
        announce(self._host, owner, plan, obj.status, status)
        if rollout and obj.status.rollout and rollout.handled != obj.status.rollout.handled:
            for member in plan.orders.keys() & self._engine.lanes.keys():
                self._engine.forgive(owner.ref, member)
                self._engine.lanes[member].queue.add(owner.ref)
        owner.source.learn(reply)

    async def _store_revision(self, owner: Owner) -> Trouble | None:
        """No status may name a revision that is not stored."""
        stored = None
        while (
            self._engine.current(owner.ref)
            and (staging := owner.plan.staging)
            and staging.digest != stored
        ):
            try:
                await self._engine.revisions.store(owner.ref, staging)
            except ApiError as error:
                self.queue.add_after(owner.ref, _REFUSED_SECONDS)
                return Trouble(
                    Code.RECORDING_FAILED, f"the host refused the revision: {error.reason}"
                )
            stored = staging.digest
        return None

    def _rollout(self, owner: Owner, plan: Plan) -> RolloutStatus | None:
        if plan.problem or plan.deleting:
            return owner.obj.status.rollout
        state = next_state(owner, plan.staging) if plan.staging else None
        if state and state.until:
            # Asked again every minute, since the wall clock can step.
            self.queue.add_after(owner.ref, min(max(epoch(state.until) - time.time(), 0.05), 60))
        return state

    def _can_wait(self, owner: Owner, status: FederatedStatus, final: bool, admitted: bool) -> bool:
        """Whether this is progress whose turn has not come. If so, its turn is arranged."""
        stored, now = owner.obj.status, time.monotonic()
        if final and not differs_only_in_words(status, stored):
            return False
        if not final and not owner.unobserved and not find_condition(stored.conditions, "Ready"):
            return True  # KubeFed's last word stands until ours is complete.
        if (left := (owner.reported_at if final else owner.progress_at) + _SLOW_SECONDS - now) > 0:
            self.queue.add_after(owner.ref, left)
            return True
        if not final and not admitted:
            self._pacer.add(owner.ref)
            return True
        if not final:
            owner.progress_at = now
        return False


def _is_let_go(owner: Owner) -> bool:
    """A copy that is to stay need not be reached: found later as a stray, it is released then."""
    return all(
        owner.answer(member) if order.release else owner.is_gone_from(member)
        for member, order in owner.plan.orders.items()
    )
