"""Labelled objects on one member whose owner is gone. They pass to an heir, or lose the label."""

import time
from collections.abc import Callable

import structlog

from federation.api import kinds
from federation.api.kinds import Ref
from federation.api.meta import seconds
from federation.policy.placement import Member
from federation.sync.member.cache import MemberCache
from federation.sync.member.engine_api import EngineApi
from federation.sync.member.heirs import HeirCheck

log = structlog.get_logger()


class Strays:
    def __init__(self, engine: EngineApi, cache: MemberCache, member: Callable[[], Member]) -> None:
        self._engine, self._cache, self._member = engine, cache, member
        self._spared_until: dict[Ref, float] = {}

    def spare(self, owner: Ref) -> None:
        """Leave an unknown owner's copies alone for the grace period."""
        grace = seconds(self._engine.host.settings.unclaimed_copy_grace)
        self._spared_until[owner] = time.monotonic() + grace

    def forget(self, owner: Ref) -> None:
        self._spared_until.pop(owner, None)

    def take_due(self) -> list[Ref]:
        """The owners whose grace has ended."""
        now = time.monotonic()
        due = [owner for owner, until in self._spared_until.items() if until <= now]
        for owner in due:
            self.forget(owner)
        return due

    async def release(self, owner: Ref) -> None:
        engine, cache = self._engine, self._cache
        if jobs := cache.get(kinds.JOB.group_kind):
            jobs.ended = {ref: job for ref, job in jobs.ended.items() if job.claimant(ref) != owner}
        source = engine.objects.sources.get(owner.kind)
        if not source or owner in self._spared_until or not cache.held_for(owner):
            return
        if not await source.is_absent(owner):
            return
        if await engine.host.is_uninstalling(source.kind) or self._member().cordoned:
            self.spare(owner)
            return
        view, member = engine.view(time.monotonic()), self._member()
        for ref in cache.held_for(owner):
            copies = cache.get(ref.kind)
            live = copies.cached(ref) if copies else None
            if not (copies and live and live.claimant(ref) == owner):
                continue
            heir = await view.heir(ref, live, member, HeirCheck(copies.client).can_apply, firm=True)
            if owner in engine.objects:  # It was created again during those reads.
                return
            if heir:
                await copies.hand_over(ref, live, heir.owner)
                log.info("handed over a stray", member=member.name, copy=str(ref))
            else:
                await copies.release(ref, live)
                log.info("released a stray", member=member.name, copy=str(ref))
