"""What an API server serves. A failed group is an error, never an absence."""

from typing import Annotated, NamedTuple

import msgspec

from federation.kube.client import Client
from federation.kube.errors import Unreachable

# These go into paths and messages.
_Word = Annotated[str, msgspec.Meta(pattern=r"^[!-~]{1,320}\Z")]


class Served(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    short_names: tuple[str, ...]
    verbs: tuple[str, ...]
    has_status: bool
    singular: str = ""
    categories: tuple[str, ...] = ()


class _Resource(msgspec.Struct, rename="camel"):
    name: _Word
    kind: str
    namespaced: bool
    singular_name: str = ""
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    verbs: tuple[str, ...] | None = None


class _Version(msgspec.Struct, rename="camel"):
    group_version: _Word


class _Group(msgspec.Struct):
    versions: Annotated[list[_Version], msgspec.Meta(max_length=100)] | None


async def resources(client: Client, api_version: str) -> dict[str, Served]:
    """One group version's resources by plural. Empty if the server says that it has none."""
    found = await client.find(
        f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    )
    try:
        listed = msgspec.convert(found["resources"] or [] if found else [], list[_Resource])
    except (KeyError, msgspec.ValidationError):
        raise Unreachable(f"discovery of {api_version} sent no resource list") from None
    names = {resource.name for resource in listed}
    return {
        r.name: Served(
            api_version,
            r.kind,
            r.name,
            r.namespaced,
            r.short_names,
            r.verbs or (),
            f"{r.name}/status" in names,
            r.singular_name or r.kind.lower(),
            r.categories,
        )
        for r in listed
        if "/" not in r.name
    }


async def versions(client: Client, group: str) -> list[str]:
    """A group's API versions, the preferred one first."""
    if not group:
        return ["v1"]
    if (found := await client.find(f"/apis/{group}")) is None:
        return []
    try:
        return [version.group_version for version in msgspec.convert(found, _Group).versions or ()]
    except msgspec.ValidationError:
        raise Unreachable(f"discovery of {group} sent no version list") from None
