"""Kubernetes Events: merged when they repeat, limited per object, and dropped under load."""

import asyncio
import time
from collections import OrderedDict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, NoReturn

import structlog

from federation.kube.client import Client
from federation.kube.errors import KubeError, NotFound

_BURST, _REFILL_SECONDS = 25, 300
_BACKLOG = 1000
_MESSAGE_LIMIT = 1024
_REMEMBERED_OBJECTS = 2048
_PER_SECOND = 20

log = structlog.get_logger()


class InvolvedObject(NamedTuple):
    apiVersion: str
    kind: str
    namespace: str
    name: str
    uid: str


@dataclass
class _History:
    allowance: float = _BURST
    updated: float = field(default_factory=time.monotonic)
    sent: dict[tuple[str, str], tuple[str, int]] = field(default_factory=dict)
    """By reason and message: the Event's name and its count."""

    def spend(self) -> bool:
        now = time.monotonic()
        self.allowance = min(_BURST, self.allowance + (now - self.updated) / _REFILL_SECONDS)
        self.updated = now
        if self.allowance < 1:
            return False
        self.allowance -= 1
        return True


class _Pending(NamedTuple):
    subject: InvolvedObject
    type: str
    reason: str
    message: str
    history: _History


class Recorder:
    def __init__(self, client: Client, component: str) -> None:
        self._client, self._component = client, component
        self._backlog: dict[str, deque[_Pending]] = {}
        """By namespace. They take turns, and a full backlog still has room for a quiet one."""
        self._waiting = asyncio.Semaphore(0)
        self._count = 0
        self._histories: OrderedDict[str, _History] = OrderedDict()

    def record(self, subject: InvolvedObject, event_type: str, reason: str, message: str) -> None:
        history = self._histories.setdefault(subject.uid, _History())
        self._histories.move_to_end(subject.uid)
        if len(self._histories) > _REMEMBERED_OBJECTS:
            self._histories.popitem(last=False)
        line = self._backlog.get(subject.namespace, deque())
        if (self._count < _BACKLOG or len(line) < _BURST) and history.spend():
            line.append(_Pending(subject, event_type, reason, message[:_MESSAGE_LIMIT], history))
            self._backlog[subject.namespace] = line
            self._count += 1
            self._waiting.release()

    async def run(self) -> NoReturn:
        while True:
            await self._waiting.acquire()
            line = self._backlog.pop(namespace := next(iter(self._backlog)))
            event = line.popleft()
            self._count -= 1
            if line:
                self._backlog[namespace] = line
            try:
                await self._send(event)
            except KubeError as error:
                log.debug("an Event was dropped", error=str(error))
            await asyncio.sleep(1 / _PER_SECOND)

    async def _send(self, pending: _Pending) -> None:
        subject, event_type, reason, message, history = pending
        path = f"/api/v1/namespaces/{subject.namespace or 'default'}/events"
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        if earlier := history.sent.pop((reason, message), None):
            name, count = earlier
            with suppress(NotFound):  # Events expire.
                await self._client.patch(
                    f"{path}/{name}", {"count": count + 1, "lastTimestamp": now}
                )
                history.sent[reason, message] = name, count + 1
                return
        name = f"{subject.name[:200].rstrip('.-')}.{time.time_ns():x}"
        event = {
            "metadata": {"name": name},
            "involvedObject": subject._asdict(),
            "type": event_type,
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "source": {"component": self._component},
        }
        await self._client.create(path, event)
        history.sent[reason, message] = name, 1
        if len(history.sent) > _BURST:
            del history.sent[next(iter(history.sent))]
