"""FederatedTypeConfig: one kind that can be federated."""

from typing import Annotated, Literal

from federation.api import kinds
from federation.api.kinds import Kind
from federation.api.meta import Json, Switch, Value, doc, rules, to_json
from federation.api.names import TYPES_GROUP

_State = Literal["Running", "NotRunning"]
_OwnKind = Annotated[
    Kind, rules(("has(self.group) && self.group.contains('.')", "group must contain a dot"))
]


class TypeConfigSpec(Value, frozen=True):
    target_type: Annotated[Kind, doc("The kind of the copies.")]
    federated_type: Annotated[_OwnKind, doc("The kind on the host that describes them.")]
    propagation: Annotated[Switch, doc("Disabled stops the sync and leaves every copy.")]
    status_type: Annotated[Kind | None, doc("Accepted from KubeFed, and not used.")] = None
    status_collection: Annotated[
        Switch, doc("Whether each copy's status is shown as `remoteStatus`.")
    ] = "Disabled"


class TypeConfigStatus(Value, frozen=True, omit_defaults=False):
    observed_generation: Annotated[int, doc("The generation that this status describes.")]
    propagation_controller: Annotated[_State, doc("Whether the kind is being synced.")]
    status_controller: Annotated[_State, doc("Whether statuses are collected.")] = "NotRunning"
    message: Annotated[str, doc("Why an enabled kind is not being synced.")] = ""


class FederatableType(Value, frozen=True):
    """All that a kind's CRD and FederatedTypeConfig are made from."""

    target: Kind
    short_names: tuple[str, ...] = ()
    group: str = TYPES_GROUP
    version: str = "v1beta1"

    @property
    def federated(self) -> Kind:
        return kinds.define(
            f"{self.group}/{self.version}",
            f"Federated{self.target.kind}",
            f"federated{self.target.plural_name}",
            namespaced=self.target.namespaced or self.target.name == kinds.NAMESPACE.name,
        )

    @property
    def config(self) -> TypeConfigSpec:
        return TypeConfigSpec(
            target_type=self.target, federated_type=self.federated, propagation="Enabled"
        )


DEFAULT_TYPES = (
    FederatableType(kinds.CLUSTER_ROLE),
    FederatableType(kinds.CONFIG_MAP, ("cm",)),
    FederatableType(kinds.DEPLOYMENT, ("deploy",)),
    FederatableType(kinds.INGRESS, ("ing",)),
    FederatableType(kinds.JOB),
    FederatableType(kinds.NAMESPACE, ("ns",)),
    FederatableType(kinds.REPLICA_SET, ("rs",)),
    FederatableType(kinds.SECRET),
    FederatableType(kinds.SERVICE_ACCOUNT, ("sa",)),
    FederatableType(kinds.SERVICE, ("svc",)),
)


def type_config(federatable: FederatableType, namespace: str) -> Json:
    """The FederatedTypeConfig that enables it."""
    return kinds.TYPE_CONFIG.new(
        federatable.target.name, namespace, spec=to_json(federatable.config)
    )
