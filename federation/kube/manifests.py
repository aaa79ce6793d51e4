"""The objects behind `-f`: files, folders and standard input, with lists flattened."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os.path import isdir
from pathlib import Path
from typing import Annotated, Any

import msgspec

from federation.kube import documents
from federation.kube.documents import BadFile, Document

_Text = Annotated[str, msgspec.Meta(min_length=1)]


class _Metadata(msgspec.Struct):
    name: _Text
    namespace: str = ""
    labels: dict[str, Any] = {}
    annotations: dict[str, Any] = {}


class _Object(msgspec.Struct, rename="camel"):
    api_version: _Text
    kind: _Text
    metadata: _Metadata


def read(sources: Iterable[str]) -> list[Document]:
    """Read all objects or raise. Each has an apiVersion, a kind, a name and well-typed metadata."""
    sources = list(sources)
    files = [file for source in sources for file in _files(source)]
    found = [obj for file in files for whole in documents.read(file) for obj in _flatten(whole)]
    if not found:
        where = ", ".join("standard input" if source == "-" else source for source in sources)
        raise BadFile(f"{where}: holds no objects")
    return found


def _files(source: str) -> list[str]:
    if source == "-" or not isdir(source):
        return [source]
    try:
        inside = sorted(Path(source).iterdir())
    except OSError as error:
        raise BadFile(f"{source}: {error.strerror}") from None
    return [str(path) for path in inside if path.suffix in (".yaml", ".yml", ".json")]


def _flatten(document: Document) -> Iterator[Document]:
    value = document.value
    if not isinstance(value, dict):
        raise document.error("expected an object with apiVersion, kind and metadata")
    kind = value.get("kind")
    if not (isinstance(kind, str) and kind.endswith("List") and "items" in value):
        yield _checked(document)
        return
    if not isinstance(value["items"], list | None):
        raise document.error("expected a list", ".items")
    # The items of a typed list, as a server sends it, do not repeat their type.
    implied = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")}
    for at, item in enumerate(value["items"] or ()):
        typed = implied | item if isinstance(item, dict) and kind != "List" else item
        yield from _flatten(replace(document, value=typed, within=f"{document.within}.items[{at}]"))


def _checked(document: Document) -> Document:
    obj = document.convert(_Object)
    if not re.fullmatch("([^/ ]+/)?[^/ ]+", obj.api_version):
        raise document.error("expected a version, or group/version", ".apiVersion")
    if not re.fullmatch("[A-Za-z][-A-Za-z0-9]*", obj.kind):
        raise document.error("expected a kind, such as ConfigMap", ".kind")
    for field in ("labels", "annotations"):
        for key, text in getattr(obj.metadata, field).items():
            if not isinstance(text, str):
                raise document.error("must be text; quote the value", f".metadata.{field}.{key}")
    return document
