"""What putting a copy and removing one share: the guards before a write, and retries after."""

import logging
import time
from typing import TYPE_CHECKING

import structlog

from federation.api import kinds
from federation.api.kinds import Ref
from federation.api.meta import Json, clip
from federation.api.reasons import TIMED_OUT, Code
from federation.kube.errors import ApiError, KubeError, NotFound, TimedOut
from federation.kube.queue import backoff
from federation.policy.observed import Live
from federation.policy.orders import Order, Trouble
from federation.sync.host_object import Owner, Setback
from federation.sync.member.copies import KindAbsent
from federation.sync.member.writer import refusal_of

if TYPE_CHECKING:
    from federation.sync.member.lane import Lane

CONFLICT_LIMIT = 8
_FINAL_RETRY_SECONDS = 300
_NAMESPACE_PATIENCE = 3
_ALLOCATION_PATIENCE = 7

log = structlog.get_logger()


class NotYet(Exception):
    """There is no outcome now. Whatever was missing queues the owner again."""


class Attempt:
    """Work on one copy, for one order."""

    def __init__(self, lane: "Lane", owner: Owner, order: Order, ref: Ref) -> None:
        if (copies := lane.copies_of(ref.kind)) is None:
            raise NotYet
        self.lane, self.owner, self.order, self.ref, self.copies = lane, owner, order, ref, copies
        self.member = lane.member.name
        self.memory = owner.memory_of(self.member)
        self.doing = Code.RETRIEVAL_FAILED

    def blindness(self) -> Trouble | None:
        """Why the cache cannot be decided on."""
        informer = self.copies.informer
        if informer.synced:
            return None
        if informer.error is None:
            raise NotYet
        if not isinstance(informer.error, KindAbsent):
            message = f"cannot watch {self.ref.kind}: {informer.error}"
            return Trouble(Code.CACHED_RETRIEVAL_FAILED, message)
        if (left := self.copies.expected_until - time.monotonic()) > 0:
            self.again_in(left)
            raise NotYet
        return Trouble(Code.KIND_NOT_SERVED, str(informer.error))

    def rival_of(self, live: Live | None) -> Ref | None:
        """The other host object that a labelled copy belongs to."""
        claimant = live.claimant(self.copies.actual(self.ref)) if live and live.managed else None
        return None if claimant == self.owner.ref else claimant

    async def is_hosts_namespace(self, live: Live | None) -> bool:
        if live is None or self.ref.kind != kinds.NAMESPACE.group_kind:
            return False
        return await self.lane.host.owns_namespace(self.ref.name, live.uid)

    def clear_to_write(self, *, creating: bool = False) -> None:
        owner, engine = self.owner, self.lane.engine
        order = owner.plan.orders.get(self.member) if engine.current(owner.ref) is owner else None
        if order is not self.order and order != self.order:
            raise NotYet
        if not owner.plan.deleting and not owner.is_recorded(
            self.member, self.ref if creating else None
        ):
            owner.blocked.add(self.member)
            engine.reporter.queue.add(owner.ref, urgent=owner.unobserved)
            raise NotYet

    def standing_setback(self, circumstances: object) -> Trouble | None:
        setback = self.memory.setbacks.get(self.ref)
        if setback is None or setback.circumstances != (circumstances, self.lane.era):
            return None
        if (left := setback.until - time.monotonic()) <= 0:
            return None
        self.again_in(left)
        return setback.trouble

    def set_back(self, circumstances: object, trouble: Trouble) -> Setback:
        before, now = self.memory.setbacks.get(self.ref), (circumstances, self.lane.era)
        failures = before.failures + 1 if before and before.circumstances == now else 1
        delay = _FINAL_RETRY_SECONDS if trouble.stalled else backoff(failures)
        self.memory.setbacks[self.ref] = Setback(now, trouble, time.monotonic() + delay, failures)
        self.again_in(delay)
        return self.memory.setbacks[self.ref]

    def fail(self, circumstances: object, error: KubeError, sent: Json | None = None) -> Trouble:
        code = TIMED_OUT.get(self.doing, self.doing) if isinstance(error, TimedOut) else self.doing
        trouble = Trouble(code, str(error))
        if isinstance(error, ApiError):
            refusal = refusal_of(error)
            trouble = Trouble(code, refusal.about(self.ref, sent or {}), refusal.final)
        setback = self.set_back(circumstances, trouble)
        if "already allocated" in trouble.message and setback.failures >= _ALLOCATION_PATIENCE:
            # No Service that is on its way out holds it. The retries keep their pace.
            trouble = trouble._replace(stalled=True)
            self.memory.setbacks[self.ref] = setback._replace(trouble=trouble)
        if isinstance(error, NotFound) and error.details.kind == kinds.NAMESPACE.name:
            namespace = Ref(kinds.NAMESPACE.group_kind, "", self.ref.namespace)
            self.lane.wake_on_change(namespace, self.owner.ref)
            # It is most likely being created right now. A bundle would have done that first.
            if setback.failures < _NAMESPACE_PATIENCE and len(self.order.copies) == 1:
                self.memory.setbacks[self.ref] = setback._replace(until=0)
                raise NotYet
        self.log(code, logging.WARNING, error=clip(trouble.message))
        return trouble

    def again_in(self, delay: float) -> None:
        self.lane.queue.add_after(self.owner.ref, delay)

    def log(self, event: str, level: int = logging.INFO, **fields: str) -> None:
        about = self.owner.log_fields | {"generation": self.order.generation}
        log.log(level, str(event), **about, member=self.member, copy=str(self.ref), **fields)
