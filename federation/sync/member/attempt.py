"""What applying a copy and removing one share: the state of the cache, backoff and logs."""

import logging
import time

import structlog

from federation.api import kinds
from federation.api.kinds import Ref
from federation.api.meta import Json, clip
from federation.api.reasons import TIMED_OUT, Code
from federation.kube.errors import ApiError, KubeError, NotFound, TimedOut
from federation.kube.queue import backoff
from federation.policy.observed import Live
from federation.policy.orders import Trouble
from federation.sync.member.awaited import Awaited, CacheSync, CopyChange, Delay
from federation.sync.member.context import Context
from federation.sync.member.copies import Copies
from federation.sync.member.writer import refusal_of
from federation.sync.memory import Backoff

CONFLICT_LIMIT = 8
_FINAL_RETRY_SECONDS = 300
_NAMESPACE_PATIENCE = 3
_ALLOCATION_PATIENCE = 7

log = structlog.get_logger()


class Attempt:
    """Work on one copy, for one order."""

    def __init__(self, context: Context, copies: Copies, ref: Ref) -> None:
        self.context, self.copies, self.ref = context, copies, ref
        self.owner, self.order, self.memory = context.owner, context.order, context.memory
        self.failure_code = Code.RETRIEVAL_FAILED
        """What an error of the request under way is reported as."""

    def cache_obstacle(self) -> Trouble | Awaited | None:
        """Why nothing can be decided from the cache, if that is so."""
        informer = self.copies.informer
        if informer.synced:
            return None
        if informer.error is None:
            return CacheSync()
        if not self.copies.is_kind_absent:
            message = f"cannot watch {self.ref.kind}: {informer.error}"
            return Trouble(Code.CACHED_RETRIEVAL_FAILED, message)
        if (left := self.copies.expected_until - time.monotonic()) > 0:
            return Delay(left)
        return Trouble(Code.KIND_NOT_SERVED, str(informer.error))

    def rival_of(self, live: Live | None) -> Ref | None:
        """The other host object that a labelled copy belongs to."""
        claimant = live.claimant(self.copies.actual(self.ref)) if live and live.managed else None
        return None if claimant == self.owner.ref else claimant

    async def is_hosts_namespace(self, live: Live | None) -> bool:
        if live is None or self.ref.kind != kinds.NAMESPACE.group_kind:
            return False
        return await self.context.host.owns_namespace(self.ref.name, live.uid)

    def standing_failure(self, circumstances: object) -> Trouble | None:
        """The last failure, if its backoff has not ended and nothing has changed."""
        last = self.memory.backoffs.get(self.ref)
        if last is None or last.circumstances != (circumstances, self.context.connection.era):
            return None
        if (left := last.until - time.monotonic()) <= 0:
            return None
        self.recheck_in(left)
        return last.trouble

    def back_off(self, circumstances: object, trouble: Trouble) -> Backoff:
        last, now = self.memory.backoffs.get(self.ref), (circumstances, self.context.connection.era)
        failures = last.failures + 1 if last and last.circumstances == now else 1
        delay = _FINAL_RETRY_SECONDS if trouble.stalled else backoff(failures)
        self.memory.backoffs[self.ref] = Backoff(now, trouble, time.monotonic() + delay, failures)
        self.recheck_in(delay)
        return self.memory.backoffs[self.ref]

    def fail(
        self, circumstances: object, error: KubeError, sent: Json | None = None
    ) -> Trouble | Awaited:
        """Back off after an error, and say what to report."""
        code = self.failure_code
        code = TIMED_OUT.get(code, code) if isinstance(error, TimedOut) else code
        trouble = Trouble(code, str(error))
        if isinstance(error, ApiError):
            refusal = refusal_of(error)
            trouble = Trouble(code, refusal.about(self.ref, sent or {}), refusal.final)
        failed = self.back_off(circumstances, trouble)
        if "already allocated" in trouble.message and failed.failures >= _ALLOCATION_PATIENCE:
            # A Service that was on its way out would be gone by now. The retries keep their pace.
            trouble = trouble._replace(stalled=True)
            self.memory.backoffs[self.ref] = failed._replace(trouble=trouble)
        if isinstance(error, NotFound) and error.details.kind == kinds.NAMESPACE.name:
            namespace = CopyChange(Ref(kinds.NAMESPACE.group_kind, "", self.ref.namespace))
            # It is most likely being created right now. A bundle would have done that first.
            if failed.failures < _NAMESPACE_PATIENCE and len(self.order.copies) == 1:
                self.memory.backoffs[self.ref] = failed._replace(until=0)
                return namespace
            self.context.recheck(namespace)
        self.log(code, logging.WARNING, error=clip(trouble.message))
        return trouble

    def recheck_in(self, seconds: float) -> None:
        self.context.recheck(Delay(seconds))

    def log(self, event: str, level: int = logging.INFO, **fields: str) -> None:
        about = self.owner.log_fields | {"generation": self.order.generation}
        log.log(
            level, str(event), **about, member=self.context.member, copy=str(self.ref), **fields
        )
