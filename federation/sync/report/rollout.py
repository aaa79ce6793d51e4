"""Feeds the rollout decision with what the lanes have seen."""

import time

from federation.api.rollout import RolloutStatus
from federation.policy.rollout.decision import MemberReport, Readiness, decide
from federation.policy.rollout.staging import Staging
from federation.sync.host_object import HostObject


def next_state(owner: HostObject, staging: Staging) -> RolloutStatus | None:
    stored = owner.obj.status.rollout
    recalled = any(
        outcome.order is None and owner.has_outcome(member)
        for member, outcome in owner.outcomes.items()
    )
    # After a restart, no gate opens on what an earlier run saw.
    if recalled and stored and stored.observed_generation == staging.generation:
        return stored
    members = [member for step in staging.steps for member in step.members]
    return decide(staging, stored, {name: _report_of(owner, name) for name in members}, time.time())


def _report_of(owner: HostObject, member: str) -> MemberReport:
    order, last, answer = owner.plan.orders[member], owner.last_entry(member), owner.answer(member)
    holds = bool(last and order.goal and last.digest == order.goal)
    lapsed = member in owner.lapsed
    if not (answer and answer.entry and order.admitted):
        return MemberReport(holds=holds, lapsed=lapsed)
    entry = answer.entry
    health = (
        Readiness.READY if entry.ready else Readiness.FAILED if entry.stalled else Readiness.UNREADY
    )
    return MemberReport(health, entry.message, holds, lapsed)
