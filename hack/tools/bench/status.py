"""Time `status` and the dashboard on a large fleet, whose statuses no controller writes."""

import asyncio
import secrets
import sys
import time

from federation.api import kinds
from federation.api.meta import Json, timestamp
from federation.api.names import HOLDERS, SYNC_FINALIZER, SYSTEM_NAMESPACE
from federation.api.typeconfig import FederatableType
from federation.kube.client import Client
from hack.tools.bench import dashboard
from hack.tools.bench.figures import Figures
from hack.tools.bench.floor import USERS, in_parallel
from hack.tools.stage import installed_fleet

MEMBERS = ("ap-1", "eu-1", "us-1")
_NAMESPACES, _RUNS = 50, 5
_LABELS = {"app": "shop"}
_CONTAINER = {"name": "app", "image": "example.com/shop:1", "ports": [{"containerPort": 8080}]}
_POD = {"metadata": {"labels": _LABELS}, "spec": {"containers": [_CONTAINER]}}
_TEMPLATES: tuple[tuple[kinds.Kind, Json], ...] = (
    (kinds.CONFIG_MAP, {"data": {"settings": "x" * 1024}}),
    (kinds.DEPLOYMENT, {"spec": {"selector": {"matchLabels": _LABELS}, "template": _POD}}),
    (kinds.SERVICE, {"spec": {"selector": _LABELS, "ports": [{"port": 80}]}}),
)


async def seed(client: Client, count: int) -> None:
    """That many objects of three kinds, on three members. One in a hundred is failing."""
    checked = {"conditions": [_condition("Ready", "True", "ClusterReady")]}
    for name in MEMBERS:
        await _store(
            client, kinds.CLUSTER, kinds.CLUSTER.new(name, SYSTEM_NAMESPACE, spec={}), checked
        )
    for n in range(_NAMESPACES):
        await client.create(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(f"team-{n}"))

    async def one(n: int) -> None:
        target, template = _TEMPLATES[n % len(_TEMPLATES)]
        kind = FederatableType(target).federated
        spec = {"placement": {"clusterSelector": {}}, "template": template}
        obj = kind.new(f"app-{n}", f"team-{n % _NAMESPACES}", spec=spec)
        record = {"finalizers": [SYNC_FINALIZER], "annotations": {HOLDERS: ",".join(MEMBERS)}}
        obj["metadata"] |= record | {"labels": _LABELS}
        await _store(client, kind, obj, _status(failing=n % 100 == 0))

    await in_parallel(USERS, one, range(count))


async def _store(client: Client, kind: kinds.Kind, obj: Json, status: Json) -> None:
    namespace, name = obj["metadata"]["namespace"], obj["metadata"]["name"]
    await client.create(kind.path(namespace), obj)
    await client.patch(f"{kind.path(namespace, name)}/status", {"status": status})


def _condition(name: str, truth: str, reason: str, message: str = "") -> Json:
    said = {"type": name, "status": truth, "reason": reason, "observedGeneration": 1}
    words = {"message": message} if message else {}
    return said | words | {"lastTransitionTime": timestamp(time.time())}


def _status(*, failing: bool) -> Json:
    entries: list[Json] = [
        {"name": name, "appliedGeneration": 1, "ready": True}
        | {"digest": secrets.token_hex(8), "fingerprint": secrets.token_hex(8)}
        for name in MEMBERS
    ]
    finding: tuple[str, ...] = ("True", "Succeeded")
    if failing:
        entries[1] |= {"status": "UpdateFailed", "ready": False, "message": "exceeded quota"}
        finding = ("False", "UpdateFailed", f"{MEMBERS[1]}: exceeded quota")
    good = len(MEMBERS) - failing
    return {
        "observedGeneration": 1,
        "summary": {"selected": len(MEMBERS), "applied": good, "ready": good},
        "conditions": [_condition(name, *finding) for name in ("Synced", "Propagation", "Ready")],
        "clusters": entries,
    }


async def bench(figures: Figures) -> None:
    """`federation status` and the dashboard, on 5,000 objects."""
    count = figures.count or 5000
    async with installed_fleet((), print) as fleet:
        print(f"Writing {count} objects with their statuses", flush=True)
        await seed(fleet.host.client, count)
        command = ("-m", "federation", "status", "-A", "--kubeconfig", fleet.kubeconfig)
        for _ in figures.runs:
            began = time.perf_counter()
            process = await asyncio.create_subprocess_exec(
                sys.executable, *command, stdout=asyncio.subprocess.PIPE
            )
            page, _ = await process.communicate()
            figures.add("status -A (s)", time.perf_counter() - began, 3)
            figures.add("Objects not listed", count - page.count(b"/app-"), 0)
        await dashboard.measure(fleet, count, figures)
