"""Which FederatedTypeConfig counts, when several name one kind."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from federation.api.meta import Invalid, Json, Metadata, metadata_of, parse
from federation.api.typeconfig import TypeConfigSpec

_TAKEN = " is already the "


class TypeConfig(NamedTuple):
    metadata: Metadata
    spec: TypeConfigSpec | Invalid
    status: Json | None

    @property
    def is_enabled(self) -> bool:
        is_on = isinstance(self.spec, TypeConfigSpec) and self.spec.propagation == "Enabled"
        return is_on and not self.metadata.deleting

    @property
    def is_incumbent(self) -> bool:
        """Its status shows it running, or stopped by something other than a clash."""
        status = self.status or {}
        message = status.get("message", "")
        is_stopped = bool(message) and _TAKEN not in message
        return is_stopped or status.get("propagationController") == "Running"


def type_config_of(obj: Json) -> TypeConfig:
    spec: TypeConfigSpec | Invalid
    try:
        spec = parse(obj.get("spec"), TypeConfigSpec, "spec")
        if spec.target_type.name != obj["metadata"]["name"]:
            spec = Invalid(f"its name must be {spec.target_type.name}")
    except Invalid as error:
        spec = error
    return TypeConfig(metadata_of(obj), spec, obj.get("status"))


def clashes(configs: Iterable[TypeConfig], running: Container[str] = ()) -> dict[str, str]:
    """By name, why enabled configs are refused. What is stored decides, so a restart agrees."""

    def rank(config: TypeConfig) -> tuple[object, ...]:
        name, created = config.metadata.name, config.metadata.creation_timestamp
        return not config.is_incumbent, created, name not in running, name

    refused: dict[str, str] = {}
    targets: dict[str, str] = {}
    hosts: dict[str, str] = {}
    for meta, spec, _ in sorted((config for config in configs if config.is_enabled), key=rank):
        assert isinstance(spec, TypeConfigSpec)
        target, federated = spec.target_type, spec.federated_type
        if first := targets.get(target.group_kind):
            refused[meta.name] = f"{target.kind}{_TAKEN}targetType of {first}"
        elif first := hosts.get(federated.name):
            refused[meta.name] = f"{federated.kind}{_TAKEN}federatedType of {first}"
        else:
            targets[target.group_kind] = hosts[federated.name] = meta.name
    return refused


def in_force(configs: Iterable[TypeConfig], running: Container[str] = ()) -> list[TypeConfigSpec]:
    """One spec for each target kind. One that is refused or being deleted counts as disabled."""
    configs, found = list(configs), {}
    refused = clashes(configs, running)
    for config in configs:
        if isinstance(spec := config.spec, TypeConfigSpec):
            kind = spec.target_type.group_kind
            if config.is_enabled and config.metadata.name not in refused:
                found[kind] = spec
            else:
                found.setdefault(kind, replace(spec, propagation="Disabled"))
    return list(found.values())
