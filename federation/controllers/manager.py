"""Runs every controller over one engine."""

from typing import NoReturn

from federation.controllers.members.controller import Members
from federation.controllers.members.files import MemberFiles
from federation.controllers.scheduling import Scheduler
from federation.controllers.tiers.controller import Tiers
from federation.controllers.types import Types
from federation.kube.tasks import loops
from federation.sync.engine import Engine


async def run_controllers(engine: Engine, files: MemberFiles) -> NoReturn:
    host, members = engine.host, Members(engine, files)
    async with loops(host.events.run(), engine.run(), members.run()) as running:
        if host.settings.schedule_replicas:
            running.start(Scheduler, Scheduler(engine).run())
        # A plan made before the members are known would select none of them.
        await members.listed.wait()
        if host.runs_fleet:
            running.start(Tiers, Tiers(engine).run())
        await Types(engine).run()
