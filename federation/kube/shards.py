"""Splits namespaces among replicas, through Leases alone.

The leader's identity says how many shards there are. Each replica renews one Lease of its own, and
owns a shard by creating that shard's Lease in its name. So renewals do not grow with the shards,
and one deadline fences all of a replica's writes.
"""

import asyncio
import re
import secrets
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple, NoReturn

import structlog

from federation.kube.client import Client
from federation.kube.errors import Conflict, KubeError, NotFound
from federation.kube.lease import RELEASE_SECONDS, Timings, collection, held_by
from federation.kube.tasks import Loops, loops, pause
from federation.kube.wire import Json

log = structlog.get_logger()


def shard_of(namespace: str, count: int) -> int:
    """Replicas of different releases run side by side, so this can never change."""
    return int.from_bytes(sha256(namespace.encode()).digest()[:8]) % count


@dataclass(frozen=True, slots=True)
class Share:
    count: int = 1
    shards: frozenset[int] = frozenset([0])

    def has(self, namespace: str) -> bool:
        return self.count == 1 or shard_of(namespace, self.count) in self.shards

    def part_of(self, whole: int) -> int:
        """Of an allowance that all replicas have together, rounded up."""
        return -(-whole * len(self.shards) // self.count)


def announcement(count: int) -> str:
    """The end of a candidate's identity. Without one, a leader works on everything."""
    return f"_shards{count}" if count > 1 else ""


def quota(count: int, replicas: list[str], replica: str) -> int:
    each, spare = divmod(count, len(replicas))
    return each + (sorted(replicas).index(replica) < spare)


class _Lease(NamedTuple):
    name: str
    uid: str
    version: str
    holder: str
    duration: float


class _LeaseList(NamedTuple):
    """One consistent list."""

    leader: str
    replicas: dict[str, _Lease]
    shards: dict[tuple[int, int], _Lease]
    """By the count that it belongs to, and its number."""


Work = Callable[[Share], Coroutine[Any, Any, Any]]


class Shards:
    def __init__(self, client: Client, namespace: str, name: str, timings: Timings) -> None:
        """`name` is the leader's Lease. The client's writes must not depend on `holds`."""
        self.news = asyncio.Event()
        """Set it when a Lease comes, goes or changes hands."""
        self._client, self._name, self._timings = client, name, timings
        self._collection = collection(namespace)
        self._count = 1
        self._me = ""
        self._deadline = 0.0
        self._share: Share | None = None
        self._released: set[str] = set()
        self._renewals: dict[str, tuple[str, float]] = {}
        self._unproven: dict[str, str] = {}
        self._covered_at = time.monotonic()

    def holds(self) -> bool:
        return time.monotonic() < self._deadline

    def are_covered(self) -> bool:
        """False once some shard has lacked a live holder for longer than a handover takes."""
        return time.monotonic() < self._covered_at + 2 * self._timings.lease

    async def vacated(self) -> None:
        """For a leader that is to work on everything: returns once nobody holds a shard."""
        while True:
            try:
                view = await self._list()
                await self._delete_expired(view)
                if not view.shards:
                    return
            except KubeError as error:
                log.warning("cannot tell whether shards are held", error=str(error))
            await pause(self.news, self._timings.retry)

    async def run(self, identity: str, work: Work) -> NoReturn:
        """Run the work afresh for each share. Cancelling stops it, then frees the shards."""
        while True:
            # A name is never used again, so a term that is over cannot come back.
            self._me = f"{self._name}-replica-{secrets.token_hex(6)}"
            try:
                await self._register(identity)
                async with loops(self._balance(work)):
                    await self._renew(identity)
                log.warning("lost the shards, and stopped all work", identity=identity)
            except KubeError as error:
                log.warning("cannot write the lease", error=str(error))
                await asyncio.sleep(self._timings.retry)
            finally:
                await self._resign()

    async def _create(self, name: str, holder: str) -> None:
        lease = {"metadata": {"name": name}, "spec": held_by(holder, self._timings)}
        await self._client.create(self._collection, lease)

    async def _delete(self, lease: _Lease) -> None:
        guard = {"uid": lease.uid, "resourceVersion": lease.version}
        with suppress(Conflict):
            await self._client.delete(f"{self._collection}/{lease.name}", preconditions=guard)

    async def _register(self, identity: str) -> None:
        began = time.monotonic()
        await self._create(self._me, identity)
        self._deadline = began + self._timings.renew_deadline

    async def _renew(self, identity: str) -> None:
        """Returns when the term is over."""
        while True:
            await asyncio.sleep(min(self._timings.retry, self._deadline - time.monotonic()))
            began, change = time.monotonic(), {"spec": held_by(identity, self._timings)}
            if not self.holds():
                return
            try:
                limit = min(self._deadline - began, self._timings.renew_deadline / 2)
                async with asyncio.timeout(limit):
                    await self._client.patch(f"{self._collection}/{self._me}", change)
            except NotFound:
                return
            except (KubeError, TimeoutError) as error:
                log.warning("cannot write the lease", error=str(error) or "no answer in time")
            else:
                if self.holds():
                    self._deadline = began + self._timings.renew_deadline

    async def _resign(self) -> None:
        """Delete this replica's Leases. Any that cannot be deleted will expire."""
        self._deadline, self._share = 0, None
        with suppress(KubeError, TimeoutError):
            async with asyncio.timeout(RELEASE_SECONDS):
                await self._client.delete(f"{self._collection}/{self._me}")
                for lease in (await self._list()).shards.values():
                    if lease.holder == self._me:
                        await self._delete(lease)

    async def _list(self) -> _LeaseList:
        leases = {
            lease.name: lease for lease in map(_reduce, await self._client.items(self._collection))
        }
        shards = {
            (int(found[2]), int(found[1])): lease
            for name, lease in leases.items()
            if (found := re.fullmatch(rf"{self._name}-shard-(\d+)-of-(\d+)", name))
        }
        replicas = {
            n: lease for n, lease in leases.items() if n.startswith(f"{self._name}-replica-")
        }
        return _LeaseList(
            leases[self._name].holder if self._name in leases else "", replicas, shards
        )

    async def _delete_expired(self, view: _LeaseList) -> None:
        """Remove the Leases of replicas that have been silent for a whole duration."""
        now, before = time.monotonic(), self._renewals
        self._renewals = {}
        named = {lease.holder: lease for lease in view.shards.values()} | view.replicas
        for name, lease in named.items():
            # One whose own Lease was deleted runs out first, since it may not have noticed.
            version = lease.version if name in view.replicas else ""
            seen, due = before.get(name, (None, 0))
            if seen is None or version not in (seen, ""):
                due = now + lease.duration
            self._renewals[name] = version, due
        for name, (_, due) in self._renewals.items():
            if due <= now and name != self._me:
                # Its shards go only after a list shows it gone: that delete fails if it renews.
                own = [lease for lease in view.shards.values() if lease.holder == name]
                for lease in [view.replicas[name]] if name in view.replicas else own:
                    await self._delete(lease)

    async def _balance(self, work: Work) -> NoReturn:
        # Replicas that start together should not each begin by loading everything.
        await asyncio.sleep(self._timings.retry)
        async with loops() as running:
            while True:
                try:
                    await self._adjust(await self._list(), running, work)
                except KubeError as error:
                    log.warning("cannot balance the shards", error=str(error))
                await pause(self.news, self._timings.retry)

    def _due(self, view: _LeaseList) -> int:
        """How many shards to hold. None is given up until every replica has shown that it lives.

        One that crashed and came back counts twice for a while, and each change reloads the rest.
        """
        versions = {name: lease.version for name, lease in view.replicas.items()}
        if versions.keys() - self._renewals.keys():
            self._unproven = versions
        self._unproven = dict(self._unproven.items() & versions.items())
        even = quota(self._count, [*{*versions, self._me}], self._me) if self._count > 1 else 0
        if self._unproven and self._share and self._share.count == self._count:
            return max(even, len(self._share.shards))
        return even

    async def _adjust(self, view: _LeaseList, running: Loops, work: Work) -> None:
        if view.leader:
            found = re.search(r"_shards(\d+)$", view.leader)
            self._count = int(found[1]) if found else 1
        count, due = self._count, self._due(view)
        overdue = {name for name, (_, end) in self._renewals.items() if end <= time.monotonic()}
        holders = (view.shards.get((count, n)) for n in range(count))
        is_disputed = not view.leader and any(of != count for of, _ in view.shards)
        # Only a leader can settle the count, so then there must be one.
        if count == 1 or is_disputed or all(h and h.holder not in overdue for h in holders):
            self._covered_at = time.monotonic()
        mine = {key: lease for key, lease in view.shards.items() if lease.holder == self._me}
        # A delete that got no reply may still land, so that Lease is never worked under again.
        self._released &= {lease.uid for lease in mine.values()}
        usable = (
            n for (of, n), held in mine.items() if of == count and held.uid not in self._released
        )
        kept = frozenset(sorted(usable)[:due])
        if self._share and not (self._share.count == count and self._share.shards <= kept):
            self._share = None
            await running.stop(work)
        surplus = [lease for (of, n), lease in mine.items() if of != count or n not in kept]
        self._released |= {lease.uid for lease in surplus}
        for lease in surplus:
            await self._delete(lease)
        await self._delete_expired(view)
        # Work starts only on a list that shows our Leases and none of another count. Of two
        # replicas that disagree on the count, the one that wrote later thus sees the other.
        if any(of != count for of, _ in view.shards):
            return None
        free = [n for n in range(count) if (count, n) not in view.shards]
        if len(kept) < due and free:
            return await self._take(count, free, due - len(kept))
        if kept and self._share != (share := Share(count, kept)):
            await running.stop(work)
            self._share = share
            log.info("took shards", shards=",".join(map(str, sorted(kept))), of=count)
            running.start(work, work(share))
        return None

    async def _take(self, count: int, free: list[int], wanted: int) -> None:
        for number in free:
            with suppress(Conflict):
                await self._create(f"{self._name}-shard-{number}-of-{count}", self._me)
                if not (wanted := wanted - 1):
                    break
        self.news.set()


def _reduce(lease: Json) -> _Lease:
    metadata, spec = lease["metadata"], lease.get("spec") or {}
    return _Lease(
        metadata["name"],
        metadata["uid"],
        metadata["resourceVersion"],
        spec.get("holderIdentity") or "",
        spec.get("leaseDurationSeconds") or 0,
    )
