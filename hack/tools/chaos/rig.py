"""A fleet behind proxies, with a recorded history, and the phases of a run on it."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from federation.api import crds, kinds
from federation.api.names import SYSTEM_NAMESPACE
from federation.api.typeconfig import FederatableType
from federation.controllers import installation
from federation.kube.tasks import gathered, loops
from federation.sandbox.fleet import Fleet
from hack.tools.chaos.checker import Checker
from hack.tools.chaos.faults import WIDGET_CRD, Faults
from hack.tools.chaos.history import History
from hack.tools.chaos.record import MEMBERS, Violation
from hack.tools.chaos.replicas import Footprint, Replicas
from hack.tools.chaos.tier_checker import TierChecker
from hack.tools.chaos.tier_work import TierWork
from hack.tools.chaos.work import NAMESPACES, WIDGET, Work
from hack.tools.proxy import Proxy
from hack.tools.stage import installed_fleet

_SETTLE_SECONDS, _QUIET_SECONDS = 120, 2.5
_Step = Callable[[], Awaitable[None]]


class Rig:
    def __init__(self, fleet: Fleet, proxies: dict[str, Proxy], seed: int, shards: int) -> None:
        self.history = History(fleet.binaries, fleet.folder)
        self.replicas = Replicas(fleet, proxies, shards)
        self.faults = Faults(fleet, proxies, self.replicas, self.history, random.Random(seed))
        self.tier_work = TierWork(fleet.host.client, random.Random(f"tiers {seed}"))
        self.claims = 0
        self.footprints: list[Footprint] = []
        self._work = Work(fleet, random.Random(f"work {seed}"))
        self._fleet, self._proxies = fleet, proxies.values()

    async def run(self, seconds: float) -> list[Violation]:
        """The survivor works alone at both ends, so that its two footprints compare."""
        replicas, faults = self.replicas, self.faults
        await self._start_survivor()
        await self._storm(0.1 * seconds, lambda: faults.besiege(0.1 * seconds))
        found = await self._settle()
        replicas.mortal = replicas.start("mortal")
        await self._storm(0.75 * seconds, faults.anywhere, faults.anywhere, faults.anywhere)
        mortal, replicas.mortal = replicas.mortal, None
        mortal.kill()
        await self._storm(0.15 * seconds, faults.on_members, faults.on_members)
        found += await self._settle()
        if not found and self.footprints[1].exceeds(self.footprints[0]):
            words = " at the start, and at the end ".join(map(str, self.footprints))
            found.append(Violation("footprint", words, []))
        return self._violations() + found

    async def run_without(self, guard: str, seconds: float) -> list[Violation]:
        """Ends at the first violation."""
        await self._start_survivor(guard)
        end, faults = time.monotonic() + seconds, self.faults
        while not (found := self._violations()) and time.monotonic() < end:
            late = guard == "conditional-writes"
            member = self._fleet.members[MEMBERS[0]]
            await self._storm(0.5, *[lambda m=member: faults.delay_writes(m)] * late)
        return found

    async def _start_survivor(self, without: str = "") -> None:
        await self.replicas.renew_survivor(without)
        path = FederatableType(kinds.NAMESPACE).federated.path()
        async with asyncio.timeout(60):
            while True:
                placed = await self._fleet.host.client.items(path)
                if {p["status"].get("summary", {}).get("ready") for p in placed} == {len(MEMBERS)}:
                    return
                await asyncio.sleep(0.1)

    def _forget_calls(self) -> None:
        for proxy in self._proxies:
            proxy.calls.clear()

    async def _storm(self, seconds: float, *faults: _Step) -> None:
        end = time.monotonic() + seconds

        async def repeat(step: _Step, pause: float) -> None:
            while time.monotonic() < end:
                await step()
                self.replicas.mend()
                self._forget_calls()
                await asyncio.sleep(max(0, min(pause, end - time.monotonic())))

        work = [repeat(self._work.step, 0.25) for _ in range(3)]
        work.append(repeat(self.tier_work.step, 1))
        await gathered([*work, *(repeat(fault, 2.5) for fault in faults)])

    def _checkers(self) -> tuple[Checker, TierChecker]:
        return Checker(self.history.changes), TierChecker(self.history.changes)

    async def _settle(self) -> list[Violation]:
        """What is wrong once it has had time to converge and go quiet."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            found = [wrong for checker in self._checkers() for wrong in checker.unsettled()]
            self._forget_calls()
            await asyncio.sleep(0.5 if found else _QUIET_SECONDS)
            calls = (call for proxy in self._proxies for call in proxy.writes)
            if noise := [
                c for c in calls if "/leases" not in c.path and "/kubefedclusters/" not in c.path
            ]:
                found.append(Violation("quiet", f"it still writes: {noise[:3]}", []))
            if self.replicas.survivor.poll() is not None:
                return [Violation("crash", "a replica ended by itself", [])]
            if not found:
                self.footprints.append(await self.replicas.footprint())
            if not found or time.monotonic() > deadline:
                return found

    def _violations(self) -> list[Violation]:
        checkers = self._checkers()
        found = [violation for checker in checkers for violation in checker.violations()]
        self.claims = sum(checker.claims for checker in checkers)
        lines = (line for log in self.replicas.logs for line in log.read_text().splitlines())
        return found + [Violation("crash", line, []) for line in lines if "Traceback" in line]


async def _prepare(fleet: Fleet) -> None:
    host, widget, placed = (
        fleet.host.client,
        FederatableType(WIDGET),
        FederatableType(kinds.NAMESPACE).federated,
    )
    await installation.apply_crds(host, [crds.federated_crd(widget)])
    await installation.create_if_absent(
        host, kinds.TYPE_CONFIG, installation.type_config(widget, SYSTEM_NAMESPACE)
    )
    for name in NAMESPACES:
        everywhere = placed.new(name, spec={"placement": {"clusterSelector": {}}})
        await host.create(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(name))
        await host.create(placed.path(name), everywhere)
    for member in fleet.members.values():
        await installation.apply_crds(member.client, [WIDGET_CRD])


@asynccontextmanager
async def rigged(seed: int, shards: int = 1) -> AsyncIterator[Rig]:
    # Without a watch cache a compaction reaches clients, and with one they read a second cache.
    servers = ["--storage-media-type=application/json", f"--watch-cache={seed % 2 == 1}"]
    async with AsyncExitStack() as stack:
        fleet = await stack.enter_async_context(installed_fleet(MEMBERS, print, 0.2, servers))
        await _prepare(fleet)
        proxies = {
            c.name: await stack.enter_async_context(Proxy(c, fleet.authority))
            for c in fleet.clusters
        }
        rig = Rig(fleet, proxies, seed, shards)
        await rig.tier_work.prepare()
        await stack.enter_async_context(loops(rig.history.record()))
        yield rig
