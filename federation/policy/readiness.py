"""Whether a live copy is ready.

The rules follow kstatus, except that a Job must complete, a failed Pod is not ready and a
LoadBalancer needs its address. A copy's status counts only for the generation it describes.
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from federation.api.kinds import Kind
from federation.api.meta import Json, epoch
from federation.api.names import READINESS

_NO_DEADLINE = 2**31 - 1
_SCHEDULING_SECONDS = 15
_BUILT_IN_GROUP = re.compile(
    r"|apps|autoscaling|batch|policy|(admissionregistration|apiextensions|apiregistration"
    r"|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node"
    r"|rbac\.authorization|resource|scheduling|storage)\.k8s\.io"
)
_REPORT_GENERATION = {
    "daemonsets.apps",
    "deployments.apps",
    "poddisruptionbudgets.policy",
    "replicasets.apps",
    "replicationcontrollers",
    "statefulsets.apps",
}


class Verdict(NamedTuple):
    ready: bool
    message: str = ""
    stalls_at: float = math.inf
    """The time from which waiting cannot help."""


READY = Verdict(True)


def waiting(message: str) -> Verdict:
    return Verdict(False, message)


def failed(message: str) -> Verdict:
    return Verdict(False, message, 0)


def is_built_in(group: str) -> bool:
    return bool(_BUILT_IN_GROUP.fullmatch(group))


class _Copy:
    def __init__(self, obj: Json) -> None:
        self.metadata, self.spec = obj["metadata"], obj.get("spec") or {}
        self.status = obj.get("status") or {}
        self.generation = self.metadata.get("generation", 0)

    def condition(self, name: str) -> Json:
        return next((c for c in self.status.get("conditions") or () if c.get("type") == name), {})

    def describes_now(self, report: Json) -> bool:
        return bool(report.get("observedGeneration", self.generation) >= self.generation)

    def holds(self, name: str) -> bool:
        condition = self.condition(name)
        return condition.get("status") == "True" and self.describes_now(condition)

    def says(self, name: str, otherwise: str) -> str:
        condition = self.condition(name)
        words = filter(None, (condition.get("reason"), condition.get("message")))
        return ": ".join(map(str, words)) or otherwise

    def short_of(self, wanted: int, **counts: str) -> Verdict | None:
        for name, words in counts.items():
            if (count := self.status.get(name, 0)) < wanted:
                return waiting(f"{count} of {wanted} {words}")
        return None

    def surplus(self, wanted: int) -> Verdict | None:
        extra = self.status.get("replicas", 0) - wanted
        return waiting(f"{extra} old replicas still running") if extra > 0 else None


def judge(obj: Json, kind: Kind, *, has_status: bool, default_rule: str = "") -> Verdict:
    rule = (obj["metadata"].get("annotations") or {}).get(READINESS, default_rule)
    try:
        return _judge(_Copy(obj), kind, has_status, rule)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):  # It can be anything.
        return waiting(f"its status cannot be read; pick a rule with the annotation {READINESS}")


def _judge(copy: _Copy, kind: Kind, has_status: bool, rule: str) -> Verdict:
    if copy.metadata.get("deletionTimestamp"):
        return waiting("it is being deleted")
    if rule == "Exists":
        return READY
    form, _, awaited = rule.partition("=")
    if rule and not (form == "condition" and awaited):
        return failed(f"{READINESS} must be Exists or condition=TYPE")
    unreported = kind.name in _REPORT_GENERATION and "observedGeneration" not in copy.status
    if unreported or not copy.describes_now(copy.status):
        return waiting("its controller has not yet seen this change")
    if copy.holds("Stalled"):
        return failed(copy.says("Stalled", "Stalled is True"))
    if awaited:
        return _awaiting(copy, awaited)
    if copy.holds("Reconciling"):
        return waiting(copy.says("Reconciling", "Reconciling is True"))
    if specific := _RULES.get(kind.name):
        return specific(copy)
    if has_status and not copy.status and not is_built_in(kind.group):
        return waiting("it has no status yet")
    if copy.condition("Ready"):
        return _awaiting(copy, "Ready")
    if copy.condition("Stalled").get("status") == "True":
        return waiting("its controller has not yet seen this change")
    return READY


def _awaiting(copy: _Copy, name: str) -> Verdict:
    if copy.holds(name):
        return READY
    if not copy.describes_now(copy.condition(name)):
        return waiting(f"its condition {name} describes an earlier generation")
    return waiting(copy.says(name, f"its condition {name} is not True"))


def _deployment(copy: _Copy) -> Verdict:
    wanted, progress = copy.spec.get("replicas", 1), copy.condition("Progressing").get("reason")
    if progress == "ProgressDeadlineExceeded":
        return failed(copy.says("Progressing", ""))
    if copy.holds("ReplicaFailure"):
        return waiting(copy.says("ReplicaFailure", "its Pods cannot be created"))
    has_deadline = copy.spec.get("progressDeadlineSeconds", _NO_DEADLINE) != _NO_DEADLINE
    unfinished = has_deadline and progress != "NewReplicaSetAvailable"
    return (
        copy.short_of(wanted, updatedReplicas="replicas updated", replicas="replicas created")
        or copy.surplus(wanted)
        or copy.short_of(
            wanted, readyReplicas="replicas ready", availableReplicas="replicas available"
        )
        or (waiting(copy.says("Progressing", "its rollout has not ended")) if unfinished else None)
        or _awaiting(copy, "Available")
    )


def _stateful_set(copy: _Copy) -> Verdict:
    wanted, strategy = copy.spec.get("replicas", 1), copy.spec.get("updateStrategy") or {}
    if strategy.get("type") == "OnDelete":
        return READY
    early = copy.short_of(wanted, replicas="replicas created", readyReplicas="replicas ready")
    if verdict := early or copy.surplus(wanted):
        return verdict
    partition = (strategy.get("rollingUpdate") or {}).get("partition")
    if partition is not None:
        return copy.short_of(wanted - partition, updatedReplicas="replicas updated") or READY
    if copy.status.get("currentRevision") != copy.status.get("updateRevision"):
        return waiting(f"{copy.status.get('updatedReplicas', 0)} of {wanted} replicas updated")
    return copy.short_of(wanted, currentReplicas="replicas current") or READY


def _daemon_set(copy: _Copy) -> Verdict:
    short = copy.short_of(
        copy.status.get("desiredNumberScheduled", 0),
        currentNumberScheduled="Pods scheduled",
        updatedNumberScheduled="Pods updated",
        numberReady="Pods ready",
        numberAvailable="Pods available",
    )
    return short or READY


def _replica_set(copy: _Copy) -> Verdict:
    wanted = copy.spec.get("replicas", 1)
    if copy.holds("ReplicaFailure"):
        return waiting(copy.says("ReplicaFailure", "its Pods cannot be created"))
    short = copy.short_of(
        wanted,
        fullyLabeledReplicas="replicas created",
        readyReplicas="replicas ready",
        availableReplicas="replicas available",
    )
    return short or copy.surplus(wanted) or READY


def _job(copy: _Copy) -> Verdict:
    if copy.holds("Complete"):
        return READY
    if copy.holds("Failed"):
        return failed(copy.says("Failed", "the Job failed"))
    return waiting("the Job is suspended" if copy.spec.get("suspend") else "the Job is running")


def _pod(copy: _Copy) -> Verdict:
    phase = copy.status.get("phase")
    if phase == "Succeeded" or (phase == "Running" and copy.holds("Ready")):
        return READY
    if phase == "Failed":
        return failed(f"the Pod failed: {copy.status.get('reason', 'a container exited')}")
    for group in ("initContainerStatuses", "containerStatuses"):
        for container in copy.status.get(group) or ():
            if container.get("state", {}).get("waiting", {}).get("reason") == "CrashLoopBackOff":
                return failed(f"container {container['name']} is in CrashLoopBackOff")
    if copy.condition("PodScheduled").get("reason") == "Unschedulable":
        patience_ends = epoch(copy.metadata["creationTimestamp"]) + _SCHEDULING_SECONDS
        return Verdict(False, copy.says("PodScheduled", ""), patience_ends)
    return waiting(
        "the Pod is running but not ready" if phase == "Running" else "the Pod is pending"
    )


def _claim(copy: _Copy) -> Verdict:
    return READY if copy.status.get("phase") == "Bound" else waiting("the claim is not bound")


def _service(copy: _Copy) -> Verdict:
    if copy.spec.get("type") != "LoadBalancer" or copy.status.get("loadBalancer", {}).get(
        "ingress"
    ):
        return READY
    return waiting("the load balancer has no address yet")


def _crd(copy: _Copy) -> Verdict:
    if copy.condition("NamesAccepted").get("status") == "False":
        return failed(copy.says("NamesAccepted", "its names are refused"))
    established = copy.condition("Established")
    if established.get("status") == "False" and established.get("reason") != "Installing":
        return failed(copy.says("Established", "it is not established"))
    return _awaiting(copy, "Established")


_RULES: dict[str, Callable[[_Copy], Verdict]] = {
    "customresourcedefinitions.apiextensions.k8s.io": _crd,
    "daemonsets.apps": _daemon_set,
    "deployments.apps": _deployment,
    "jobs.batch": _job,
    "persistentvolumeclaims": _claim,
    "pods": _pod,
    "replicasets.apps": _replica_set,
    "replicationcontrollers": _replica_set,
    "services": _service,
    "statefulsets.apps": _stateful_set,
}
