"""Watches the objects of each `Federated<Kind>`, bundles, and the placement of namespaces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NoReturn

import msgspec

from federation.api import kinds
from federation.api.federated import Federated, FederatedStatus
from federation.api.kinds import Kind, Ref
from federation.api.meta import Json, metadata_of
from federation.api.placement import Placement
from federation.api.reasons import Code
from federation.controllers.members import member_of
from federation.kube.mirror import Key
from federation.policy import plan
from federation.policy.bundle import Bundle
from federation.policy.observed import Target
from federation.policy.orders import Order, Plan, Trouble
from federation.policy.placement import Member
from federation.policy.subjects import Single, Subject
from federation.sync.engine import Engine

NEEDS_NAMESPACES = "namespaced kinds need the FederatedTypeConfig `namespaces`"


def federated_of(obj: Json) -> Federated:
    try:
        status = msgspec.convert(obj.get("status") or {}, FederatedStatus)
    except msgspec.ValidationError:  # We replace it whole in any case.
        status = FederatedStatus()
    return Federated(metadata=metadata_of(obj), spec=obj.get("spec"), status=status)


class Namespaces:
    """FederatedNamespaces place their contents even when their own sync is disabled."""

    def __init__(self, engine: Engine, kind: Kind) -> None:
        self.kind, self._engine, self._host = kind, engine, engine.host
        self.mirror = self._host.mirror(kind, self._reduce, self._changed)

    def placement(self, namespace: str) -> Placement | Trouble | None:
        known = self.mirror.items.get((namespace, namespace))
        return self._without(namespace) if known is None else known

    async def live_placement(self, namespace: str) -> Placement | Trouble | None:
        found = await self._host.fresh.find(self.kind.path(namespace, namespace))
        return self._without(namespace) if found is None else self._reduce(found)

    def _without(self, namespace: str) -> Placement | Trouble | None:
        return None if self._host.scope else plan.namespace_placement(namespace, None)

    @staticmethod
    def _reduce(obj: Json) -> Placement | Trouble:
        return plan.namespace_placement(obj["metadata"]["namespace"], federated_of(obj))

    def _changed(self, key: Key, old: object, new: object) -> None:
        if new is None or old != new:
            self._engine.invalidate_namespace(key[0])


class HostObjects(ABC):
    """Feeds the engine with the objects of one kind on the host."""

    def __init__(
        self, engine: Engine, kind: Kind, target: Target | None, namespaces: Namespaces | None
    ) -> None:
        """`namespaces` is given for objects that follow their namespace's placement."""
        self.kind, self.target, self.namespaces = kind, target, namespaces
        self._engine, self._host = engine, engine.host
        self.mirror = self._host.mirror(kind, self._reduce, self._changed)

    @abstractmethod
    def subject(self, namespace: str) -> Subject: ...

    def _placing(self, namespace: str) -> Namespaces | Trouble | None:
        """What has a say in the placement of objects in that namespace."""
        return self.namespaces

    async def run(self) -> NoReturn:
        if self.namespaces:
            await self.namespaces.mirror.listed.wait()
        key = (self.target.kind if self.target else self.kind).group_kind
        self._engine.add_source(key, self, self.target)
        try:
            await self.mirror.run()
        finally:
            self._engine.remove_source(key)

    def _reduce(self, obj: Json) -> Federated:
        new = federated_of(obj)
        old = self.mirror.items.get((new.metadata.namespace, new.metadata.name))
        if old and old.spec == new.spec:  # Rendered copies share the old one's memory.
            return msgspec.structs.replace(new, spec=old.spec)
        return new

    def _changed(self, key: Key, old: Federated | None, new: Federated | None) -> None:
        ref = self.subject(key[0]).ref_of(*key)
        if new:
            self._engine.update(self, ref, new)
        else:
            self._engine.forget(ref)

    def learn(self, obj: Json) -> None:
        self.mirror.learn(obj)

    def plan(self, obj: Federated, holders: frozenset[str]) -> Plan:
        placing = self._placing(namespace := obj.metadata.namespace)
        outer = placing.placement(namespace) if isinstance(placing, Namespaces) else placing
        return self._plan(obj, self._engine.members, holders, outer)

    def _plan(
        self,
        obj: Federated,
        members: Mapping[str, Member],
        holders: frozenset[str],
        outer: Placement | Trouble | None,
    ) -> Plan:
        subject = self.subject(obj.metadata.namespace)
        ref = subject.ref_of(obj.metadata.namespace, obj.metadata.name)
        revisions = partial(self._engine.revisions.load, ref)
        around = plan.Surroundings(members, holders, outer, self._host.system_namespace, revisions)
        return plan.plan(obj, subject, around)

    async def still_orders(self, obj: Federated, member: str, order: Order) -> bool:
        host, namespace = self._host, obj.metadata.namespace
        found = await host.fresh.find(self.kind.path(namespace, obj.metadata.name))
        cluster = await host.fresh.find(kinds.CLUSTER.path(host.system_namespace, member))
        if found is None or cluster is None or found["metadata"]["uid"] != obj.metadata.uid:
            return False
        placing = self._placing(namespace)
        outer = (
            await placing.live_placement(namespace) if isinstance(placing, Namespaces) else placing
        )
        members = self._engine.members | {member: member_of(metadata_of(cluster))}
        again = self._plan(federated_of(found), members, frozenset([member]), outer).orders.get(
            member
        )
        # The inventory moves without a new plan, and does not decide what is wanted.
        return again is not None and replace(again, unwanted=order.unwanted) == order

    async def is_absent(self, ref: Ref) -> bool:
        path = self.kind.path(ref.namespace or ref.name, ref.name)
        return await self._host.fresh.find(path, metadata_only=True) is None


class FederatedKind(HostObjects):
    target: Target

    def subject(self, namespace: str) -> Subject:
        return Single(self.target.kind)


class Bundles(HostObjects):
    def __init__(
        self, engine: Engine, namespaces: Namespaces | None, enabled: Callable[[], dict[str, bool]]
    ) -> None:
        """`enabled` says of each namespaced kind with a type config whether tenants may use it."""
        super().__init__(engine, kinds.BUNDLE, None, namespaces)
        self._enabled = enabled

    def subject(self, namespace: str) -> Subject:
        return Bundle() if self._is_admins(namespace) else Bundle(self._enabled())

    def _placing(self, namespace: str) -> Namespaces | Trouble | None:
        if self._is_admins(namespace):
            return None
        return self.namespaces or Trouble(Code.NAMESPACE_NOT_FEDERATED, NEEDS_NAMESPACES)

    def _is_admins(self, namespace: str) -> bool:
        return namespace == self._host.system_namespace and not self._host.scope
