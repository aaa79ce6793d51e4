"""A template merged into a live copy here, for when the server's own merge is refused."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import Any

from federation.api.meta import Json
from federation.policy import fields
from federation.policy.fields import Path
from federation.policy.managed_fields import FieldManagers

_METADATA = ("labels", "annotations", "ownerReferences", "finalizers")
_NEVER_DROPPED = (("f:metadata", "f:ownerReferences"), ("f:metadata", "f:finalizers"))


class Draft:
    """The template, and beside it every extra: what we never applied, but the copy has."""

    def __init__(
        self, body: Json, found: Json, owners: FieldManagers, unwanted: Sequence[Path]
    ) -> None:
        self._ours, self._theirs = owners.ours, owners.theirs
        self._body, self._found = _content(body), _content(found)
        everyones = fields.union([self._ours, self._theirs])
        self._kept = fields.cut(self._found, fields.set_of(unwanted), everyones)
        self._extras: list[Path] = []
        self._dropped: Collection[Path] = ()

    def patch(self, dropped: Collection[Path]) -> list[Json]:
        """A JSON Patch that makes the copy this draft, without those extras."""
        self._extras, self._dropped = [], set(dropped)
        merged = self._merged(self._body, self._kept, self._ours, self._theirs, ())
        before, after = _by_pointer(self._found), _by_pointer(merged)
        return [
            *({"op": "remove", "path": path} for path in before if path not in after),
            *({"op": "add", "path": path, "value": value} for path, value in after.items()),
        ]

    def suspects(self, causes: Iterable[str]) -> list[Path]:
        """The extras of the last patch that are nearest to the fields that the server named."""
        found: list[Path] = []
        for cause in dict.fromkeys(re.sub(r"\[[^\[\]]*\]", "", path) for path in causes):
            names = cause.split(".")
            nearness = {
                extra: _steps_in_common(names, extra)
                for extra in self._extras
                # A policy's refusal names no field, which must not cost others their labels.
                if extra[:2] not in _NEVER_DROPPED
                and (extra[0] != "f:metadata" or names[0] == "metadata")
            }
            nearest = max(nearness.values(), default=0)
            found += (extra for extra in nearness if nearness[extra] == nearest)
        return list(dict.fromkeys(found))

    def _merged(self, wanted: Any, live: Any, ours: Any, theirs: Any, path: Path) -> Any:
        """`ours` and `theirs` are the sets of fields inside it, or None if it is not in them."""
        known = fields.union([ours or {}, theirs or {}])
        is_owned = ours is not None or theirs is not None
        if not _merges(wanted, live, known, is_owned and "f:metadata" not in path[-2:]):
            return wanted
        ours, theirs = ours or {}, theirs or {}
        named, present = fields.parts_of(wanted, known), fields.parts_of(live, known)
        counts, twins = Counter(key for key, _ in named), dict(present)

        def merged(key: str, part: Any) -> Any:
            return self._merged(part, twins.get(key), ours.get(key), theirs.get(key), (*path, key))

        # Each extra keeps its place behind the item before it.
        behind: dict[str, list[tuple[str, Any]]] = {"": []}
        place = behind[""]
        for key, part in present:
            if key in counts:
                place = behind.setdefault(key, [])
            elif key not in ours:
                if (*path, key) not in self._dropped:
                    place.append((key, part))
                    self._extras.append((*path, key))
            elif key.startswith("f:") and key in theirs:  # Only our part of it goes.
                if not fields.has_parts(fields.union([ours[key], theirs[key]])):
                    place.append((key, part))
                elif fields.has_parts(theirs[key]) and (rest := merged(key, None)):
                    place.append((key, rest))
        parts = behind[""]
        for key, part in named:
            parts += [(key, part if counts[key] > 1 else merged(key, part)), *behind.pop(key, ())]
        return fields.assembled(live, parts) if parts else wanted


def _steps_in_common(names: list[str], path: Path) -> int:
    pairs = zip(names, (key[2:] for key in path if key.startswith("f:")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _merges(wanted: Any, live: Any, known: Json, is_owned: bool) -> bool:
    """A list without keys is replaced whole, as is a map that is owned as one value."""
    if not (isinstance(live, dict | list) and isinstance(wanted, type(live) | None)):
        return False
    return fields.has_parts(known) or (isinstance(live, dict) and not is_owned)


def _content(obj: Json) -> Json:
    metadata = {name: obj["metadata"][name] for name in _METADATA if name in obj["metadata"]}
    rest = {name: v for name, v in obj.items() if name not in ("apiVersion", "kind", "status")}
    return rest | {"metadata": metadata}


def _by_pointer(content: Json) -> Json:
    return {f"/metadata/{name}": value for name, value in content["metadata"].items()} | {
        "/" + name.replace("~", "~0").replace("/", "~1"): value
        for name, value in content.items()
        if name != "metadata"
    }
