"""One process of the controller: it stands by until it leads or has shards."""

import asyncio
from dataclasses import replace
from functools import partial
from itertools import count
from typing import NoReturn

import structlog

from federation.api import kinds
from federation.api.meta import seconds
from federation.api.names import FIELD_MANAGER, LEASE
from federation.api.settings import Settings
from federation.controllers import installation
from federation.controllers.kubefed_lock import KubeFedLock
from federation.controllers.manager import run_controllers
from federation.controllers.member_files import MemberFiles
from federation.kube.client import Client
from federation.kube.errors import KubeError
from federation.kube.kubeconfig import Access
from federation.kube.lease import Election, Timings
from federation.kube.queue import backoff
from federation.kube.shards import Shards, Share, Work, announcement
from federation.kube.tasks import forever, loops
from federation.sync.host import Host

log = structlog.get_logger()


class Mandate:
    """What this replica may work on: everything while it leads, or else its shards."""

    def __init__(self, client: Client, namespace: str, timings: Timings, shards: int) -> None:
        """The client must be one whose writes do not depend on `holds`."""
        self.election = Election(client, namespace, LEASE, timings, announcement(shards))
        self._shards, self._is_sharded = Shards(client, namespace, LEASE, timings), shards > 1
        self.election.holder_changed = self._shards.news.set
        self.holds = self._shards.holds if self._is_sharded else self.election.holds

    async def run(self, work: Work) -> NoReturn:
        async def alone() -> None:
            await self._shards.vacated()
            await work(Share())

        if not self._is_sharded:
            await self.election.run(alone)
        # Commands read a held Lease as a fleet that is being looked after.
        self.election.is_eligible = self._shards.are_covered
        async with loops(self.election.run(forever)):
            await self._shards.run(self.election.identity, work)


def fenced_host(
    access: Access, namespace: str, settings: Settings, mandate: Mandate | None
) -> Host:
    """Its own client, and those of its members, write only during a term. The caller closes it."""
    may_write = mandate.holds if mandate else lambda: True
    timeout = seconds(settings.request_timeout)
    client = Client(access, manager=FIELD_MANAGER, timeout=timeout, may_write=may_write)
    return Host(client, namespace, settings, may_write=may_write)


async def run_replica(host: Host, files: MemberFiles, mandate: Mandate | None) -> NoReturn:
    async def work(share: Share) -> None:
        # A copy, so that no Event or read of one term is left over for the next.
        sharer = replace(host, share=share)
        host.metrics.leader.set(1)
        host.metrics.share.set(len(share.shards) / share.count)
        log.info("working")
        try:
            async with loops(_provide_default_types(sharer)):
                await run_controllers(sharer, files)
        finally:
            host.metrics.stand_by()

    async def term(share: Share) -> NoReturn:
        await KubeFedLock(host).while_free(partial(work, share))

    if mandate:
        await mandate.run(term)
    await term(Share())


async def _provide_default_types(host: Host) -> None:
    """One `kubectl apply` cannot hold both a CRD and its objects, so the types start here."""
    client, namespace, needed = host.client, host.system_namespace, False
    for failures in count(1) if host.runs_fleet else ():
        try:
            needed = needed or not await client.items(kinds.TYPE_CONFIG.path(namespace))
            if needed and not await host.is_uninstalling(kinds.TYPE_CONFIG):
                await installation.create_default_types(client, namespace)
                log.info("created the default types")
            return
        except KubeError as error:
            log.warning("cannot create the default types", error=str(error))
            await asyncio.sleep(backoff(failures))
