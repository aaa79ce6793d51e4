"""Which fields differ between two states of a copy. Paths only, since values can be secret."""

from collections.abc import Iterator
from typing import Any

from federation.api.meta import Json

_BOOKKEEPING = ("managedFields", "generation", "resourceVersion")


def changed_fields(before: Json, after: Json) -> list[str]:
    def content(obj: Json) -> Json:
        metadata = {key: v for key, v in obj["metadata"].items() if key not in _BOOKKEEPING}
        return obj | {"metadata": metadata, "status": None}

    return list(_differences(content(before), content(after), ""))


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if old == new and not isinstance(old, dict | list):
        if isinstance(old, bool) != isinstance(new, bool):  # To Python, 1 is True.
            yield path.removeprefix(".")
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        old, new = old or {}, new or {}
        for key in sorted(old.keys() | new.keys()):
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(pair[0], pair[1], f"{path}[{at}]")
    elif old != new:
        yield path.removeprefix(".")
