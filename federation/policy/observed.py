"""What is kept of a live copy: enough for every decision, and never its content."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from federation.api import kinds
from federation.api.kinds import Kind, Ref
from federation.api.meta import Json
from federation.api.names import KEEP, MANAGED_LABEL, OWNER
from federation.policy import readiness
from federation.policy.readiness import Verdict
from federation.policy.render import MEMBER_ANNOTATIONS, digest_of


@dataclass(frozen=True, slots=True)
class Target:
    """A kind that lanes watch, and how to read its copies."""

    kind: Kind
    readiness_rule: str = ""
    collect_status: bool = False


class Live(NamedTuple):
    uid: str
    version: str
    fingerprint: str
    """Changes when anything that we might have applied changes."""
    verdict: Verdict = readiness.READY
    label: str | None = "true"
    bundle: Ref | None = None
    created: str = ""
    deleting: bool = False
    keep: bool = False
    replicas: Any = None
    ready_replicas: Any = 0
    expiring: bool = False
    """It is a Job that has ended, and that its TTL will remove."""
    remote_status: Json | None = None

    @property
    def managed(self) -> bool:
        return self.label == "true"

    def claimant(self, ref: Ref) -> Ref:
        """The bundle that it names or else, given its own name, the federated object of that."""
        return self.bundle or ref


def observe(obj: Json, target: Target, *, has_status: bool) -> Live:
    metadata = obj["metadata"]
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    spec, status = obj.get("spec"), obj.get("status")
    # Quotas and Services have no generation, and a write to their status is no reason to apply.
    if content := metadata.get("generation") or (has_status and spec):
        ours = {key: value for key, value in annotations.items() if key not in MEMBER_ANNOTATIONS}
        state = [content, labels, ours]
    else:
        state = metadata["resourceVersion"]
    verdict = readiness.judge(
        obj, target.kind, has_status=has_status, default_rule=target.readiness_rule
    )
    ended = _ended(obj) if target.kind.name == kinds.JOB.name else None
    return Live(
        uid=metadata.get("uid", ""),
        version=metadata["resourceVersion"],
        fingerprint=digest_of([metadata.get("uid"), state]),
        verdict=ended or verdict,
        label=labels.get(MANAGED_LABEL),
        bundle=_bundle_named(annotations.get(OWNER)),
        created=metadata.get("creationTimestamp") or "",
        deleting="deletionTimestamp" in metadata,
        keep=annotations.get(KEEP) == "true",
        replicas=spec.get("replicas") if isinstance(spec, dict) else None,
        ready_replicas=status.get("readyReplicas", 0) if isinstance(status, dict) else 0,
        expiring=ended is not None,
        remote_status=status if target.collect_status and isinstance(status, dict) else None,
    )


def claimant_of(obj: Json, kind: str) -> Ref:
    """As `Live.claimant`, without the cost of judging the copy."""
    metadata = obj["metadata"]
    bundle = _bundle_named((metadata.get("annotations") or {}).get(OWNER))
    return bundle or Ref(kind, metadata.get("namespace", ""), metadata["name"])


def _bundle_named(annotation: str | None) -> Ref | None:
    namespace, _, name = (annotation or "").partition("/")
    return Ref(kinds.BUNDLE.group_kind, namespace, name) if namespace and name else None


def _ended(job: Json) -> Verdict | None:
    """How a Job with a TTL ended. That stands while the TTL deletes it."""
    if "ttlSecondsAfterFinished" not in job.get("spec", {}):
        return None
    verdict = readiness.judge(job | {"metadata": {}}, kinds.JOB, has_status=True)
    return verdict if verdict.ready or verdict.stalls_at == 0 else None
