"""One member's client and health checks, which decide whether its lane may work."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from federation.api.meta import seconds
from federation.api.names import FIELD_MANAGER
from federation.api.reasons import Code
from federation.kube.client import Client
from federation.kube.errors import ApiError, BadCredentials, KubeError
from federation.kube.intake import UNTRUSTED
from federation.kube.kubeconfig import Access
from federation.kube.tasks import loops
from federation.policy.health import Health, Probe, State
from federation.policy.orders import Trouble
from federation.sync.lane import Lane

_VERSION_SECONDS = 300


class Link:
    def __init__(self, lane: Lane, health: Health, checked: Callable[[], None]) -> None:
        self.lane, self.health = lane, health
        self.version, self._version_due = "", 0.0
        self.probed = False
        """Whether the present credentials have been checked."""
        self._host, self._checked = lane.host, checked
        self._check = lane.host.settings.cluster_health_check
        self._access: Access | str = ""
        self._changed = asyncio.Event()

    def use(self, access: Access | str) -> None:
        """Switch to these credentials, or to the reason why there are none."""
        if access != self._access:
            if self._access:
                self.health = Health()  # What the old ones earned says nothing of the new.
            self._access, self.probed = access, False
            self._changed.set()

    async def run(self) -> NoReturn:
        async with loops(self.lane.run()) as running:
            while True:
                await self._changed.wait()
                self._changed.clear()
                self.lane.connect(None, self.lane.trouble)
                await running.stop("monitor")
                running.start("monitor", self._monitor(self._access))

    async def _monitor(self, access: Access | str) -> None:
        try:
            if isinstance(access, str):
                raise BadCredentials(access)
            client = Client(
                access,
                manager=FIELD_MANAGER,
                timeout=seconds(self._host.settings.request_timeout),
                may_write=self._host.may_write,
                count=self._host.metrics.request_counter(self.lane.member.name),
                limits=UNTRUSTED,
            )
        except BadCredentials as error:
            return self._take(Probe(State.MALFORMED, str(error)), None)
        async with client:
            if self.health.shown:
                self.lane.connect(client)
            while True:
                self._take(await self._probe(client), client)
                await asyncio.sleep(seconds(self._check.period))

    async def _probe(self, client: Client) -> Probe:
        limit = seconds(self._check.timeout)
        try:
            await client.authenticate()
            await client.request("GET", "/readyz", timeout=limit)
        except BadCredentials as error:
            return Probe(State.NOT_READY, str(error))
        except ApiError as error:
            if error.code == 401:
                return Probe(State.NOT_READY, "the member refuses our credentials (401)")
            return Probe(State.NOT_READY, f"/readyz answers with HTTP {error.code}")
        except KubeError as error:
            return Probe(State.OFFLINE, str(error))
        if not self.version or time.monotonic() > self._version_due:
            with suppress(KubeError):
                reply = client.decode(await client.request("GET", "/version", timeout=limit))
                self.version = str(reply.get("gitVersion", ""))[:64]
                self._version_due = time.monotonic() + _VERSION_SECONDS
        return Probe(State.READY)

    def _take(self, probe: Probe, client: Client | None) -> None:
        self.health, self.probed = self.health.after(probe, self._check), True
        shown = self.health.shown or probe
        if shown.state == State.READY:
            self.lane.connect(client)
        else:
            self.lane.connect(None, Trouble(Code.CLUSTER_NOT_READY, shown.message))
        self._checked()
