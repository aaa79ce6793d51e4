"""Sets of fields, in the form that `managedFields` has them.

A set is a tree. `f:NAME` is a field, `k:{…}` the item of a list that has those keys, `v:…` the
item with that value, and `.` the parent itself. Where a reply was cut at the depth limit, None
stands for a leaf.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from federation.api.meta import Json

Path = tuple[str, ...]

_ITSELF: Json = {".": {}}
_KEY_DEFAULTS = {"protocol": "TCP"}


def union(sets: Iterable[Json | None]) -> Json:
    whole: Json = {}
    for fields in sets:
        for key, inner in (fields or {}).items():
            known = whole.get(key, inner)
            whole[key] = inner if known == inner else union(s or _ITSELF for s in (known, inner))
    return whole


def without(fields: Json, taken: Json) -> Json:
    left = {}
    for key, inner in fields.items():
        if key not in taken:
            left[key] = inner
        elif has_parts(rest := without(inner or {}, taken[key] or _ITSELF)):
            left[key] = rest
    return left


def has_parts(fields: Json | None) -> bool:
    return any(key != "." for key in fields or ())


def has(fields: Json, path: Path) -> bool:
    return not path or (path[0] in fields and has(fields[path[0]] or {}, path[1:]))


def set_of(paths: Iterable[Path]) -> Json:
    fields: Json = {}
    for path in paths:
        inner = fields
        for key in path:
            inner = inner.setdefault(key, {})
    return fields


def paths_in(fields: Json) -> Iterator[Path]:
    """A list's item that is in the set stands for all of its fields."""
    for key, inner in sorted(fields.items()):
        if has_parts(inner) and not (key.startswith("k:") and "." in inner):
            yield from ((key, *rest) for rest in paths_in(inner))
        elif key != ".":
            yield (key,)


def spelled(path: Path) -> str:
    """As in spec.containers[name=app].command."""

    def step(key: str) -> str:
        if key.startswith("k:"):
            return f"[{','.join(f'{name}={v}' for name, v in json.loads(key[2:]).items())}]"
        return f".{key[2:]}" if key.startswith("f:") else f"[{key[2:]}]"

    return "".join(map(step, path)).removeprefix(".")


def parts_of(value: Any, fields: Json) -> list[tuple[str, Any]]:
    """A map's fields or a list's items, each under the key that a set has for it."""
    if isinstance(value, dict):
        return [(f"f:{name}", part) for name, part in value.items()]
    if not isinstance(value, list):
        return []
    if not any(key.startswith("k:") for key in fields):
        values = {_text(json.loads(key[2:])): key for key in fields if key.startswith("v:")}
        return [(values.get(_text(item), f"v:{_text(item)}"), item) for item in value]
    known = {key: json.loads(key[2:]) for key in fields if key.startswith("k:")}
    names = sorted({name for identity in known.values() for name in identity})

    @cache
    def index(given: tuple[str, ...]) -> dict[str, str]:
        return {_text({n: identity.get(n) for n in given}): key for key, identity in known.items()}

    def key_of(item: Any) -> str:
        # A key that an item leaves out has a default, so the others tell which item it is.
        filled = _KEY_DEFAULTS | item if isinstance(item, dict) else {}
        identity = {name: filled[name] for name in names if name in filled}
        return index(tuple(identity)).get(text := _text(identity), f"k:{text}")

    return [(key_of(item), item) for item in value]


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def named_by(value: Any, fields: Json) -> Json:
    """The part of a set that a value spells out, and the value's empty maps.

    A patch that takes a map's last field leaves the map in nobody's set.
    """
    named: Json = {key: {} for key in fields if key == "."}
    for key, part in parts_of(value, fields):
        is_whole = key in fields and not has_parts(fields[key])
        inner = {} if is_whole else named_by(part, fields.get(key, {}))
        if key in fields or (key.startswith("f:") and (inner or part == {})):
            named[key] = union([named.get(key, {}), inner]) if has_parts(inner) else {}
    return named


def alike(one: Any, other: Any, fields: Json) -> Iterator[Path]:
    """The set's leaves in which two values are equal."""
    twins = dict(parts_of(other, fields))
    for key, part in parts_of(one, fields):
        if key in fields and key in twins:
            if has_parts(fields[key]):
                yield from ((key, *rest) for rest in alike(part, twins[key], fields[key]))
            elif part == twins[key]:
                yield (key,)


def cut(value: Any, unwanted: Json, fields: Json) -> Any:
    """The value without a set's leaves, and without the maps and lists that this empties."""
    kept = []
    for key, part in parts_of(value, fields | unwanted):
        if key not in unwanted:
            kept.append((key, part))
        elif unwanted[key] and (rest := cut(part, unwanted[key], fields.get(key) or {})):
            kept.append((key, rest))
    return assembled(value, kept)


def assembled(like: Any, parts: Iterable[tuple[str, Any]]) -> Any:
    if isinstance(like, dict):
        return {key[2:]: part for key, part in parts}
    return [part for _, part in parts] if isinstance(like, list) else like
