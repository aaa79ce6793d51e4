"""Finds the values that a server could not decode, since its refusal does not say where."""

import re
from collections.abc import Iterator
from typing import Any

from federation.api.meta import Json

_QUANTITY = re.compile(r"\s*+[-+]?(\d++(\.\d*+)?|\.\d++)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d++)?\s*")
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4})*+([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_QUANTITY_MAPS = frozenset(
    """capacity default defaultRequest hard limits max maxLimitRequestRatio min overhead podFixed
    requests""".split()  # noqa: SIM905
)
_QUANTITIES = ("averageValue", "divisor", "sizeLimit", "tolerance")
_TARGET = ("target", "value")
_INTS_OR_STRINGS = ("maxSurge", "maxUnavailable", "minAvailable", "port", "targetPort")


def unreadable(body: Json, message: str) -> str:
    """The fields that fit the server's complaint, and what they should be. It quotes no value."""
    if "quantit" in message:
        need, is_bad = "a quantity such as 512Mi or 250m", _is_bad_quantity
    elif "base64" in message:
        need, is_bad = "base64", _is_bad_base64
    elif re.search(r"(to|type) u?int(32|64)", message):
        need, is_bad = "a whole number", _is_bad_integer
    elif "parsing time" in message:
        need, is_bad = "a time such as 2006-01-02T15:04:05Z", _is_bad_time
    else:
        return ""
    paths = [path for path, names, value in _leaves(body, "", ("", "")) if is_bad(names, value)]
    if body.get("kind") == "ConfigMap":
        paths = [path for path in paths if not path.startswith("data.")]
    return f"{', '.join(paths[:5])}: must be {need}" if paths else ""


_Names = tuple[str, str]  # A field's parent, and the field.


def _leaves(value: Any, path: str, names: _Names) -> Iterator[tuple[str, _Names, Any]]:
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _leaves(part, f"{path}.{name}", (names[1], name))
    elif isinstance(value, list):
        for at, part in enumerate(value):
            yield from _leaves(part, f"{path}[{at}]", names)
    elif value is not None:
        yield path[1:], names, value


def _is_bad_quantity(names: _Names, value: Any) -> bool:
    is_quantity = names[0] in _QUANTITY_MAPS or names[1] in _QUANTITIES or names == _TARGET
    return is_quantity and names != ("limits", "type") and not _QUANTITY.fullmatch(str(value))


def _is_bad_base64(names: _Names, value: Any) -> bool:
    is_bytes = names[0] in ("data", "binaryData") or names[1] in ("caBundle", "request")
    return is_bytes and not _BASE64.fullmatch(re.sub("[\r\n]", "", str(value)))


def _is_bad_integer(names: _Names, value: Any) -> bool:
    if isinstance(value, bool):
        return names[1] in _INTS_OR_STRINGS
    return isinstance(value, float) and value % 1 != 0 and names[0] not in _QUANTITY_MAPS


def _is_bad_time(names: _Names, value: Any) -> bool:
    is_time = names[1].endswith(("Time", "Timestamp"))
    return is_time and not re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", str(value))
