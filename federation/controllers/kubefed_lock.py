"""Stays out of KubeFed's way: two controllers would undo each other's writes."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

import msgspec
import structlog

from federation.api import kinds
from federation.api.meta import Value, epoch, seconds
from federation.kube.errors import KubeError
from federation.kube.tasks import loops
from federation.sync.host import Host

NAME = "kubefed-controller-manager"
ANNOTATION = "control-plane.alpha.kubernetes.io/leader"

_KINDS = (kinds.CONFIG_MAP, kinds.define("v1", "Endpoints", "endpoints"))
_CLOCK_SKEW_SECONDS = 60

log = structlog.get_logger()


class _LockRecord(Value, frozen=True):
    holder_identity: str
    lease_duration_seconds: int
    renew_time: str


class KubeFedLock:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._expiries: dict[_LockRecord, float] | None = None

    async def while_free(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> NoReturn:
        """Run the work whenever KubeFed is not renewing its lock, and stop it when it is."""
        reported = ""
        async with loops() as running:
            while True:
                try:
                    holder = await self._holder()
                except KubeError as error:
                    log.warning("cannot tell whether KubeFed is running", error=str(error))
                else:
                    if holder:
                        await running.stop(work)
                    elif work not in running.running:
                        running.start(work, work())
                    if holder and holder != reported:
                        log.warning(
                            "waiting while KubeFed renews its lock; "
                            f"scale its Deployment {NAME} to 0",
                            holder=holder,
                        )
                    reported = holder
                await asyncio.sleep(seconds(self._host.settings.leader_elect.retry_period))

    async def _holder(self) -> str:
        records, now, before = await self._read(), time.monotonic(), self._expiries
        self._expiries = {}
        for record in records:
            expiry = now + record.lease_duration_seconds
            if before is not None:
                expiry = before.get(record, expiry)
            elif _is_long_dead(record):  # KubeFed leaves it behind; it must not slow each start.
                expiry = now
            self._expiries[record] = expiry
        return next((r.holder_identity for r, end in self._expiries.items() if end > now), "")

    async def _read(self) -> list[_LockRecord]:
        records = []
        for kind in _KINDS:
            found = await self._host.client.find(kind.path(self._host.system_namespace, NAME))
            annotations = found["metadata"].get("annotations", {}) if found else {}
            try:
                record = msgspec.json.decode(annotations.get(ANNOTATION, ""), type=_LockRecord)
                epoch(record.renew_time)
            except ValueError:
                continue
            records.append(record)
        return records


def _is_long_dead(record: _LockRecord) -> bool:
    age = time.time() - epoch(record.renew_time)
    return age > record.lease_duration_seconds + _CLOCK_SKEW_SECONDS
