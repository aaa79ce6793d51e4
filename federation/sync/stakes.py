"""The copies that a set of pending removals would cost, which is what the brake counts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from federation.api import kinds
from federation.api.kinds import Ref
from federation.policy.orders import Order

if TYPE_CHECKING:
    from federation.sync.engine import Engine

Stake = tuple[str, Ref]
"""A member, and a copy on it."""


def at_stake(engine: "Engine", removals: Iterable[tuple[Ref, str]]) -> set[Stake]:
    """A Namespace counts with every copy inside it. What only changes owner does not count."""
    lost: set[Stake] = set()
    for owner, member in removals:
        if order := _order(engine, owner, member):
            held = engine.lanes[member].held_for(owner) if member in engine.lanes else []
            # The caches know of copies that an erased inventory does not.
            refs = order.unwanted if len(order.unwanted) >= len(held) else held
            lost.update((member, ref) for ref in refs if not _has_heir(engine, ref, member))
    doomed: defaultdict[str, set[str]] = defaultdict(set)
    for member, ref in lost:
        if ref.kind == kinds.NAMESPACE.group_kind:
            doomed[member].add(ref.name)
    for member, namespaces in doomed.items():
        lost.update((member, ref) for ref in _contents(engine, member, namespaces))
    return lost


def _order(engine: "Engine", ref: Ref, member: str) -> Order | None:
    owner = engine.owners.get(ref)
    order = owner.plan.orders.get(member) if owner else None
    return order if owner and order and not owner.is_gone_from(member) else None


def _has_heir(engine: "Engine", ref: Ref, member: str) -> bool:
    orders = (_order(engine, other, member) for other in engine.claimants(ref))
    return any(order and order.selected and ref in order.wanted for order in orders)


def _contents(engine: "Engine", member: str, namespaces: set[str]) -> Iterable[Ref]:
    """What a user is deleting anyway is no loss, nor is a Namespace that a bundle holds open."""
    system = engine.host.system_namespace
    inside: set[Ref] = set()
    held_open: set[str] = set()
    owners = {
        owner
        for namespace in namespaces
        for owner in (*engine.inside(namespace), *engine.bundles_inside(namespace))
    }
    for owner in owners:
        order = _order(engine, owner, member)
        if order and not engine.owners[owner].obj.metadata.deleting:
            inside.update(ref for ref in order.refs if ref.namespace in namespaces)
            if owner.namespace == system:
                held_open.update(ref.namespace for ref in order.wanted)
    return (ref for ref in inside if ref.namespace not in held_open)
