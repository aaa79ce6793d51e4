"""Asks a member, by reads and dry runs, whether an heir could apply a copy right now."""

from collections.abc import Sequence

from federation.api.kinds import JOB, Kind, define
from federation.api.meta import Json
from federation.api.names import OPTIONAL
from federation.kube import discovery
from federation.kube.client import Client
from federation.kube.errors import ApiError
from federation.policy.changes import changed_fields
from federation.policy.observed import Live, Target, observe
from federation.policy.removals import Claim
from federation.policy.render import Copy
from federation.policy.steps import apply_body
from federation.sync.member.copies import distrusting
from federation.sync.member.writer import Writer


class HeirCheck:
    """It remembers its answers, so it is made for one short piece of work."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._resources: dict[str, Sequence[discovery.Served]] = {}
        self._in_place: dict[Copy, bool] = {}

    async def can_apply(self, live: Live, claim: Claim) -> bool:
        try:
            with distrusting():
                return bool(claim.copy and await self._can_apply(live, claim.copy, claim.after))
        except ApiError as error:  # It can quote the heir's Secret, in another owner's status.
            raise error.discreet() from None

    async def _can_apply(self, live: Live, copy: Copy, lower_waves: Sequence[Copy]) -> bool:
        for lower in lower_waves:
            if lower not in self._in_place:
                self._in_place[lower] = await self._is_in_place(lower)
            if not (self._in_place[lower] or _is_expiring_job(lower)):
                return False
        if not all(self._in_place[lower] for lower in lower_waves):
            # Only Jobs with a TTL are left, which a new owner runs again. They may delay metadata.
            return await self._is_in_place(copy)
        served = await self._served(copy)
        return served is not None and bool(await self._dry_run(served, copy, live))

    async def _is_in_place(self, copy: Copy) -> bool:
        """Whether a copy is there and ready, and the heir would change only its metadata."""
        if (served := await self._served(copy)) is None:
            return copy.annotated(OPTIONAL)
        kind = _kind_of(served)
        if (found := await self._client.find(kind.path(*copy.ref[1:]))) is None:
            return False
        live = observe(found, Target(kind), has_status=served.has_status)
        after = await self._dry_run(served, copy, live) if live.verdict.ready else None
        changes = changed_fields(found, after) if after else None
        return changes is not None and all(path.startswith("metadata.") for path in changes)

    async def _dry_run(self, served: discovery.Served, copy: Copy, live: Live) -> Json | None:
        body = apply_body(copy, live)
        writer = Writer(self._client, _kind_of(served), copy, body, (), dry_run=True)
        return await writer.try_update(live)

    async def _served(self, copy: Copy) -> discovery.Served | None:
        if (version := copy.body["apiVersion"]) not in self._resources:
            listed = await discovery.resources(self._client, version)
            self._resources[version] = list(listed.values())
        return next((s for s in self._resources[version] if s.kind == copy.body["kind"]), None)


def _is_expiring_job(copy: Copy) -> bool:
    spec = copy.body.get("spec")
    has_ttl = isinstance(spec, dict) and spec.get("ttlSecondsAfterFinished") is not None
    return has_ttl and copy.ref.kind == JOB.group_kind


def _kind_of(served: discovery.Served) -> Kind:
    return define(served.api_version, served.kind, served.plural, namespaced=served.namespaced)
