"""Reads which cluster is behind a name, and compares the names that claim the same one.

Nothing is written to a member for this. Each API server renews a Lease that holds a random id and
the time to the microsecond, so those Leases are a mark that no clone shares and no liar can guess.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated

import msgspec

from federation.api import kinds
from federation.kube import lease
from federation.kube.client import Client
from federation.kube.errors import ApiError, KubeError, Unreachable
from federation.kube.tasks import gathered
from federation.policy.render import digest_of

_NAMESPACE = "kube-system"
_API_SERVERS = {"labelSelector": "apiserver.kubernetes.io/identity=kube-apiserver"}
_DENIED = (403, 404)
_ROUNDS = 3  # A renewal can fall between the reads of one round, but not of every round.
_RETRY_SECONDS = 0.2

_Uid = Annotated[str, msgspec.Meta(pattern=r"^[!-~]{1,128}\Z")]


@dataclass
class SeenCluster:
    """The cluster behind one connection."""

    client: Client
    identity: str
    marks: frozenset[str] | None = None
    at: float = field(default_factory=time.monotonic)


async def read_identity(client: Client, timeout: float) -> str:
    """The uid of kube-system, or empty if the member does not let us read it."""
    try:
        reply = await client.request("GET", kinds.NAMESPACE.path(name=_NAMESPACE), timeout=timeout)
        return str(msgspec.convert(client.decode(reply)["metadata"]["uid"], _Uid))
    except (KeyError, TypeError, msgspec.ValidationError):
        raise Unreachable("the member sent a malformed object") from None
    except ApiError as error:
        if error.code in _DENIED:
            return ""
        raise


async def compare(clusters: Sequence[SeenCluster], timeout: float) -> None:
    """Set each cluster's `marks`, read at the same moments, so that equal clusters share one."""
    marks: dict[Client, list[str]] = {cluster.client: [] for cluster in clusters}
    for _ in range(_ROUNDS):
        shown = await gathered(_read_mark(client, timeout) for client in marks)
        marks = {c: [*marks[c], mark] for c, mark in zip(marks, shown, strict=True) if mark}
    for cluster in clusters:
        cluster.marks = frozenset(marks.get(cluster.client, ()))


async def _read_mark(client: Client, timeout: float) -> str:
    """A digest of the API servers' Leases. Empty if there are none, or no answer in time."""
    with suppress(TimeoutError, KeyError, TypeError):
        async with asyncio.timeout(timeout):
            while True:
                try:
                    reply = await client.request("GET", lease.collection(_NAMESPACE), _API_SERVERS)
                    specs = [found["spec"] for found in client.decode(reply)["items"]]
                    held = [[spec["holderIdentity"], spec["renewTime"]] for spec in specs]
                    return digest_of(held) if held else ""
                except KubeError as error:
                    if isinstance(error, ApiError) and error.code in _DENIED:
                        break
                await asyncio.sleep(_RETRY_SECONDS)
    return ""
