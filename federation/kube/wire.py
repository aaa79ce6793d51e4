"""JSON as API servers send it and accept it."""

import re
from itertools import accumulate
from typing import Any

import msgspec

from federation.kube.errors import TooLarge, Unreachable

Json = dict[str, Any]

_DEPTH_KEPT = 200
# An unclosed string matches too, or each quote inside it would be scanned to the end again.
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_STEPS = bytes.maketrans(b"[{]},", b"\x01\x01\xff\xff\x00")
_FILLING = bytes(set(range(256)) - set(b'[{]},"'))
_UNSAFE_IN_YAML = re.compile("[\x7f-\uffff]")
_decode_object = msgspec.json.Decoder(Json).decode


def decode(data: bytes, most_values: int | None = None) -> Json:
    """Parse a reply, with nesting that is too deep for Python replaced by null.

    Servers store such objects, and one must not hide the rest of its list. `most_values` bounds
    the parsed form, which can take twenty times the memory of the text.
    """
    if len(data) > 2**16 or data.count(b"{") + data.count(b"[") >= _DEPTH_KEPT:
        steps = _steps(data)
        if most_values and max(steps.count(0) + steps.count(1), steps.count(255)) > most_values:
            raise TooLarge(f"the reply holds more than {most_values:,} values")
        if (
            max(accumulate(memoryview(steps.replace(b"\0", b"")).cast("b")), default=0)
            >= _DEPTH_KEPT
        ):
            data = _without_depths(data)
    try:
        return _decode_object(data)
    except (ValueError, RecursionError):
        raise Unreachable("the reply is not a Kubernetes object") from None


def _steps(data: bytes) -> bytes:
    """The change of depth at each bracket and comma outside strings, without a loop in Python."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    return b"".join(data.translate(_STEPS, _FILLING).replace(b'""', b"").split(b'"')[::2])


def _without_depths(data: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(data):
        if token[0] in b"[{":
            depth += 1
            if depth == _DEPTH_KEPT:
                kept.append(data[start : token.start()] + b"null")
        elif token[0] in b"]}":
            if depth == _DEPTH_KEPT:
                start = token.end()
            depth -= 1
    return b"".join([*kept, data[start:]])


def encode_for_apply(obj: Json) -> bytes:
    """JSON that the server can parse as YAML: no raw controls, no escaped surrogate pairs."""
    data = msgspec.json.encode(obj)
    if data.isascii() and b"\x7f" not in data:
        return data
    return _UNSAFE_IN_YAML.sub(lambda char: f"\\u{ord(char[0]):04x}", data.decode()).encode()
