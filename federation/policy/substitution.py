"""Putting values into parsed JSON, where no value can change the structure around it."""

import re
from collections.abc import Callable
from typing import Any

from federation.api.meta import Invalid


def substituted(
    value: Any, pattern: re.Pattern[str], resolve: Callable[[re.Match[str]], Any]
) -> Any:
    """A copy of `value` with each match in its strings and keys replaced, in a single pass.

    `resolve` returns text, or any JSON value for a match that is a whole string and no key.
    If it raises `Invalid`, the string's path is put before the message.
    """

    def as_text(replacement: object) -> str:
        if not isinstance(replacement, str):
            raise Invalid("a value that is not text must stand alone, and not as a key")
        return replacement

    # Spelled out only for an error, since a long key would be copied for all that is below it.
    trail: list[str | int] = []

    def expand(text: str, *, key: bool = False) -> Any:
        first = pattern.search(text)
        if not first:
            return text
        if not key and first.span() == (0, len(text)):
            return resolve(first)
        return pattern.sub(lambda match: as_text(resolve(match)), text)

    def walk(node: Any) -> Any:
        if isinstance(node, str):
            return expand(node)
        if not isinstance(node, dict | list | tuple):
            return node
        result: Any = {} if isinstance(node, dict) else [None] * len(node)
        for step, item in node.items() if isinstance(node, dict) else enumerate(node):
            trail.append(step)
            if isinstance(step, str) and (step := expand(step, key=True)) in result:
                raise Invalid("two keys are equal once values are put in")
            result[step] = walk(item)
            trail.pop()
        return result

    try:
        return walk(value)
    except Invalid as error:
        path = "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in trail)
        raise Invalid(f"{path.lstrip('.')}: {error}" if path else str(error)) from None
