"""Leader election on a Lease. Expiry is timed on this process's clock, never by timestamps."""

import asyncio
import math
import secrets
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, NoReturn

import structlog

from federation.kube.client import Client
from federation.kube.errors import Conflict, KubeError, NotFound
from federation.kube.informer import Informer, Key
from federation.kube.tasks import loops, pause
from federation.kube.wire import Json

RELEASE_SECONDS = 2

log = structlog.get_logger()


class Timings(NamedTuple):
    lease: float
    renew_deadline: float
    retry: float


class _LeaseRecord(NamedTuple):
    version: str
    holder: str
    duration: float
    transitions: int


def _reduce(lease: Json) -> _LeaseRecord:
    spec = lease.get("spec") or {}
    return _LeaseRecord(
        lease["metadata"]["resourceVersion"],
        spec.get("holderIdentity") or "",
        spec.get("leaseDurationSeconds") or 0,
        spec.get("leaseTransitions") or 0,
    )


def collection(namespace: str) -> str:
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"


def held_by(holder: str, timings: Timings) -> Json:
    return {
        "holderIdentity": holder,
        "leaseDurationSeconds": math.ceil(timings.lease),
        "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }


class Election:
    def __init__(
        self, client: Client, namespace: str, name: str, timings: Timings, suffix: str = ""
    ) -> None:
        """The client must be one whose writes do not depend on `holds`."""
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}{suffix}"
        self.holder_changed: Callable[[], None] = lambda: None
        """Told when any Lease in the namespace comes, goes or changes hands."""
        self.is_eligible: Callable[[], bool] = lambda: True
        """While it is not, the Lease is neither taken nor renewed."""
        self._client, self._key, self._timings = client, (namespace, name), timings
        self._collection = collection(namespace)
        self._path = f"{self._collection}/{name}"
        # Watched, so that a release or an expiry is acted on at once and not at the next poll.
        self.informer = Informer(
            client, self._collection, _reduce, self._changed, longest_pause=timings.retry
        )
        self._news = asyncio.Event()
        self._holder = ""
        self._vacant_at = 0.0
        self._deadline = 0.0

    def holds(self) -> bool:
        """Whether we lead. Ask before each write: a frozen process can wake after its term."""
        return time.monotonic() < self._deadline

    async def run(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> NoReturn:
        """Run the work afresh in each term. Cancelling stops the work, then frees the Lease."""
        try:
            async with loops(self.informer.run()):
                await self.informer.listed.wait()
                while True:
                    await self._acquire()
                    log.info("elected", identity=self.identity)
                    async with loops(work()):
                        await self._keep()
                    log.warning("lost the lease, and stopped all work", identity=self.identity)
        finally:
            await self._release()

    def _changed(self, key: Key, old: _LeaseRecord | None, new: _LeaseRecord | None) -> None:
        if not (old and new) or old.holder != new.holder:
            self.holder_changed()
        if key != self._key:
            return
        # A Lease that was deleted runs out first, since its holder may not have noticed.
        record = new or old
        taken = record is not None and record.holder not in ("", self.identity)
        self._vacant_at = time.monotonic() + record.duration if record and taken else 0
        if record and taken:
            self._deadline = 0
            if record.holder != self._holder:
                log.info("standing by", leader=record.holder)
        self._holder = record.holder if record else ""
        self._news.set()

    async def _acquire(self) -> None:
        while True:
            wait = self._vacant_at - time.monotonic()
            if wait <= 0:
                began, wait = time.monotonic(), self._timings.retry
                if await self._claim():
                    self._deadline = began + self._timings.renew_deadline
                    return
            await pause(self._news, wait)

    async def _keep(self) -> None:
        """Renew the Lease until the term is over. A late renewal does not revive it."""
        due = time.monotonic() + self._timings.retry
        while self.holds():
            began = time.monotonic()
            if began < due:
                await pause(self._news, min(due, self._deadline) - began)
                continue
            due = began + self._timings.retry
            if await self._claim(self._deadline - began) and self.holds():
                self._deadline = began + self._timings.renew_deadline

    async def _claim(self, limit: float = math.inf) -> bool:
        if not self.is_eligible():
            return False
        try:
            async with asyncio.timeout(min(limit, self._timings.renew_deadline / 2)):
                try:
                    self.informer.learn(await self._write())
                    return self._holder == self.identity
                except Conflict:
                    self.informer.learn(await self._client.get(self._path))
        except (KubeError, TimeoutError) as error:
            log.warning("cannot write the lease", error=str(error) or "no answer in time")
        return False

    async def _write(self) -> Json:
        record = self.informer.items.get(self._key)
        spec = held_by(self.identity, self._timings)
        if not record or record.holder != self.identity:
            spec |= {
                "acquireTime": spec["renewTime"],
                "leaseTransitions": record.transitions + 1 if record else 0,
            }
        if record:
            with suppress(NotFound):
                guard = {"resourceVersion": record.version}
                return await self._client.patch(self._path, {"metadata": guard, "spec": spec})
        lease = {"metadata": {"name": self._key[1]}, "spec": spec}
        return await self._client.create(self._collection, lease)

    async def _release(self) -> None:
        self._deadline = 0
        if self._holder != self.identity:
            return
        # Guarded by the holder, since a renewal that was cancelled may have moved the version.
        change = [
            {"op": "test", "path": "/spec/holderIdentity", "value": self.identity},
            {"op": "replace", "path": "/spec/holderIdentity", "value": ""},
        ]
        with suppress(KubeError, TimeoutError):
            async with asyncio.timeout(RELEASE_SECONDS):
                await self._client.patch(self._path, change)
