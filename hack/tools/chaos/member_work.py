"""What an admin does to the member that is the host: cordon it, unjoin it, and trip the brake."""

import asyncio
import itertools
import random
import time
from collections import Counter
from collections.abc import Callable

from federation.api import kinds
from federation.sandbox.fleet import Cluster
from hack.tools.chaos.history import History
from hack.tools.chaos.member_checker import APPROVED, CORDONED, HELD, REMOVAL_LIMIT
from hack.tools.chaos.record import PREFIX, SYSTEM, annotation_of, holders_of, is_done
from hack.tools.chaos.reorganising import TENANTS
from hack.tools.chaos.writes import apply, insist

_BULK = {"bulk": "true"}
# Over the limit together, and under it once the small one is deleted.
_LARGE, _SMALL = f"{PREFIX}large", f"{PREFIX}small"
_SIZES = {_LARGE: REMOVAL_LIMIT - 2, _SMALL: 4}
_PATIENCE_SECONDS = 30


class MemberWork:
    """Each step undoes itself, and cuts its waits short at the time that it is given."""

    def __init__(self, host: Cluster, url: str, history: History, rng: random.Random) -> None:
        self.counts: Counter[str] = Counter()
        self._host, self._client, self._url = host, host.client, url
        self._history, self._random = history, rng
        self._path = kinds.CLUSTER.path(SYSTEM, host.name)
        self._turns = itertools.cycle([self._unjoin, self._brake, self._cordon])
        self._decisions = itertools.cycle(itertools.product([True, False], repeat=2))
        self._rounds = itertools.count()
        self._end = 0.0

    async def prepare(self) -> None:
        secret = kinds.SECRET.new(self._host.name, SYSTEM, stringData={"token": self._host.token})
        await apply(self._client, kinds.SECRET, secret)
        await self._join()
        for name in _SIZES:
            await self._create_bundle(name)

    async def step(self, end: float) -> None:
        self._end = end
        if await self._a_while(6, 8):  # Late writes of the step before land first.
            await next(self._turns)()

    async def _a_while(self, shortest: float, longest: float) -> bool:
        """Returns whether there was time for all of it."""
        seconds, left = self._random.uniform(shortest, longest), self._end - time.monotonic()
        await asyncio.sleep(min(seconds, left))
        return seconds < left

    async def _until(self, holds: Callable[[], object]) -> bool:
        deadline = min(self._end, time.monotonic() + _PATIENCE_SECONDS)
        while not holds() and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        return bool(holds())

    async def _join(self) -> None:
        spec = {"apiEndpoint": self._url, "secretRef": {"name": self._host.name}}
        cluster = kinds.CLUSTER.new(self._host.name, SYSTEM, spec=spec)
        cluster["metadata"]["labels"] = _BULK
        await apply(self._client, kinds.CLUSTER, cluster)

    async def _change(self, **metadata: dict) -> None:
        await insist(lambda: self._client.patch(self._path, {"metadata": metadata}))

    async def _cordon(self) -> None:
        self.counts["cordon"] += 1
        await self._change(annotations={CORDONED: "true"})
        await self._a_while(15, 25)
        await self._change(annotations={CORDONED: None})

    async def _unjoin(self) -> None:
        self.counts["unjoin"] += 1
        await insist(lambda: self._client.delete(self._path))
        await self._a_while(1, 10)
        await self._join()

    async def _create_bundle(self, name: str) -> None:
        templates = [
            kinds.CONFIG_MAP.new(f"{name}-{n}", data={"mark": "bulk.1"})
            for n in range(_SIZES[name])
        ]
        spec = {"templates": templates, "placement": {"clusterSelector": {"matchLabels": _BULK}}}
        await apply(self._client, kinds.BUNDLE, kinds.BUNDLE.new(name, TENANTS[1], spec=spec))

    def _bundle(self, name: str) -> dict | None:
        return self._history.latest("host", "federatedbundles", name)

    def _annotation(self, key: str) -> str:
        return annotation_of(self._history.latest("host", "kubefedclusters", self._host.name), key)

    def _is_armed(self) -> bool:
        """Whether the controller knows of all the copies, and has forgotten the last hold."""
        return not (self._annotation(HELD) or self._annotation(APPROVED)) and all(
            bundle and is_done(bundle) and self._host.name in holders_of(bundle)
            for bundle in map(self._bundle, _SIZES)
        )

    async def _brake(self) -> None:
        if not self._bundle(_SMALL):
            await self._create_bundle(_SMALL)
        if not await self._until(self._is_armed):
            # With shards, a hold stays until the labels change.
            return await self._change(labels={"round": str(next(self._rounds))})
        await self._change(labels=dict.fromkeys(_BULK))
        if await self._until(lambda: self._annotation(HELD)):
            self.counts["hold"] += 1
            await self._decide(self._annotation(HELD))
        return await self._change(labels=_BULK)

    async def _decide(self, hold: str) -> None:
        shrinks, approves = next(self._decisions)
        if shrinks:
            await insist(lambda: self._client.delete(kinds.BUNDLE.path(TENANTS[1], _SMALL)))
            await self._until(lambda: not self._bundle(_SMALL))
        if await self._a_while(6, 10) and approves:
            self.counts["approval"] += 1
            await self._change(annotations={APPROVED: self._annotation(HELD) or hold})
            await self._until(lambda: not holders_of(self._bundle(_LARGE)))
