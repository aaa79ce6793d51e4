"""One host object, with all that the engine knows about it."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from federation.api.federated import Federated, MemberStatus
from federation.api.kinds import Kind, Ref
from federation.api.meta import Json
from federation.policy.bundle import inventory_of
from federation.policy.orders import Plan, Trouble
from federation.policy.placement import Member
from federation.policy.status import Outcome, stands, stored_outcomes
from federation.policy.steps import Written


class Source(Protocol):
    """The controller of one kind of host object, as the engine sees it."""

    kind: Kind

    def plan(self, obj: Federated, holders: frozenset[str]) -> Plan: ...

    def learn(self, obj: Json) -> None:
        """Take in a newer state of one of its objects."""

    async def live_member(self, name: str) -> Member | None:
        """A member as a live read of the host shows it."""

    async def is_absent(self, ref: Ref) -> bool:
        """Whether a live read shows that no host object answers to this name."""


class Setback(NamedTuple):
    """A write that failed, and is not repeated until its time or its circumstances change."""

    circumstances: object
    trouble: Trouble
    until: float
    failures: int


@dataclass(slots=True)
class Memory:
    """What a lane remembers of one owner's copies."""

    written: dict[Ref, Written] = field(default_factory=dict)
    finished: dict[str, bool] = field(default_factory=dict)
    setbacks: dict[Ref, Setback] = field(default_factory=dict)
    gone: set[Ref] = field(default_factory=set)
    """Seen gone by a live read, and not written since."""
    kept: set[Ref] = field(default_factory=set)
    repairs: dict[Ref, tuple[float, ...]] = field(default_factory=dict)
    doubt_until: float = 0
    """Until then, a create whose reply never came may still land."""
    unwanted_since: dict[Ref, float] = field(default_factory=dict)
    writers: dict[Ref, Ref] = field(default_factory=dict)
    """For copies that it wants and another object owns, that object."""
    inherited: set[Ref] = field(default_factory=set)
    """Copies that were there before it applied them."""

    def forget(self, ref: Ref) -> None:
        """The copy was seen gone."""
        self.gone.add(ref)
        self.inherited.discard(ref)
        for remembered in (self.written, self.setbacks, self.repairs, self.writers):
            remembered.pop(ref, None)


class Owner:
    """Lives as long as one uid does, so nothing carries over to a namesake."""

    def __init__(self, source: Source, ref: Ref, obj: Federated) -> None:
        self.source, self.ref, self.obj = source, ref, obj
        self.plan = Plan(generation=0)
        self.stale = True
        self.outcomes = stored_outcomes(obj.status)
        self.memories: dict[str, Memory] = {}
        self.edited_at = self.waiting_since = time.monotonic()
        self.progress_at = self.reported_at = 0.0
        self.milestones: set[str] = set()
        """Conditions that this generation has yet to make True for the first time."""
        self.abandoned = False
        """It is going with an uninstall, so its copies are left as they are."""
        self.lapsed: set[str] = set()
        """Members of a rollout that have been unready since its state was last stored."""
        self.blocked: set[str] = set()
        """Members whose lanes wait to be recorded on the host."""
        self.unrecording: frozenset[str | Ref] = frozenset()
        """Members and objects that a write in flight takes off that record."""
        self._awaited: list[str] = []

    @property
    def path(self) -> str:
        return self.source.kind.path(self.obj.metadata.namespace, self.obj.metadata.name)

    @property
    def unobserved(self) -> bool:
        return self.obj.status.observed_generation != self.obj.metadata.generation

    @property
    def log_fields(self) -> dict[str, object]:
        meta = self.obj.metadata
        name = "/".join(filter(None, (self.source.kind.kind, meta.namespace, meta.name)))
        return {"object": name, "generation": meta.generation}

    def doubt_unconfirmed(self, until: float) -> None:
        """The last leader may have died with a create in flight to a member that it recorded."""
        confirmed = {entry.name for entry in self.obj.status.clusters if entry.fingerprint}
        for member in (self.obj.recorded or frozenset()) - confirmed:
            self.memory_of(member).doubt_until = until

    def memory_of(self, member: str) -> Memory:
        if member not in self.memories:
            self.memories[member] = Memory()
        return self.memories[member]

    def last_entry(self, member: str) -> MemberStatus | None:
        outcome = self.outcomes.get(member)
        return outcome.entry if outcome else None

    def has_outcome(self, member: str) -> bool:
        return stands(self.outcomes.get(member), self.plan.orders[member])

    def awaits_outcomes(self) -> bool:
        """Asked after each member's outcome, so it goes on from where it last stopped."""
        awaited, orders = self._awaited, self.plan.orders
        while awaited and (awaited[-1] not in orders or self.has_outcome(awaited[-1])):
            awaited.pop()
        if not awaited:
            self._awaited = [member for member in orders if not self.has_outcome(member)]
        return bool(self._awaited)

    def answer(self, member: str) -> Outcome | None:
        """The outcome of exactly the present order, which is more than one that stands."""
        outcome = self.outcomes.get(member)
        return outcome if outcome and outcome.order == self.plan.orders.get(member) else None

    def is_gone_from(self, member: str) -> bool:
        answer = self.answer(member)
        return answer is not None and answer.entry is None

    def is_recorded(self, member: str, ref: Ref | None) -> bool:
        """Whether the host has stored that the member may hold copies, and this one among them."""
        listed = ref is None or self.plan.inventory is None or ref in inventory_of(self.obj)
        return self.obj.records(member) and listed and self.unrecording.isdisjoint((member, ref))
