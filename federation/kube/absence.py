"""What proves a 404 to be the API server's own word that something is absent.

A proxy can answer 404 for what exists. The API server names a missing object in a Status, but for
a kind that it does not serve it sends the same plain text as many proxies. Only discovery tells
those two apart.
"""

from typing import Literal
from urllib.parse import unquote

import msgspec

from federation.kube.errors import ApiError, NotFound, Status, Unreachable
from federation.kube.wire import Json


class _ListedResource(msgspec.Struct):
    name: str


class _Resources(msgspec.Struct):
    kind: Literal["APIResourceList"]
    resources: list[_ListedResource] | None


class _ListedVersion(msgspec.Struct):
    version: str


class _ListedGroup(msgspec.Struct):
    name: str
    versions: list[_ListedVersion] | None = None


class _Groups(msgspec.Struct):
    kind: Literal["APIGroupList"]
    groups: list[_ListedGroup]


def names_object(error: ApiError, path: str) -> bool:
    """Whether it is a Status about the object that was asked for, or about its namespace."""
    named = f"/{error.details.kind}/{error.details.name}/"
    return isinstance(error, NotFound) and named in f"{unquote(path)}/"


def directory_of(path: str) -> str:
    """The discovery document that would list it. Empty for what every API server has."""
    root, *rest = path.strip("/").split("/")
    depth = {"api": 1, "apis": 2}.get(root)
    if depth and len(rest) > depth:
        return "/".join(["", root, *rest[:depth]])
    return "/apis" if root == "apis" and rest else ""


def is_listed(path: str, directory: Json) -> bool:
    """Whether the document at `directory_of(path)` has the path's resource, version or group."""
    above = directory_of(path)
    parts = path.removeprefix(above).strip("/").split("/")
    try:
        if above == "/apis":
            groups = msgspec.convert(directory, _Groups).groups
            served = [[g.name, v.version] for g in groups for v in g.versions or ()]
            return any(pair[: len(parts)] == parts for pair in served)
        plural = parts[2] if parts[0] == "namespaces" and len(parts) > 2 else parts[0]
        resources = msgspec.convert(directory, _Resources).resources or ()
        return any(resource.name == plural for resource in resources)
    except msgspec.ValidationError:
        raise Unreachable(f"{above} is not a discovery document") from None


def proven(error: ApiError) -> NotFound:
    return NotFound(404, Status(reason="NotFound", message=str(error), details=error.details))


def unproven(error: ApiError) -> ApiError:
    words = f"{error} (the API server does not confirm this 404; check the address and any proxy)"
    return ApiError(404, Status(message=words))
