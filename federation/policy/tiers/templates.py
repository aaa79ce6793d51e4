"""One template and its values become objects. Both syntaxes put values into parsed strings."""

import re
from collections.abc import Mapping
from typing import Any

from federation.api import tiers
from federation.api.meta import Invalid, Json, Value, parse
from federation.api.tiers import PARAMETER_NAME, RevisionSpec
from federation.policy.equality import decode_as_stored
from federation.policy.substitution import substituted

_TYPED = rf"\$\{{\{{(?P<typed>{PARAMETER_NAME})\}}\}}"
_OPENSHIFT = re.compile(rf"{_TYPED}|\$\{{(?P<name>{PARAMETER_NAME})\}}")
_GO = re.compile(
    rf"{_TYPED}|(?:(?<!\s)\s++\{{\{{-\s|\{{\{{(?:-\s)?)\s*+"
    rf"(?:\.(?P<name>{PARAMETER_NAME})|`(?P<raw>[^`]*+)`)(?:\s++-\}}\}}\s*|\s*+\}}\}})|\{{\{{"
)
_OPTIONAL = "kubefed.io/optional"

# KubeSaw's templates select on the labels that it sets, and carry annotations that it reads.
_KUBESAW = re.compile(
    r"\Atoolchain\.dev\.openshift\.com/(space|tier|type|feature|optional-resource)\Z"
)


class _Declared(Value, frozen=True):
    name: str
    value: str | None = None
    required: bool | None = None
    generate: str | None = None


class _OpenShiftTemplate(Value, frozen=True):
    objects: list[Json] | None = None
    parameters: list[_Declared] | None = None
    labels: dict[str, str] | None = None


class _TemplateMetadata(Value, frozen=True):
    name: str
    namespace: str | None = None
    labels: dict[str, str | None] | None = None
    annotations: dict[str, str | None] | None = None


class _TemplateObject(Value, frozen=True):
    api_version: str
    kind: str
    metadata: _TemplateMetadata


class TemplateRenderer:
    def __init__(self, revision: RevisionSpec) -> None:
        self.revision = revision
        self.reads: set[str] = set()
        """The parameters that rendering has read so far."""
        self._values = {parameter.name: parameter.value for parameter in revision.parameters}
        found = parse(revision.template or {}, _OpenShiftTemplate, "template")
        if found.objects and revision.template_objects:
            raise Invalid("it has objects in both template and templateObjects; keep one")
        self._is_go = revision.template_objects is not None and not found.objects
        if self._is_go:
            found = _OpenShiftTemplate(objects=list(revision.template_objects or ()))
        self._place = "templateObjects" if self._is_go else "template.objects"
        self._declared = {parameter.name: parameter for parameter in found.parameters or ()}
        self._labels = found.labels or {}
        self._objects = [
            self._prepared(obj, f"{self._place}[{at}]")
            for at, obj in enumerate(found.objects or ())
        ]

    def _prepared(self, obj: Json, place: str) -> Json:
        ours: Json = substituted(obj, _KUBESAW, _our_key)
        metadata = ours.get("metadata")
        if not isinstance(metadata, dict):
            raise Invalid(f"{place}.metadata: it must be a mapping with a name")
        annotations = metadata.get("annotations")
        if isinstance(annotations, dict) and _OPTIONAL in annotations:
            annotations[_OPTIONAL] = "false" if annotations[_OPTIONAL] == "false" else "true"
        if not self._is_go and not _OPENSHIFT.search(str(metadata.get("namespace"))):
            metadata.pop("namespace", None)
        return ours

    def render(self, runtime: Mapping[str, str]) -> list[Json]:
        """The objects. One that reads the runtime's USERNAME is marked as that user's."""
        values = self._all_values(runtime)
        pattern = _GO if self._is_go else _OPENSHIFT
        read: set[str] = set()

        def resolve(match: re.Match[str]) -> Any:
            name = match["typed"] or match["name"]
            if not name:
                if match["raw"] is None:
                    raise Invalid("of Go's templates, only {{.NAME}} and {{`text`}} are supported")
                return match["raw"]
            if name not in values:
                if self._is_go:
                    raise Invalid(f"{name} has no value; set it in the tier's parameters")
                return match[0]
            read.add(name)
            return _typed(match, values[name]) if match["typed"] else values[name]

        labels = substituted({"template.labels": self._labels}, pattern, resolve)["template.labels"]
        self.reads |= read
        objects = []
        for at, source in enumerate(self._objects):
            read.clear()
            place = f"{self._place}[{at}]"
            obj = substituted({place: source}, pattern, resolve)[place]
            self.reads |= read
            found = parse(obj, _TemplateObject, place)
            if not _is_name(found.metadata.name):
                raise Invalid(
                    f"{place}.metadata.name: it must have 1 to 253 characters, without / or %"
                )
            add_metadata(obj, "labels", labels)
            if "USERNAME" in read and "USERNAME" in runtime:
                add_metadata(obj, "annotations", {tiers.USER: runtime["USERNAME"]})
            objects.append(obj)
        return objects

    def _all_values(self, runtime: Mapping[str, str]) -> dict[str, str]:
        if self._is_go:
            return {**self._values, **runtime}
        # What the template does not declare and the tier does not set may be a shell's variable.
        values = {name: declared.value or "" for name, declared in self._declared.items()}
        values |= self._values
        values |= {name: value for name, value in runtime.items() if name in values}
        for at, (name, declared) in enumerate(self._declared.items()):
            if not (declared.required or declared.generate):
                continue
            self.reads.add(name)
            if not values[name]:
                why = "asks for `generate`, which we lack" if declared.generate else "is required"
                raise Invalid(
                    f"template.parameters[{at}]: {name} {why}; set it in the tier's parameters"
                )
        return values


def add_metadata(obj: Json, field: str, entries: Mapping[str, str]) -> None:
    if entries:
        obj["metadata"][field] = {**(obj["metadata"].get(field) or {}), **entries}


def _our_key(match: re.Match[str]) -> str:
    return _OPTIONAL if match[1] == "optional-resource" else f"{tiers.GROUP}/{match[1]}"


def _is_name(name: str) -> bool:
    return 0 < len(name) <= 253 and name not in (".", "..") and not {"/", "%"} & set(name)


def _typed(match: re.Match[str], value: str) -> Any:
    """As in OpenShift, a value that is not JSON stays text."""
    if match[0] != match.string:
        raise Invalid(f"{match[0]} must be the whole string")
    try:
        return decode_as_stored(value)  # What is stored is compared with what is rendered.
    except (ValueError, RecursionError):
        return value
