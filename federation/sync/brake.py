"""Holds removals when one change to a member or to a namespace's placement causes too many.

Plans give the count, which is taken at the change. The hold and its approval are annotations on
the object that changed, and both name that very change. A hold stands, however few copies remain,
until it is approved or nothing is left to remove. A change to a member reaches all shards, so each
replica may remove only its share of the limit. Its hold binds all.
"""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

import structlog

from federation.api import kinds
from federation.api.kinds import Kind, Ref
from federation.api.meta import Metadata, metadata_of
from federation.api.names import APPROVED_REMOVALS, HELD_REMOVALS
from federation.api.reasons import Code
from federation.api.typeconfig import FederatableType
from federation.kube.queue import WorkQueue
from federation.kube.tasks import loops
from federation.policy.orders import Cause, Trouble
from federation.policy.render import digest_of
from federation.sync.stakes import at_stake

if TYPE_CHECKING:
    from federation.sync.engine import Engine

_REVIEW_SECONDS = 0.5
_JOINT = "+ copies"

log = structlog.get_logger()


class Brake:
    def __init__(self, engine: "Engine") -> None:
        self._engine, self._host = engine, engine.host
        self._pending: dict[Cause, set[tuple[Ref, str]]] = {}
        self._causes: dict[tuple[Ref, str], Cause] = {}
        self._uncounted: dict[Cause, set[tuple[Ref, str]]] = {}
        self._held: dict[Cause, set[tuple[Ref, str]]] = {}
        """The removals of the held change that are still pending. With none, it was undone."""
        self._approved: dict[Cause, str] = {}
        self._marked: set[Cause] = set()
        self._approved_labels: dict[str, Mapping[str, str]] = {}
        self._queue = WorkQueue("brake", self._review, 4)
        engine.listeners.append(self._owner_changed)

    async def run(self) -> NoReturn:
        self._host.metrics.held_removals.set_function(
            lambda: sum(self._count(cause) for cause in self._pending if self.holds(cause))
        )
        async with loops(self._queue.run()):
            while True:
                await asyncio.sleep(_REVIEW_SECONDS)
                # Not only when a removal is due: the member may be away, and the count fall.
                for cause in list(self._uncounted) if self._engine.is_planned else ():
                    self.holds(cause)
                for name, member in self._engine.members.items():
                    outdated = member.labels != self._approved_labels.get(name)
                    if HELD_REMOVALS in member.annotations or (
                        outdated and APPROVED_REMOVALS in member.annotations
                    ):
                        self._marked.add(Cause("member", name))
                for cause in self._marked:
                    self._queue.add(cause)

    def track(self, ref: Ref, member: str, cause: Cause | None) -> None:
        """Note why a removal is pending, or with None that it is not."""
        key = ref, member
        if (before := self._causes.get(key)) == cause:
            return
        if before:
            del self._causes[key]
            self._pending[before].remove(key)
            if not self._pending[before]:
                del self._pending[before]
            for removals in (self._held, self._uncounted):
                removals.get(before, set()).discard(key)
        if cause:
            self._causes[key] = cause
            self._pending.setdefault(cause, set()).add(key)
            self._uncounted.setdefault(cause, set()).add(key)
            self._approved.pop(cause, None)  # It may be another change than the one approved.

    def holds(self, cause: Cause) -> Trouble | None:
        limit, mark = self._limit(cause), self._cached_mark(cause)
        if cause in self._uncounted and self._engine.is_planned:
            removals, is_resumed = self._uncounted.pop(cause), mark and cause not in self._held
            if is_resumed or self._count(cause) > limit:
                self._held.setdefault(cause, set()).update(removals)
        is_joint = self._is_joint(cause, mark)
        if cause in self._approved or not (is_joint or self._held.get(cause)):
            return None
        if cause not in self._marked:
            self._marked.add(cause)
            self._queue.add(cause)
        amount = "too many" if is_joint or self._is_shared(cause) else f"over {limit}"
        message = f"a change to {cause.sort} {cause.name} would remove {amount} copies; "
        return Trouble(Code.REMOVAL_HELD, message + _remedy(cause), True)

    def _cached_mark(self, cause: Cause) -> str:
        if cause.sort == "member":
            member = self._engine.members.get(cause.name)
            return member.annotations.get(HELD_REMOVALS, "") if member else ""
        owner = self._engine.owners.get(Ref(kinds.NAMESPACE.group_kind, "", cause.name))
        return owner.obj.metadata.annotations.get(HELD_REMOVALS, "") if owner else ""

    def _is_shared(self, cause: Cause) -> bool:
        return cause.sort == "member" and len(self._host.share.shards) < self._host.share.count

    def _is_joint(self, cause: Cause, mark: str) -> bool:
        """Whether a stored mark counts for more, or for other shards, than this replica has."""
        return bool(mark) and (_JOINT in mark or self._is_shared(cause))

    def _limit(self, cause: Cause) -> int:
        limit, share = self._host.settings.removal_limit, self._host.share
        return limit * len(share.shards) // share.count if self._is_shared(cause) else limit

    def _count(self, cause: Cause) -> int:
        return len(at_stake(self._engine, self._pending.get(cause, ())))

    def _owner_changed(self, ref: Ref) -> None:
        owner = self._engine.owners.get(ref) if ref.kind == kinds.NAMESPACE.group_kind else None
        if owner and HELD_REMOVALS in owner.obj.metadata.annotations:
            self._marked.add(Cause("namespace", ref.name))

    def _changed_object(self, cause: Cause) -> tuple[Kind, str]:
        if cause.sort == "member":
            return kinds.CLUSTER, kinds.CLUSTER.path(self._host.system_namespace, cause.name)
        source = self._engine.sources.get(kinds.NAMESPACE.group_kind)
        kind = source.kind if source else FederatableType(kinds.NAMESPACE).federated
        return kind, kind.path(cause.name, cause.name)

    async def _review(self, cause: Cause) -> None:
        kind, path = self._changed_object(cause)
        found = await self._host.client.find(path, metadata_only=True)
        meta = metadata_of(found) if found else None
        marks = meta.annotations if meta else {}
        held, approved = marks.get(HELD_REMOVALS, ""), marks.get(APPROVED_REMOVALS, "")
        change, mark = _change(cause, meta) if meta else "", held or approved
        if meta and approved and not mark.endswith(change):  # At once, or it could serve twice.
            self._approved.pop(cause, None)
            return await self._mark(path, meta, None)
        if not self._engine.is_planned or (meta and not self._has_seen(cause, meta)):
            return None
        if meta and mark.endswith(change) and self._is_joint(cause, mark):
            return await self._review_joint(cause, path, meta)
        self.holds(cause)
        count = self._count(cause)
        is_approved = bool(held) and approved == held
        stands = self._held.get(cause) and not is_approved and self._costs_any(cause, count)
        if meta is None or (count <= self._limit(cause) and not stands):
            self._marked.discard(cause)
            self._held.pop(cause, None)
            self._approved.pop(cause, None)
            self._revisit(cause)
            return await self._mark(path, meta, None) if meta and mark else None
        if self._approved.get(cause) == change:
            return None
        if not self._held.get(cause):  # What remains is too much by itself.
            self._held[cause] = set(self._pending[cause])
        self._approved.pop(cause, None)
        if not held.endswith(change):
            copies = f"{count}{_JOINT if self._is_shared(cause) else ' copies'}"
            await self._mark(path, meta, f"{copies} {change}")
            log.warning("holding removals", cause=str(cause), copies=count)
            message = f"{copies} would be removed; {_remedy(cause)}"
            self._host.warn(kind, meta, Code.REMOVAL_HELD.value, message)
        elif approved == held:
            self._approve(cause, change)
        return None

    def _has_seen(self, cause: Cause, meta: Metadata) -> bool:
        """Whether plans follow the member's present labels, so that the count is theirs."""
        member = self._engine.members.get(cause.name) if cause.sort == "member" else None
        return member is None or member.labels == meta.labels

    def _costs_any(self, cause: Cause, count: int) -> bool:
        """An empty Namespace whose FederatedNamespace is being deleted is not worth a hold."""
        owners = self._engine.owners
        return count > sum(owners[ref].plan.deleting for ref, _ in self._pending.get(cause, ()))

    async def _review_joint(self, cause: Cause, path: str, meta: Metadata) -> None:
        """No replica knows when all are done, so the approval stays until the labels change."""
        held, approved = map(meta.annotations.get, (HELD_REMOVALS, APPROVED_REMOVALS))
        if held in (None, approved):
            self._marked.discard(cause)
            self._approved_labels[cause.name] = meta.labels
            self._approve(cause, _change(cause, meta))
            if held:
                await self._mark(path, meta, None, approved)
        elif not (self._is_shared(cause) or self._count(cause)):
            await self._mark(path, meta, None)

    def _approve(self, cause: Cause, change: str) -> None:
        if count := self._count(cause):
            log.info("removals approved", cause=str(cause), copies=count)
        self._approved[cause] = change
        self._held.pop(cause, None)
        self._revisit(cause)

    async def _mark(
        self, path: str, meta: Metadata, held: str | None, approved: str | None = None
    ) -> None:
        annotations = {HELD_REMOVALS: held, APPROVED_REMOVALS: approved}
        change = {"resourceVersion": meta.resource_version, "annotations": annotations}
        await self._host.client.patch(path, {"metadata": change})

    def _revisit(self, cause: Cause) -> None:
        for ref, member in self._pending.get(cause, ()):
            if lane := self._engine.lanes.get(member):
                lane.queue.add(ref, urgent=False)


def _change(cause: Cause, meta: Metadata) -> str:
    state = meta.labels if cause.sort == "member" else meta.generation
    return f"({digest_of([meta.uid, state])[:8]})"


def _remedy(cause: Cause) -> str:
    return f"undo the change, or run `federation approve {cause}`"
