"""A real host with simulated members: hundreds of them, and several replicas that share them."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from federation.api import kinds
from federation.api.names import SYSTEM_NAMESPACE
from hack.tools.bench.figures import Figures
from hack.tools.bench.stand import Process, Stand, maps, stand

_REST_SECONDS = 60


@asynccontextmanager
async def _simulating(bench: Stand, members: int) -> AsyncIterator[None]:
    host, folder = bench.fleet.host, bench.fleet.members_dir
    await bench.clear()
    server, port = await bench.serve("simulated")
    files = [folder / f"s{n}.yaml" for n in range(members)]
    for file in files:
        url = f"https://127.0.0.1:{port}/{file.stem}"
        file.write_text(host.kubeconfig.read_text().replace(host.url, url).replace(host.token, "x"))
    yield
    await server.stop()
    for file in files:
        file.unlink()


async def _at_rest(bench: Stand, figures: Figures, controller: Process, copies: int) -> None:
    before = controller.cpu
    await asyncio.sleep(_REST_SECONDS)
    resting = 100 * (controller.cpu - before) / _REST_SECONDS
    figures.add("At rest, 500 simulated (% of a core)", resting, 5)
    before, path = controller.cpu, kinds.CLUSTER.path(SYSTEM_NAMESPACE, "s0")
    await bench.fleet.host.client.patch(path, {"metadata": {"labels": {"any": "change"}}})
    await bench.until(bench.is_idle)
    each = 1e6 * (controller.cpu - before) / copies
    figures.add("Relabel one of 500 simulated, CPU per copy (µs)", each)


async def _cpu_per_copy(bench: Stand, figures: Figures, members: int) -> float:
    objects = maps(figures.count or 100, "bench")
    async with _simulating(bench, members):
        controller, copies = bench.controller(), members * len(objects)
        await bench.place(members, "bench")
        await bench.until(bench.is_idle)
        figures.add(f"Memory, {members} simulated, no objects (MiB)", controller.peak_mib)
        before = controller.cpu
        figures.add(f"Create, {members} simulated (s)", await bench.timed(objects, members, 1))
        await bench.until(bench.is_idle)
        spent = controller.cpu - before
        if members == 500:
            await _at_rest(bench, figures, controller, copies)
        figures.add(f"Peak memory, {members} simulated (MiB)", controller.peak_mib, 500)
        await controller.stop()
    return 1000 * spent / copies


async def wide(figures: Figures) -> None:
    """100 objects on 100, then 500, simulated members."""
    async with stand(0) as bench:
        for _ in figures.runs:
            few, many = [await _cpu_per_copy(bench, figures, members) for members in (100, 500)]
            figures.compare("CPU per copy, 500 simulated against 100 (ms)", many, few, 1.3)


async def _gauges(bench: Stand, replicas: list[Process], name: str) -> list[float]:
    log, values = bench.fleet.processes.log("controller").read_text(), []
    for port in re.findall(r'"metrics_port": ?(\d+)', log)[-len(replicas) :]:
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as reply:
            values += re.findall(rf"^federation_{name} (\S+)", await reply.text(), re.MULTILINE)
    return [float(value) for value in values]


async def _shared(bench: Stand, count: int, members: int, replicas: int) -> list[list[float]]:
    """Each replica's CPU time, growth in memory, and cached objects."""
    namespaces = [f"bench-{n}" for n in range(count // 4)]
    flags = ["--metrics-addr=127.0.0.1:0", f"--shards={12 if replicas > 1 else 1}"]

    async def are_even() -> bool:
        log = bench.fleet.processes.log("controller").read_text()[logged:]
        started = log.count("metrics_port") == replicas
        return started and await _gauges(bench, running, "share") == [1 / replicas] * replicas

    async with _simulating(bench, members):
        log = bench.fleet.processes.log("controller")
        logged = len(log.read_text()) if log.exists() else 0
        running = [bench.controller(*flags) for _ in range(replicas)]
        await bench.until(are_even)
        await bench.place(members, *namespaces)
        before = [(replica.cpu, replica.peak_mib) for replica in running]
        await bench.timed(maps(count, *namespaces), members, 1)
        spent = [
            [r.cpu - cpu, r.peak_mib - mib] for r, (cpu, mib) in zip(running, before, strict=True)
        ]
        cached = await _gauges(bench, running, "objects")
        for replica in running:
            await replica.stop()
    return [*map(list, zip(*spent, strict=True)), cached]


async def shards(figures: Figures) -> None:
    """600 objects in 150 namespaces on 30 simulated members: one replica, then three."""
    async with stand(0) as bench:
        for _ in figures.runs:
            alone, three = [await _shared(bench, figures.count or 600, 30, n) for n in (1, 3)]
            labels = ("CPU time", "memory growth", "cached objects")
            for label, (whole,), parts in zip(labels, alone, three, strict=True):
                figures.add(f"Simulated, {label}: one replica alone", whole)
                figures.add(
                    f"Simulated, {label}: largest part of three", max(parts) / sum(parts), 0.4
                )
                figures.add(
                    f"Simulated, {label}: mean of three, against alone", sum(parts) / 3 / whole
                )
