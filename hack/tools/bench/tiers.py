"""Time one parameter change on its way to every Space, and count the writes to members."""

import asyncio
import re
import sys
import time
from pathlib import Path

from federation.api import tiers
from federation.api.meta import Json
from federation.api.names import SYSTEM_NAMESPACE
from federation.kube.client import Client
from federation.sandbox.fleet import Fleet
from hack.tools.bench.figures import Figures
from hack.tools.bench.floor import USERS, in_parallel
from hack.tools.stage import installed_fleet, start_controller

MEMBERS = ("a", "b", "c")
_TIER = tiers.TIER.path(SYSTEM_NAMESPACE, "team")
# The members' own controllers write the status of quotas, which is a subresource.
_COPY_WRITES = re.compile(
    r'^apiserver_request_total\{.*resource="(?:namespaces|resourcequotas|networkpolicies|'
    r'rolebindings|priorityclasses)".*subresource="",verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*'
    r"\} (\S+)$",
    re.MULTILINE,
)


async def copy_writes(fleet: Fleet) -> int:
    total = 0
    for member in fleet.members.values():
        metrics = await member.client.request("GET", "/metrics", accept="text/plain")
        total += sum(int(float(count)) for count in _COPY_WRITES.findall(metrics.decode()))
    return total


async def until_current(host: Client, count: int) -> None:
    def is_current(tier: Json) -> bool:
        status = tier["status"]
        observed = status["observedGeneration"] == tier["metadata"]["generation"]
        return bool(observed and status["spaces"]["current"] == count)

    async with asyncio.timeout(600):
        while not is_current(await host.get(_TIER)):
            await asyncio.sleep(0.1)


async def create_space(host: Client, number: int) -> None:
    name = f"space-{number}"
    binding = {"space": name, "masterUserRecord": "ada", "spaceRole": "admin"}
    space = {"tierName": "team", "targetCluster": MEMBERS[number % len(MEMBERS)]}
    for kind, spec in ((tiers.BINDING, binding), (tiers.SPACE, space)):
        await host.create(kind.path(SYSTEM_NAMESPACE), kind.new(name, spec=spec))


async def bench(figures: Figures) -> None:
    """One parameter on its way to 500 Spaces."""
    count = figures.count or 500
    async with installed_fleet(MEMBERS, print) as fleet:
        host, example = fleet.host.client, Path("config/tiers/team")
        start_controller(fleet)
        command = ["-m", "federation", "tier", "apply", example, "--kubeconfig", fleet.kubeconfig]
        if await (await asyncio.create_subprocess_exec(sys.executable, *map(str, command))).wait():
            sys.exit("the example tier did not load")
        print(f"Creating {count} Spaces of 5 objects on 3 members", flush=True)
        began = time.perf_counter()
        await in_parallel(USERS, lambda number: create_space(host, number), range(count))
        await until_current(host, count)
        figures.add("Create all Spaces (s)", time.perf_counter() - began)
        for run in figures.runs:
            memory = f"{8 + run}Gi"
            before, began = await copy_writes(fleet), time.perf_counter()
            await host.patch(_TIER, {"spec": {"parameters": [{"name": "MEMORY", "value": memory}]}})
            await until_current(host, count)
            figures.add("Change one parameter (s)", time.perf_counter() - began, 60)
            await asyncio.sleep(2)  # Writes that trail the last status count too.
            figures.add("Writes to members", await copy_writes(fleet) - before, count)
            changed = 0
            for member in fleet.members.values():
                quotas = await member.client.items("/api/v1/resourcequotas")
                changed += sum(q["spec"]["hard"] == {"limits.memory": memory} for q in quotas)
            figures.add("Copies left unchanged", count - changed, 0)
