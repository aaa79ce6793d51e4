"""Reads tiers from folders that are laid out as KubeSaw's are."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import fields

from federation.api import tiers
from federation.api.meta import Invalid, Json, Value, parse
from federation.api.settings import Strict
from federation.api.tiers import Parameter, RevisionSpec, TemplateSpec, TierSpec
from federation.kube import documents
from federation.kube.documents import BadFile
from federation.policy.render import digest_of
from federation.policy.tiers.revisions import freeze, template_refs
from federation.policy.tiers.templates import TemplateRenderer

_TIER, _BASED_ON = "tier.yaml", "based_on_tier.yaml"
_TEMPLATE_FILE = re.compile(r"(?:cluster|(?:ns|spacerole)_(.+))\.yaml")


class Loaded(NamedTuple):
    name: str
    metadata: Json
    spec: Json
    templates: dict[str, TemplateSpec]
    warnings: list[str]


class _BasedOn(Strict, frozen=True, rename={"source": "from"}):
    source: str
    parameters: tuple[Parameter, ...] = ()


class _Parameters(Value, frozen=True):
    parameters: tuple[Parameter, ...] = ()


def load(folder: Path, namespace: str) -> list[Loaded]:
    """One tier's folder, or a folder of such folders. Every tier is test-rendered."""
    try:
        if _holds_tier(folder):
            return [_load(folder, namespace)]
        inner = [path for path in sorted(folder.iterdir()) if _is_meant_as_tier(path)]
        if not inner:
            raise BadFile(f"{folder}: no {_TIER} or {_BASED_ON} in it, or in a folder inside it")
        return [_load(path, namespace) for path in inner]
    except OSError as error:
        raise BadFile(f"{error.filename}: {error.strerror}") from None


def _holds_tier(folder: Path) -> bool:
    return (folder / _TIER).exists() or (folder / _BASED_ON).exists()


def _is_meant_as_tier(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith(".") and any(path.glob("*.yaml"))


def _load(folder: Path, namespace: str) -> Loaded:
    name = folder.resolve().name if folder.name in ("", "..") else folder.name
    if not re.fullmatch(tiers.DNS_LABEL, name) or len(name) > tiers.TIER_NAME_LIMIT:
        raise BadFile(
            f"{folder}: the folder names the tier; use at most {tiers.TIER_NAME_LIMIT} of "
            "a-z, 0-9 and -"
        )
    source, overrides = _origin(folder)
    templates, files, values = {}, {}, {"NAMESPACE": namespace}
    for path, word in _template_files(source):
        content = _read_template(path)
        kind = "clusterresources" if path.name == "cluster.yaml" else word.lower().replace("_", "-")
        if not re.fullmatch(tiers.DNS_LABEL, kind):
            raise BadFile(f"{path}: after the _, its name may hold only letters, digits and -")
        # Named by content, all of a tier's templates change with the one write of the tier.
        revision = digest_of(content)[:10]
        ref = f"{name}-{kind}-{revision}"
        if values.setdefault(f"{word.upper().replace('-', '_')}_TEMPL_REF", ref) != ref:
            raise BadFile(f"{path}: another file is also called {word}; rename one")
        templates[ref] = TemplateSpec(
            tier_name=name, type=kind, revision=revision, template=content
        )
        files[ref] = path
    path = source / _TIER
    try:
        metadata, given = _tier_object(path, name, values, overrides)
        known = {field.encode_name for field in fields(TierSpec)}
        spec = {key: value for key, value in given.items() if key in known and value is not None}
        if overrides:
            own = parse(spec, _Parameters, "spec").parameters
            merged = {parameter.name: parameter.value for parameter in (*own, *overrides)}
            spec["parameters"] = [{"name": key, "value": value} for key, value in merged.items()]
        parsed = parse(spec, TierSpec, "spec")
        used = template_refs(parsed)
        for ref in used:
            if ref not in templates:
                raise Invalid(f"the templateRef {ref!r} stands for none of the folder's files")
        freeze(name, parsed, templates)
    except Invalid as error:
        message = str(error)
        for ref, file in files.items():
            message = message.replace(f"{ref}: template.", f"{file}: ").replace(ref, str(file))
        blames_file = any(str(file) in message for file in files.values())
        raise BadFile(message if blames_file else f"{path}: {message}") from None
    warnings = [f"{path}: spec.{key} has no meaning here" for key in sorted(given.keys() - known)]
    warnings += [
        f"{file}: {_TIER} does not use it" for ref, file in files.items() if ref not in used
    ]
    return Loaded(name, metadata, spec, {ref: templates[ref] for ref in used}, warnings)


def _origin(folder: Path) -> tuple[Path, tuple[Parameter, ...]]:
    """The folder that has the templates, and the values that tiers based on it set."""
    overrides: tuple[Parameter, ...] = ()
    visited = set()
    while (path := folder / _BASED_ON).exists():
        if others := sorted(file.name for file in folder.glob("*.yaml") if file != path):
            raise BadFile(f"{path}: it must be alone in its folder, which also has {others[0]}")
        based = documents.only(documents.read(path), _BasedOn, path)
        visited.add(folder.resolve())
        parent = folder.resolve().parent if folder.name in ("", "..") else folder.parent
        folder, overrides = parent / based.source, (*based.parameters, *overrides)
        if not re.fullmatch(tiers.DNS_LABEL, based.source) or not _holds_tier(folder):
            raise BadFile(f"{path}: from: no folder beside it holds a tier {based.source!r}")
        if folder.resolve() in visited:
            raise BadFile(f"{path}: from: these tiers are based on each other")
    return folder, overrides


def _template_files(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.glob("[!.]*.yaml")):
        if found := _TEMPLATE_FILE.fullmatch(path.name):
            yield path, found[1] or "cluster"
        elif path.name != _TIER:
            raise BadFile(
                f"{path}: a tier's files are {_TIER}, cluster.yaml, ns_*.yaml and spacerole_*.yaml"
            )


def _read_template(path: Path) -> Json:
    content = documents.only(documents.read(path), dict[str, Any], path)
    if content.get("kind") != "Template":
        raise BadFile(f"{path}: it must be a `kind: Template` with `objects` and `parameters`")
    return content


def _tier_object(
    path: Path, name: str, values: dict[str, str], overrides: tuple[Parameter, ...]
) -> tuple[Json, Json]:
    """The labels and annotations, and the spec, of the one NSTemplateTier in tier.yaml."""
    draft = RevisionSpec(
        tier_name=name, type="tier", template=_read_template(path), parameters=overrides
    )
    objects = TemplateRenderer(draft).render(values)
    if [obj["kind"] for obj in objects] != [tiers.TIER.kind]:
        raise Invalid(f"its objects must be one {tiers.TIER.kind}")
    (tier,) = objects
    metadata = {k: v for k, v in tier["metadata"].items() if k in ("labels", "annotations")}
    return metadata, parse(tier.get("spec"), dict[str, Any], "spec")
