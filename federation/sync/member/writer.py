"""Write one copy so that it ends where a create would, or find out by dry run how it would end.

The common edit is one apply. Where the server's merge is refused or leaves something behind, the
copy is read, merged here and written with a conditional patch.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from federation.api.kinds import SERVICE, Kind
from federation.api.meta import Json
from federation.kube.client import Client
from federation.kube.errors import ApiError, Conflict, Details, NotFound, Status, StatusCause
from federation.policy.defaults import lacks_empties, leftovers
from federation.policy.draft import Draft
from federation.policy.fields import Path, alike, set_of, spelled
from federation.policy.managed_fields import REPLICAS, FieldManagers
from federation.policy.observed import Live
from federation.policy.refusals import Refusal, may_recreate, needs_new_object
from federation.policy.render import Copy, digest_of
from federation.policy.steps import Written, drift_of

_RECORD_TRIES = 8
_DRY_RUN_LIMIT = 64
# An apply refuses unknown fields, where other writes would drop them silently.
_STRICT = {"fieldValidation": "Strict"}
_DRY = {"dryRun": "All"}


class Writer:
    def __init__(
        self,
        client: Client,
        kind: Kind,
        copy: Copy,
        body: Json,
        people: Sequence[str],
        *,
        dry_run: bool = False,
        before_write: Callable[[], None] = lambda: None,
    ) -> None:
        """`body` is what to apply. `before_write` is called before all writes but the first."""
        kind = replace(kind, version=body["apiVersion"].rpartition("/")[2])
        self._client, self._copy, self._body, self._people = client, copy, body, people
        self._collection = kind.path(copy.ref.namespace)
        self._path = kind.path(copy.ref.namespace, copy.ref.name)
        self._dry_run, self._query = dry_run, _DRY if dry_run else {}
        self._before_write = before_write
        self._dry_runs, self._adopting = 0, False
        self._removes_drift = copy.removes_drift

    async def create(self) -> Json:
        try:
            return await self._client.apply(self._path, self._body, **self._query)
        except ApiError as error:
            if not refusal_of(error).may_be_of_merge:
                raise
        self._before_write()
        created = await self._client.create(self._collection, self._new(), **_STRICT, **self._query)
        return await self._record(created, self._body)

    async def update(self, live: Live, written: Written | None = None) -> Json:
        """Raises Conflict unless the copy is still as `live` says. `written` is our last write."""
        is_repair = written is not None and written.digest == self._copy.digest
        # What another writer changed is theirs, and would stay when the template drops it.
        earlier = written.overwritten(self._copy, live) if written else None
        self._adopting = not (live.managed or is_repair)
        if self._removes_drift and live.managed and drift_of(self._copy, live):
            try:
                return await self._rewrite(await self._read(live.version), live)
            except ApiError as error:
                if not refusal_of(error).faults_template:
                    raise
            # Drift that the server will not give up must neither stall an edit nor cost the copy.
            self._removes_drift = False
        # A repair removes nothing, and must not start a fight with whoever shares a field.
        untidy = not live.ownership.on_record or (live.ownership.shared and not is_repair)
        version = live.version
        if (untidy or earlier) and live.managed and not self._dry_run:
            found = await self._read(version, metadata_only=live.ownership.on_record)
            owners = FieldManagers.of(found).inherited()
            defaults = () if live.ownership.on_record else await self._defaults(found, owners)
            entries = owners.tidied(reclaimed=earlier, dropped=defaults)
            tidied = await self._set_owners(found, entries)
            version = tidied["metadata"]["resourceVersion"]
            self._before_write()
        try:
            reply = await self._client.apply(self._path, self._at(version), **self._query)
        except ApiError as error:
            refusal = refusal_of(error)
            if not refusal.may_be_of_merge:
                raise
            create = await self._try_create() if refusal.status == 422 else None
            if create and refusal_of(create).final:
                raise
            return await self._rewrite(await self._read(version), live)
        stale = await self._leftovers(reply)
        # Only an apply that has changed what we own can have emptied something.
        reshaped = digest_of(FieldManagers.of(reply).ours) != live.ownership.ours
        emptied = reshaped and lacks_empties(self._copy.ref.kind, self._body, reply)
        if self._dry_run and (stale or emptied or (untidy and live.managed)):  # Nothing was stored.
            return await self._rewrite(await self._read(version), live, stale)
        if stale or emptied:
            return await self._rewrite(reply, live, stale)
        return reply if live.managed else await self._record(reply)

    async def try_update(self, live: Live) -> Json | None:
        """As `update`, with None for a refusal that the copy is to blame for."""
        try:
            return await self.update(live)
        except ApiError as error:
            if isinstance(error, NotFound) or error.code in (400, 403) or refusal_of(error).final:
                return None
            raise

    async def recreates(self, live: Live, error: ApiError) -> bool:
        """Whether a refused update is answered by deleting the copy and creating it again."""
        if isinstance(error, Conflict) or error.code >= 500 or not may_recreate(self._copy, live):
            return False
        refused = await self._try_create()
        create = refusal_of(refused) if refused else None
        if refused and create and create.is_outage:
            raise refused  # The update's own refusal would stall the copy, and put off the retry.
        return needs_new_object(self._copy.ref, refusal_of(error), create)

    async def as_new(self) -> Json | None:
        """What a create would store. The old copy holds the name, so this has another."""
        body = self._new()
        body["metadata"]["name"] = f"x{secrets.token_hex(12)}"
        with suppress(ApiError):  # It can clash with the old copy in more than its name.
            return await self._client.create(self._collection, body, **_DRY)
        return None

    async def _try_create(self) -> ApiError | None:
        """A server checks everything else before it finds that the name is taken."""
        try:
            await self._client.create(self._collection, self._new(), **_STRICT, **_DRY)
        except ApiError as error:
            return None if error.reason == "AlreadyExists" else error
        return None

    async def _leftovers(self, reply: Json) -> list[Path]:
        stale = leftovers(self._copy.ref.kind, self._body, reply)
        new = await self.as_new() if stale else None
        # A webhook or a default may give a create the same.
        rightful = set(alike(reply, new, set_of(stale))) if new else ()
        return [path for path in stale if path not in rightful]

    async def _defaults(self, found: Json, owners: FieldManagers) -> list[Path]:
        """Defaults that another writer owns. They would keep a removed field as an empty shell."""
        new = await self.as_new() if (candidates := owners.maybe_defaults) else None
        return list(alike(found, new, candidates)) if new else []

    async def _rewrite(self, found: Json, live: Live, stale: Sequence[Path] = ()) -> Json:
        owners, unwanted = FieldManagers.of(found), list(stale)
        if live.managed:
            owners = owners.inherited()
            if self._removes_drift:
                scaling = REPLICAS if self._copy.retain_replicas else None
                unwanted += (path for path in owners.drift(self._people) if path != scaling)
            owners = FieldManagers(owners.tidied(dropped=unwanted))
        # The server converts the copy to each entry's version, which may lack a newer field.
        entries = [entry | {"apiVersion": self._body["apiVersion"]} for entry in owners.entries]
        draft = Draft(self._body, found, owners, unwanted)
        change = draft.patch(await self._clashes(draft))
        version = found["metadata"]["resourceVersion"]
        change.append({"op": "add", "path": "/metadata/resourceVersion", "value": version})
        change.append({"op": "add", "path": "/metadata/managedFields", "value": entries})
        self._before_write()
        reply = await self._client.patch(self._path, change, **_STRICT, **self._query)
        reply = await self._record(reply, self._body)
        if not (left := await self._leftovers(reply)):
            return reply
        if not stale:
            return await self._rewrite(found if self._dry_run else reply, live, left)
        if self._copy.ref.kind == SERVICE.group_kind:
            raise _immutable(spelled(left[0]))
        return reply

    async def _clashes(self, draft: Draft) -> list[Path]:
        """The extras that must go for the server to accept the draft, and no others."""
        dropped: list[Path] = []
        first = None
        while error := await self._try_patch(draft.patch(dropped)):
            first, refusal = first or error, refusal_of(error)
            suspects = draft.suspects(path for path, _ in refusal.causes)
            if not (refusal.may_be_of_merge and suspects) or self._dry_runs > _DRY_RUN_LIMIT:
                raise first
            dropped += suspects
        groups = _halves(dropped)
        while groups:
            if self._dry_runs > _DRY_RUN_LIMIT and first:
                raise first
            group = groups.pop()
            rest = sorted(set(dropped) - set(group))
            if await self._try_patch(draft.patch(rest)):
                groups += _halves(group)
            else:
                dropped = rest
        return dropped

    async def _try_patch(self, change: list[Json]) -> ApiError | None:
        self._dry_runs += 1
        try:
            await self._client.patch(self._path, change, **_STRICT, **_DRY)
        except ApiError as error:
            if not refusal_of(error).faults_template:
                raise
            return error
        return None

    async def _record(self, reply: Json, written: Json | None = None) -> Json:
        """Settle who owns what after a write. Returns a state of the copy that the write left."""
        if self._dry_run:
            return reply
        found = reply
        defaults = await self._defaults(reply, FieldManagers.of(reply)) if self._adopting else ()
        for _ in range(_RECORD_TRIES):
            with suppress(Conflict):  # A workload's controller answers each write with its status.
                entries = FieldManagers.of(found).tidied(
                    written=written, adopting=self._adopting, dropped=defaults
                )
                recorded = await self._set_owners(found, entries)
                return recorded if found is reply else reply
            found = await self._client.get(self._path, metadata_only=True)
            if found["metadata"]["uid"] != reply["metadata"]["uid"]:
                break
        return reply

    async def _set_owners(self, found: Json, entries: list[Json]) -> Json:
        if entries == FieldManagers.of(found).entries:
            return found
        self._before_write()
        metadata = {
            "resourceVersion": found["metadata"]["resourceVersion"],
            "managedFields": entries,
        }
        return await self._client.patch(self._path, {"metadata": metadata})

    async def _read(self, version: str, *, metadata_only: bool = False) -> Json:
        found = await self._client.find(self._path, metadata_only=metadata_only)
        if found is None or found["metadata"]["resourceVersion"] != version:
            raise Conflict(409, Status(reason="Conflict"))
        return found

    def _at(self, version: str) -> Json:
        metadata = self._body["metadata"]
        if "resourceVersion" not in metadata or metadata["resourceVersion"] == version:
            return self._body
        return self._body | {"metadata": metadata | {"resourceVersion": version}}

    def _new(self) -> Json:
        metadata = self._body["metadata"].items()
        return self._body | {
            "metadata": {key: v for key, v in metadata if key not in ("uid", "resourceVersion")}
        }


def refusal_of(error: ApiError) -> Refusal:
    causes = [(cause.field, cause.message) for cause in error.details.causes]
    return Refusal(error.code, error.reason, str(error), causes)


def _halves(paths: list[Path]) -> list[list[Path]]:
    return [paths[: len(paths) // 2], paths[len(paths) // 2 :]] if len(paths) > 1 else []


def _immutable(field: str) -> ApiError:
    """For a field that the server puts back without a word."""
    words = "it has left the template, but may not change once set"
    details = Details(causes=[StatusCause(field=field, message=words)])
    return ApiError(422, Status(reason="Invalid", message=f"{field}: {words}", details=details))
