"""What the tier and Space controllers know of the host, indexed so that no event visits all."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from federation.api import kinds, tiers
from federation.api.federated import federated_of
from federation.api.kinds import Kind
from federation.api.meta import Json, metadata_of
from federation.api.tiers import Grant, Pin, Space, Stored, Tier
from federation.controllers.members.controller import member_of
from federation.policy.render import digest_of
from federation.policy.tiers.revisions import pin_of
from federation.policy.tiers.rollout import SpaceProgress
from federation.policy.tiers.spaces import SpaceBundle, pinned, progress_of, record_in
from federation.sync.host import Host
from federation.sync.watcher import Watcher

K = TypeVar("K", bound=Hashable)
S = TypeVar("S")
T = TypeVar("T")


class Index(dict[K, set[str]]):
    """Names by key. It holds no empty set."""

    def move(self, name: str, old: K | None, new: K | None) -> None:
        if old is not None:
            self[old].discard(name)
            if not self[old]:
                del self[old]
        if new is not None:
            self.setdefault(new, set()).add(name)


def _reducer(spec: type[S], status: type[T]) -> Callable[[Json], Stored[S, T]]:
    """The CRDs are derived from these types, so whatever the host stores fits them."""
    return lambda obj: Stored(
        metadata_of(obj),
        msgspec.convert(obj["spec"], spec),
        msgspec.convert(obj.get("status") or {}, status),
    )


def bundle_digest(spec: Json) -> str:
    return digest_of([spec.get("templates") or [], spec.get("placement")])


def _bundle_of(obj: Json) -> SpaceBundle:
    found = federated_of(obj)
    members = (found.spec.get("placement") or {}).get("clusters") or [{"name": ""}]
    record = record_in(found.metadata, tiers.RECORD)
    return SpaceBundle(
        found.metadata, record, members[0]["name"], bundle_digest(found.spec), found.status
    )


class TierStore:
    def __init__(self, host: Host) -> None:
        self.host = host

        def watch(kind: Kind, reduce: Callable[[Json], T]) -> Watcher[T]:
            return Watcher(host, kind, reduce, finalizer=tiers.FINALIZER, replays=False)

        self.tiers = watch(tiers.TIER, _reducer(tiers.TierSpec, tiers.TierStatus))
        self.templates = watch(tiers.TEMPLATE, _reducer(tiers.TemplateSpec, dict))
        self.revisions = watch(tiers.REVISION, _reducer(tiers.RevisionSpec, dict))
        self.spaces = watch(tiers.SPACE, _reducer(tiers.SpaceSpec, tiers.SpaceStatus))
        self.bindings = watch(tiers.BINDING, _reducer(tiers.BindingSpec, dict))
        self.bundles = watch(kinds.BUNDLE, _bundle_of)
        self.cordons = watch(kinds.CLUSTER, lambda obj: member_of(metadata_of(obj)).cordoned)
        self.all: list[Watcher[Any]] = [
            *(self.tiers, self.templates, self.revisions),
            *(self.spaces, self.bindings, self.bundles, self.cordons),
        ]

        self.rolls: dict[str, Index[SpaceProgress]] = {}
        self.pins: Counter[Pin] = Counter()
        """How many stored objects, and writes under way, name each pin."""
        self.children: Index[str] = Index()
        self.tier_affected: Callable[[str], None] = lambda tier: None
        self._standings: dict[str, tuple[str, SpaceProgress]] = {}
        self._bindings: Index[str] = Index()
        self.spaces.listeners.append(self._space_changed)
        self.bundles.listeners.append(self._bundle_changed)
        self.cordons.listeners.append(self._cordon_changed)
        self.bindings.listeners.append(
            lambda name, old, new: self._bindings.move(
                name, old.spec.space if old else None, new.spec.space if new else None
            )
        )

    def published(self, name: str) -> Pin | None:
        tier: Tier | None = self.tiers.get(name)
        return pin_of(name, tier.status.revisions) if tier and tier.status.revisions else None

    def bundle_of(self, space: str) -> SpaceBundle | None:
        """Its own bundle, and never someone else's that has the name."""
        bundle = self.bundles.get(tiers.bundle_name(space))
        return bundle if bundle and bundle.record else None

    def bound_in(self, space: str) -> Collection[Grant]:
        found = map(self.bindings.get, self._bindings.get(space, ()))
        return [
            Grant(binding.spec.space_role, binding.spec.master_user_record)
            for binding in found
            if binding and not binding.metadata.deleting
        ]

    @contextmanager
    def holding(self, pin: Pin) -> Iterator[None]:
        """Keep revisions from collection while a write that names them is under way."""
        self._repin(None, pin)
        try:
            yield
        finally:
            self._repin(pin, None)

    async def is_uninstalling(self) -> bool:
        paths = (kinds.CRD.path(name=kind.name) for kind in tiers.KINDS)
        crds = await asyncio.gather(*(self.host.fresh.find(p, metadata_only=True) for p in paths))
        if any(crd is None or "deletionTimestamp" in crd["metadata"] for crd in crds):
            return True
        return await self.host.is_uninstalling(kinds.BUNDLE)

    def _space_changed(self, name: str, old: Space | None, new: Space | None) -> None:
        self.children.move(
            name, old.spec.parent_space if old else None, new.spec.parent_space if new else None
        )
        self._repin(*(pinned(s, None) if s else None for s in (old, new)))
        self._enrol(name)

    def _bundle_changed(self, name: str, old: SpaceBundle | None, new: SpaceBundle | None) -> None:
        self._repin(*(b.record.pin if b and b.record else None for b in (old, new)))
        self._enrol(name.removeprefix(tiers.bundle_name("")))

    def _cordon_changed(self, member: str, old: bool | None, new: bool | None) -> None:
        if bool(old) != bool(new):
            for name, bundle in self.bundles.items.items():
                if bundle.member == member:
                    self._enrol(name.removeprefix(tiers.bundle_name("")))

    def _repin(self, old: Pin | None, new: Pin | None) -> None:
        if new:
            self.pins[new] += 1
        if old:
            self.pins[old] -= 1
            if not self.pins[old]:
                del self.pins[old]
                self.tier_affected(old.tier)

    def _enrol(self, name: str) -> None:
        space, bundle = self.spaces.get(name), self.bundle_of(name)
        cordoned = bool(bundle and self.cordons.get(bundle.member))
        new = (
            (space.spec.tier_name, progress_of(space, bundle, cordoned=cordoned)) if space else None
        )
        if new == (old := self._standings.get(name)):
            return
        if old:
            del self._standings[name]
            self.rolls[old[0]].move(name, old[1], None)
            if not self.rolls[old[0]]:
                del self.rolls[old[0]]
            self.tier_affected(old[0])
        if new:
            self._standings[name] = new
            self.rolls.setdefault(new[0], Index()).move(name, None, new[1])
            self.tier_affected(new[0])
