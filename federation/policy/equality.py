"""Equality of JSON values, as an API server sees it."""

import msgspec

from federation.policy.render import digest_of


def _whole(text: str) -> float:
    if abs(number := float(text)) == float("inf"):
        raise ValueError
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


decode_as_stored = msgspec.json.Decoder(float_hook=_whole).decode
"""Decodes JSON as an API server stores it, where 1.0 becomes 1."""


def is_same(one: object, other: object) -> bool:
    """Equality of JSON values. Unlike `==`, it tells `true` from `1` and `false` from `0`."""

    def stored(value: object) -> str:
        return digest_of(decode_as_stored(msgspec.json.encode(value)))

    return one is other or (one == other and stored(one) == stored(other))
