"""One process of the controller: it stands by until it leads or has shards."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

import structlog

from federation.api.kinds import is_confidential
from federation.api.meta import seconds
from federation.api.names import FIELD_MANAGER, LEASE
from federation.api.settings import Settings
from federation.controllers.default_types import provide_default_types
from federation.controllers.kubefed_lock import KubeFedLock
from federation.controllers.manager import run_controllers
from federation.controllers.members.files import MemberFiles
from federation.kube.client import Client
from federation.kube.kubeconfig import Access
from federation.kube.lease import Election, Timings
from federation.kube.shards import Shards, Share, Work, announcement
from federation.kube.tasks import forever, loops
from federation.sync.engine import Engine
from federation.sync.host import Host

log = structlog.get_logger()


class Leadership:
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
    access: Access, namespace: str, settings: Settings, leadership: Leadership | None
) -> Host:
    """A Host whose clients write only while this replica leads. The caller closes its client."""
    may_write = leadership.holds if leadership else lambda: True
    client = Client(
        access,
        manager=FIELD_MANAGER,
        timeout=seconds(settings.request_timeout),
        may_write=may_write,
        is_confidential=is_confidential,
    )
    return Host(client, namespace, settings, may_write=may_write)


async def run_replica(host: Host, files: MemberFiles, leadership: Leadership | None) -> NoReturn:
    async def work(share: Share) -> None:
        # A copy, so that no Event or read of one term is left over for the next.
        sharer = replace(host, share=share)
        host.metrics.leader.set(1)
        host.metrics.share.set(len(share.shards) / share.count)
        log.info("working")
        try:
            async with loops(provide_default_types(sharer)):
                await run_controllers(Engine(sharer), files)
        finally:
            host.metrics.stand_by()

    async def term(share: Share) -> NoReturn:
        await KubeFedLock(host).while_free(partial(work, share))

    if leadership:
        await leadership.run(term)
    await term(Share())
