"""Who wanted each copy on each member, at each revision of a history."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from hack.tools.chaos.record import (
    EVERY_MEMBER,
    SYSTEM,
    Change,
    Key,
    Record,
    is_deleting,
    mark_of,
)

_OWNERS = ("federatedbundles", "federatedconfigmaps", "federatednamespaces")


class Claim(NamedTuple):
    owner: str
    """As a copy names it: a bundle as `namespace/name`, a federated object not at all."""
    namespace: str
    paused: bool
    mark: str
    is_for_contents: bool = False
    """It wants something inside this Namespace, and not the Namespace itself."""


class Stretch(NamedTuple):
    """The claims on one copy, from one change on the host until the next that alters them."""

    since: Change
    claims: frozenset[Claim]


def described_by(change: Change) -> Iterator[tuple[str, str, Claim]]:
    """The resource and name of each copy that a host object wants wherever it is placed."""
    spec, namespace = change.obj["spec"], change.obj["metadata"]["namespace"]
    claim = Claim("", namespace, spec.get("paused", False), mark_of(spec.get("template", {})))
    if "templates" not in spec:
        yield change.resource.removeprefix("federated"), change.name, claim
        return
    claim = claim._replace(owner=f"{namespace}/{change.name}")
    for template in spec["templates"]:
        resource, metadata = f"{template['kind'].lower()}s", template["metadata"]
        yield resource, metadata["name"], claim._replace(mark=mark_of(template))
        if namespace == SYSTEM and "namespace" in metadata:
            yield "namespaces", metadata["namespace"], claim._replace(is_for_contents=True)


def _claims_of(owners: Iterable[Change], labels: dict[str, dict]) -> dict[Key, set[Claim]]:
    found = defaultdict(set)
    for owner in owners:
        if not owner.obj or is_deleting(owner.obj):
            continue
        placement = owner.obj["spec"]["placement"]
        if "clusters" in placement:
            members = [cluster["name"] for cluster in placement["clusters"]]
        else:
            needed = placement["clusterSelector"].get("matchLabels", {}).items()
            members = [m for m in EVERY_MEMBER if needed <= labels.get(m, {}).items()]
        for resource, name, claim in described_by(owner):
            for member in members:
                found[member, resource, name].add(claim)
    return found


class Claims(Record):
    """An unjoin ends no claim, since it is no reason to delete."""

    def owner_lines(self) -> list[list[Change]]:
        return [line for key, line in self.lines.items() if key[1] in _OWNERS]

    def final_claims(self) -> dict[Key, set[Claim]]:
        members = (self.at(("host", "kubefedclusters", m), self.end) for m in EVERY_MEMBER)
        labels = {m.name: m.obj["metadata"].get("labels", {}) for m in members if m.obj}
        return _claims_of((line[-1] for line in self.owner_lines()), labels)

    @cached_property
    def stretches(self) -> dict[Key, list[Stretch]]:
        owners, labels, before = {}, {}, {}
        found = defaultdict(lambda: [Stretch(Change(0, 0, "host", "", "", None), frozenset())])
        for change in self.changes:
            if change.resource == "kubefedclusters" and change.obj:
                labels[change.name] = change.obj["metadata"].get("labels", {})
            elif change.resource in _OWNERS:
                last = owners.pop(change.key, None)
                owners |= {change.key: change} if change.obj else {}
                if _version(last) == _version(change):
                    continue
            else:
                continue
            now = _claims_of(owners.values(), labels)
            for key in now.keys() | before.keys():
                if now.get(key) != before.get(key):
                    found[key].append(Stretch(change, frozenset(now.get(key, ()))))
            before = now
        return found

    def stretch_at(self, key: Key, revision: int) -> int:
        """Its position among that copy's stretches."""
        return bisect_right(self.stretches[key], revision, key=lambda s: s.since.revision) - 1


def _version(owner: Change | None) -> tuple[int, bool] | None:
    obj = owner and owner.obj
    return (obj["metadata"]["generation"], is_deleting(obj)) if obj else None
