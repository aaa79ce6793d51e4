"""Many objects on real members: creating them, a restart, and a member that joins."""

import asyncio
import time
from functools import partial

from federation.api import kinds
from hack.tools.bench import observer
from hack.tools.bench.figures import Figures
from hack.tools.bench.floor import payload
from hack.tools.bench.stand import FEDERATED, Objects, Process, Stand, maps, stand

_MEMBERS = 3


async def _copy_arrives(bench: Stand, namespace: str, name: str, generation: int) -> float:
    """Seconds from the user's write until the last of the first members holds it."""
    began = time.monotonic()
    await bench.bare.user_write(namespace, name, generation)
    for member in list(bench.fleet.members.values())[:_MEMBERS]:
        path = kinds.CONFIG_MAP.path(namespace, name)
        while (await member.client.find(path) or {}).get("data") != payload(generation):
            await asyncio.sleep(0.02)
    return time.monotonic() - began


async def _restart(bench: Stand, figures: Figures) -> Process:
    began = time.monotonic()
    async with bench.bare.open(bench.fleet.host, "GET", FEDERATED.path()) as reply:
        await reply.json()
    listed, writes = time.monotonic() - began, await bench.writes()
    controller = bench.controller()
    arrived = await _copy_arrives(bench, "bench", "newcomer", 1)
    figures.compare("A new object after a restart, against a list (s)", arrived, listed, 2)
    await bench.until(bench.is_idle)
    # The newcomer's own: the user's, the finalizer, the copies and the status.
    figures.add("Other writes after a restart", await bench.writes() - writes - 3 - _MEMBERS, 0)
    figures.add("Peak memory after a restart (MiB)", controller.peak_mib, 250)
    return controller


async def _edits_during_a_join(bench: Stand, figures: Figures, objects: Objects) -> None:
    joiner = list(bench.fleet.members.values())[-1]
    test = partial(observer.holds, payload(1))
    taking = await bench.watch(joiner, kinds.CONFIG_MAP.path("bench"), 1, test)
    joiner.kubeconfig.with_name(".joiner").rename(joiner.kubeconfig)
    waits, until = [], None
    # From the moment that it is added, through the replanning, and well into its backlog.
    for key in reversed(objects):
        waits.append(await _copy_arrives(bench, *key, 2))
        await asyncio.sleep(0.5)
        until = until or (taking.done() and time.monotonic() + 8)
        if until and time.monotonic() > until:
            break
    figures.add("Slowest edit while a member joins (s)", max(waits), 1)


async def large(figures: Figures) -> None:
    """10,000 objects on 3 members, then a restart, then a fourth member."""
    many = maps(figures.count or 10_000, "bench")
    async with stand(_MEMBERS + 1) as bench:
        joiner = list(bench.fleet.members.values())[-1]
        for _ in figures.runs:
            joiner.kubeconfig.rename(joiner.kubeconfig.with_name(".joiner"))
            each = []
            for objects in (many[:100], many[: len(many) // 10], many):  # The first warms up.
                await bench.clear()
                controller = bench.controller()
                await bench.place(_MEMBERS, "bench")
                each.append(1000 * await bench.timed(objects, _MEMBERS, 1) / len(objects))
                peak = controller.peak_mib
                await controller.stop()
            figures.compare("Time per object, against a tenth as many (ms)", each[2], each[1], 1.2)
            figures.add("Peak memory (MiB)", peak, 250)
            controller = await _restart(bench, figures)
            await _edits_during_a_join(bench, figures, many)
            await controller.stop()
