"""What a plan needs to know of a host object's shape, and the shape with one template."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from federation.api import kinds
from federation.api.federated import CommonSpec, Federated, FederatedSpec
from federation.api.kinds import Kind, Ref
from federation.api.meta import Metadata, parse
from federation.api.names import KEEP
from federation.policy.contents import Contents
from federation.policy.render import template_of


class Subject(Protocol):
    @property
    def is_namespace(self) -> bool: ...

    def ref_of(self, namespace: str, name: str) -> Ref:
        """What the engine knows the host object of that name by."""

    def parse(self, spec: Any) -> CommonSpec: ...

    def contents(self, spec: Any, meta: Metadata) -> Contents:
        """From what `parse` returned. Both raise `Invalid`."""

    def named(self, obj: Federated) -> frozenset[Ref]:
        """The copies that its spec names, as far as a malformed one can be read."""

    def stock(self, obj: Federated) -> Mapping[Ref, int]:
        """Every copy that a member may hold for it, with its wave."""

    def kept(self, obj: Federated) -> frozenset[Ref]:
        """Copies carry `keep` too, but not if it came with the edit that removes them."""


@dataclass(frozen=True, slots=True)
class Single:
    """A `Federated<Kind>`. It goes by the name of its copy."""

    target: Kind

    @property
    def is_namespace(self) -> bool:
        return self.target.name == kinds.NAMESPACE.name

    def ref_of(self, namespace: str, name: str) -> Ref:
        is_own_namespace = self.is_namespace and namespace == name
        return Ref(self.target.group_kind, "" if is_own_namespace else namespace, name)

    def parse(self, spec: Any) -> FederatedSpec:
        return parse(spec, FederatedSpec, "spec")

    def contents(self, spec: FederatedSpec, meta: Metadata) -> Contents:
        ref = self.ref_of(meta.namespace, meta.name)
        template = template_of(spec.template, ref, self.target.api_version, "spec.template")
        return Contents([template], spec.overrides, [0] * len(spec.overrides))

    def named(self, obj: Federated) -> frozenset[Ref]:
        return frozenset(self.stock(obj))

    def stock(self, obj: Federated) -> Mapping[Ref, int]:
        return {self.ref_of(obj.metadata.namespace, obj.metadata.name): 0}

    def kept(self, obj: Federated) -> frozenset[Ref]:
        keeps = isinstance(obj.spec, dict) and is_kept(obj.spec.get("template"))
        return frozenset(self.stock(obj) if keeps else ())


def is_kept(template: Any) -> bool:
    try:
        return bool(template["metadata"]["annotations"][KEEP] == "true")
    except (KeyError, TypeError):
        return False
