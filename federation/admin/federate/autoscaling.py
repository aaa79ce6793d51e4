"""Finds the workloads that an autoscaler scales, since applying their replicas would undo that."""

from collections.abc import Sequence

from federation.api import kinds
from federation.api.kinds import Ref
from federation.api.meta import Json

AUTOSCALERS = ("HorizontalPodAutoscaler.autoscaling", "ScaledObject.keda.sh")


def has_replicas(obj: Json) -> bool:
    return isinstance(obj.get("spec"), dict) and obj["spec"].get("replicas") is not None


class Autoscalers:
    def __init__(self, objects: Sequence[Json], namespace: str = "") -> None:
        """Objects that name no namespace are in `namespace`."""
        self._namespace = namespace
        self._scalers = [(target, obj) for obj in objects if (target := self._target_of(obj))]
        self._present = {ref for obj in objects for ref in self._names_of(obj)}

    def strays(self) -> list[str]:
        """A warning for each autoscaler that came without its workload."""
        return [
            f"{obj['kind']} {obj['metadata']['name']} scales {target.kind.partition('.')[0]} "
            f"{target.name}; where that is federated, set retainReplicas or leave out its replicas"
            for target, obj in self._scalers
            if target not in self._present
        ]

    def of(self, workload: Json) -> str:
        """The autoscaler that the workload's own `replicas` would fight, or nothing."""
        if not has_replicas(workload):
            return ""
        names = self._names_of(workload)
        found = (obj for target, obj in self._scalers if target in names)
        # KEDA makes an HPA for each ScaledObject, and users know only the latter.
        scaler = max(found, key=lambda obj: obj["kind"], default=None)
        return f"{scaler['kind']} {scaler['metadata']['name']}" if scaler else ""

    def _names_of(self, obj: Json) -> tuple[Ref, Ref]:
        """An autoscaler may leave out its target's API version, and with it the group."""
        ref = self._ref_of(obj)
        return ref, ref._replace(kind=obj["kind"])

    def _ref_of(self, obj: Json) -> Ref:
        kind, metadata = kinds.group_kind(obj["apiVersion"], obj["kind"]), obj["metadata"]
        return Ref(kind, metadata.get("namespace") or self._namespace, metadata["name"])

    def _target_of(self, obj: Json) -> Ref | None:
        match obj:
            case {"spec": {"scaleTargetRef": {"name": str(name)} as target}}:
                own = self._ref_of(obj)
                if own.kind in AUTOSCALERS:
                    kind = target.get("kind") or kinds.DEPLOYMENT.kind  # As KEDA assumes.
                    version = target.get("apiVersion") or ""
                    return Ref(kinds.group_kind(str(version), str(kind)), own.namespace, name)
        return None
