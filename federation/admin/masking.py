"""Secrets with their values hidden and their keys shown."""

from typing import Any

from federation.api import kinds
from federation.api.kinds import Kind
from federation.api.meta import Json

_MASK = "***"
# Everything else is hidden, so that a value under a mistyped field is too.
_PUBLIC = ("apiVersion", "kind", "type", "immutable")
_PUBLIC_METADATA = ("name", "namespace", "labels", "finalizers", "ownerReferences")


def masked(secret: Any, other: Any = None, mark: str = "") -> Any:
    """Hide a Secret's values. Those that differ in `other` get the mark, so a diff shows them."""

    def hide(value: Any, twin: Any, path: tuple[str, ...]) -> Any:
        if _is_public(path):
            return value
        if isinstance(value, dict):
            twins = twin if isinstance(twin, dict) else {}
            return {key: hide(item, twins.get(key), (*path, key)) for key, item in value.items()}
        return _MASK if twin is None or twin == value else f"{_MASK} ({mark})"

    return hide(secret, other, ())


def _is_public(path: tuple[str, ...]) -> bool:
    match path:
        case (field,):
            return field in _PUBLIC
        case ("metadata", field):
            return field in _PUBLIC_METADATA
        case ("metadata", "annotations", key):  # Tools keep whole Secrets in annotations.
            return key.startswith("kubefed.io/")
    return False


def masked_spec(spec: Json, target: Kind | None) -> Json:
    """Of a federated object with that target or, with none, of a bundle."""
    shown = dict(spec)
    if _is_secret(target) and "template" in spec:
        shown["template"] = masked(spec["template"])
    if "templates" in spec:
        shown["templates"] = [masked(t) if _names_secret(t) else t for t in spec["templates"]]
    if "overrides" in spec:
        shown["overrides"] = [
            _masked_override(entry)
            if _is_secret(target) or _names_secret(entry.get("target"))
            else entry
            for entry in spec["overrides"]
        ]
    return shown


def holds_secrets(spec: Any, target: Kind | None) -> bool:
    """Whether a spec may hold a Secret. It is not validated yet, so it can have any shape."""
    return _is_secret(target) if target else kinds.SECRET.kind.lower() in str(spec).lower()


def _masked_override(entry: Json) -> Json:
    operations = entry.get("clusterOverrides", ())
    hidden = [op | {"value": _MASK} if "value" in op else op for op in operations]
    return entry | {"clusterOverrides": hidden}


def _is_secret(kind: Kind | None) -> bool:
    return kind is not None and kind.name == kinds.SECRET.name


def _names_secret(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("kind")).lower() == kinds.SECRET.kind.lower()
