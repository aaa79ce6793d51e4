"""What the owner of a scheduled Deployment does: change its total and its weights."""

import random

from federation.api import kinds
from federation.api.scheduling import PREFERENCE
from federation.api.typeconfig import FederatableType
from federation.kube.client import Client
from hack.tools.chaos.record import EVERY_MEMBER
from hack.tools.chaos.reorganising import TENANTS
from hack.tools.chaos.schedule_checker import SCHEDULED
from hack.tools.chaos.work import deployment
from hack.tools.chaos.writes import apply

_TARGET = FederatableType(kinds.DEPLOYMENT).federated


class ScheduleWork:
    def __init__(self, host: Client, rng: random.Random) -> None:
        self._host, self._random = host, rng

    async def prepare(self) -> None:
        spec = {"template": deployment(SCHEDULED, "web.1:fine"), "placement": {"clusters": []}}
        await apply(self._host, _TARGET, _TARGET.new(SCHEDULED, TENANTS[0], spec=spec))
        await self.step()

    async def step(self) -> None:
        rng = self._random
        spec = {
            "targetKind": _TARGET.kind,
            "totalReplicas": rng.randint(1, 7),
            "rebalance": rng.random() < 0.5,
            "clusters": {member: {"weight": rng.randint(1, 3)} for member in EVERY_MEMBER},
        }
        await apply(self._host, PREFERENCE, PREFERENCE.new(SCHEDULED, TENANTS[0], spec=spec))
