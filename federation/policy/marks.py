"""Whether our label and owner annotation on an object make it ours, judged by who wrote them.

Operators copy labels and annotations onto what they derive, and such an object is not a copy.
"""

import re
from typing import NamedTuple

from federation.api import kinds
from federation.api.kinds import Ref
from federation.api.meta import Json
from federation.api.names import FIELD_MANAGER, MANAGED_LABEL, OWNER

_BUNDLE = re.compile(r"([-a-z0-9]{1,63})/([a-z0-9][-.a-z0-9]{0,252})")
_KUBEFED = "controller-manager"
# These write what a person told them to.
_TOOL = re.compile(r"(kubectl|velero).*|helm(3|\.exe)?|(helm|kustomize|argocd)-controller")
_CONTROLLER = re.compile("controller|operator|manager|^k3s$")


class Marks(NamedTuple):
    derived: bool = False
    """A member's controller wrote the label."""
    bundle: Ref | None = None
    vouched: bool = True
    """The bundle may prune it on the annotation's word, without finding it in its inventory."""


def marks_of(metadata: Json) -> Marks:
    labellers = _writers(metadata, "labels", MANAGED_LABEL)
    if labellers and all(map(_is_controller, labellers)):
        return Marks(derived=True)
    named = _BUNDLE.fullmatch((metadata.get("annotations") or {}).get(OWNER, ""))
    if named is None:
        return Marks()
    bundle = Ref(kinds.BUNDLE.group_kind, named[1], named[2])
    writers = _writers(metadata, "annotations", OWNER)
    if any(entry.get("manager") == FIELD_MANAGER for entry in writers):
        return Marks(bundle=bundle)
    if writers and all(map(_is_controller, writers)):
        return Marks()  # It was derived, and a federated object has adopted it since.
    by_person = all(_TOOL.fullmatch(entry.get("manager", "")) for entry in writers)
    return Marks(bundle=bundle, vouched=by_person and bundle.namespace == metadata.get("namespace"))


def owner_mark(owner: Ref) -> str | None:
    """A copy that names no bundle belongs to the federated object of its own name."""
    return f"{owner.namespace}/{owner.name}" if owner.kind == kinds.BUNDLE.group_kind else None


def own_finalizers(metadata: Json) -> tuple[str, ...]:
    """The finalizers that we applied, less Kubernetes' own, which protect data that is in use."""
    return tuple(
        name
        for name in metadata.get("finalizers") or ()
        if not name.startswith("kubernetes.io/")
        for entry in metadata.get("managedFields") or ()
        if entry.get("manager") == FIELD_MANAGER
        and f'v:"{name}"' in _metadata_fields(entry).get("f:finalizers", ())
    )


def _metadata_fields(entry: Json) -> Json:
    fields: Json = entry.get("fieldsV1", {}).get("f:metadata", {})
    return fields


def _writers(metadata: Json, section: str, key: str) -> list[Json]:
    return [
        entry
        for entry in metadata.get("managedFields") or ()
        if f"f:{key}" in _metadata_fields(entry).get(f"f:{section}", ())
    ]


def _is_controller(entry: Json) -> bool:
    manager = entry.get("manager", "")
    if manager == FIELD_MANAGER or manager.startswith("kubectl"):
        return False
    if "f:ownerReferences" in _metadata_fields(entry):
        return True
    is_known = manager == _KUBEFED or _TOOL.fullmatch(manager)
    return not is_known and bool(_CONTROLLER.search(manager.lower()))
