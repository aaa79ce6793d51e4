"""The one simulated part. No container runs: Pods are only marked as a kubelet would."""

import asyncio
import time
from contextlib import suppress
from typing import NoReturn

from federation.api.kinds import POD
from federation.api.meta import Json, timestamp
from federation.kube.client import Client
from federation.kube.errors import Conflict, NotFound
from federation.kube.informer import Informer, Key
from federation.kube.queue import WorkQueue


async def simulate(client: Client, delay: float) -> NoReturn:
    """After the delay, a Pod is ready or, if it is meant to end, has succeeded."""

    def changed(key: Key, old: Json | None, new: Json | None) -> None:
        if new and _next_status(new):
            queue.add_after(key, delay)

    async def advance(key: Key) -> None:
        if (pod := pods.items.get(key)) and (status := _next_status(pod)):
            version = {"resourceVersion": pod["metadata"]["resourceVersion"]}
            with suppress(Conflict, NotFound):
                await client.patch(
                    f"{POD.path(*key)}/status", {"metadata": version, "status": status}
                )

    pods = Informer(client, POD.path(), lambda pod: pod, changed)
    queue = WorkQueue("kubelet", advance, 8)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(pods.run())
        await queue.run()


def _next_status(pod: Json) -> Json | None:
    spec, status = pod["spec"], pod["status"]
    broken = any(container["image"].endswith(":broken") for container in spec["containers"])
    # A Pod with conditions is left alone, so that people can stage any state by hand.
    if broken or status.get("phase") != "Pending" or status.get("conditions"):
        return None
    now = timestamp(time.time())
    if spec.get("restartPolicy") != "Always":
        return {"phase": "Succeeded", "startTime": now}
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
    return {"phase": "Running", "startTime": now, "conditions": [ready]}
