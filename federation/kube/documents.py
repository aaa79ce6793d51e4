"""YAML and JSON files, read and written so that they mean what they mean to kubectl.

PyYAML's own constructors follow other rules (`y`, `1e3`, `22:22`, dates), so values are
built here from libyaml's events, which also lets limits stop a hostile file early.
"""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from federation.kube.wire import safe_in_yaml

SIZE_LIMIT = 32 * 2**20
_SMALL = 2**15
DEPTH_LIMIT = 100

_WORDS = {
    spelling: value
    for value, words in [(True, "y yes true on"), (False, "n no false off"), (None, "null ~")]
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
# Files that were joined with `cat` each bring their own byte order mark.
_INNER_MARK = re.compile(r"(?m)^\ufeff")
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(?=(\s*:)?)')
_SLIPS = {
    r"^ *\t": "is indented with a tab, so use spaces",
    "\xa0": "holds a no-break space, so type a plain one",
    "^```": "is a Markdown fence, so remove it",
}

T = TypeVar("T")


class BadFile(Exception):
    """Names the file and, where there is one, the line and the field."""


@dataclass(frozen=True)
class Document:
    source: str
    value: Any
    lines: dict[str, int]
    within: str = ""
    """The path to the value, if it is only a part of what `lines` describes."""

    def error(self, problem: str, path: str = "") -> BadFile:
        known = path = self.within + path
        while known not in self.lines:
            known = known[:-1]
        field = f"{path.lstrip('.')}: " if path else ""
        return BadFile(f"{self.source}:{self.lines[known]}: {field}{problem}")

    def convert(self, shape: type[T]) -> T:
        try:
            return msgspec.convert(_without_nulls(self.value), shape)
        except msgspec.ValidationError as error:
            problem, _, path = str(error).partition(" - at `$")
            path = path.rstrip("`").removesuffix("[...]")
            if unknown := re.fullmatch("Object contains unknown field `(.*)`", problem):
                raise self.error("unknown field", f"{path}.{unknown[1]}") from None
            raise self.error(problem, path) from None


def read(source: str | Path) -> list[Document]:
    """Every document in a file, or in standard input for `-`."""
    if source == "-":
        return load(sys.stdin.buffer.read(SIZE_LIMIT + 1), "standard input")
    return load(content(source), str(source))


def content(path: str | Path) -> bytes:
    try:
        with open(path, "rb") as file:
            # Asking for the limit at once would allocate that much for each small file.
            start = file.read(_SMALL)
            return start + file.read(SIZE_LIMIT) if len(start) == _SMALL else start
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}") from None


def only(documents: list[Document], shape: type[T], source: str | Path) -> T:
    if len(documents) > 1:
        raise documents[1].error("a second document, where one is expected")
    return (documents[0] if documents else Document(str(source), {}, {"": 1})).convert(shape)


def load(data: bytes, source: str) -> list[Document]:
    if len(data) > SIZE_LIMIT:
        raise BadFile(f"{source}: larger than the limit of 32 MiB")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{source}:{line}: not UTF-8; save the file as UTF-8") from None
    # kubectl ends the last line, which a block of text at the end of a file shows.
    text = _INNER_MARK.sub("", text if text.endswith(("\n", "\r")) else f"{text}\n")
    try:
        documents = list(_Builder(_as_yaml(text), source))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.problem} {error.context or ''}".strip()
        raise BadFile(f"{source}:{line}: {problem}{_likely_cause(text, line)}") from None
    except (yaml.YAMLError, UnicodeError):
        raise BadFile(f"{source}: holds control characters, so it is not YAML or JSON") from None
    # Aliases share one value while the limits are checked, and only now become copies.
    return [
        replace(found, value=json.loads(json.dumps(found.value)))
        for found in documents
        if found.value is not None
    ]


def _likely_cause(text: str, line: int) -> str:
    """The parser names its own state, and often the line after the one at fault."""
    lines = text.split("\n", line)
    for number in (line, line - 1):
        for pattern, cause in _SLIPS.items():
            if 0 < number <= len(lines) and re.search(pattern, lines[number - 1]):
                return f"; line {number} {cause}"
    return ""


def _as_yaml(text: str) -> str:
    """Respell a stream of JSON objects as YAML, with every value on the line it was on."""
    parts, rest = [], 0
    with suppress(ValueError, RecursionError):
        while start := re.compile(r"\s*(?=\{)").match(text, rest):
            _, end = json.JSONDecoder().raw_decode(text, start.end())
            parts.append(text[rest:end])
            rest = end
    if not parts or text[rest:].strip():
        return text
    body = "\n--- ".join(part.replace("\n", "", min(at, 1)) for at, part in enumerate(parts))
    return _JSON_STRING.sub(_yaml_string, body)


def _yaml_string(found: re.Match[str]) -> str:
    value = re.sub("[\ud800-\udfff]", "\ufffd", json.loads(found[1]))
    # Only an explicit key may be long, or have its colon on the next line.
    text = ("? " if found[2] else "") + json.dumps(value, ensure_ascii=False)
    return safe_in_yaml(text)


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    number = text.replace("_", "") if not text.startswith(("_", "._")) else text
    if _INTEGER.fullmatch(number):
        return int(number, 8 if re.fullmatch(r"[-+]?0[0-7]+", number) else 0)
    if _FLOAT.fullmatch(number) and math.isfinite(value := float(number)):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    return text


def _without_nulls(value: Any) -> Any:
    """Go reads a null field as an absent one."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value


class _Builder:
    def __init__(self, text: str, source: str) -> None:
        self._events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._source = source
        self._size = 0
        self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._lines: dict[str, int] = {}

    def __iter__(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._lines = {}, {}
                value = self._value(next(self._events), "", 0)
                yield Document(self._source, value, self._lines)

    def _refuse(self, event: Any, problem: str) -> BadFile:
        return BadFile(f"{self._source}:{event.start_mark.line + 1}: {problem}")

    def _grow(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > SIZE_LIMIT:
            raise self._refuse(event, "larger than the limit of 32 MiB, aliases expanded")
        if depth > DEPTH_LIMIT:
            raise self._refuse(event, f"nested deeper than the limit of {DEPTH_LIMIT} levels")

    def _value(self, event: Any, path: str, depth: int) -> Any:
        self._lines.setdefault(path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refuse(event, "an alias of an anchor that is unknown or contains it")
            value, size, height = self._anchors[event.anchor]
            self._grow(event, size, depth + height)
            return value
        size, deepest, self._deepest = self._size, self._deepest, depth
        self._anchors.pop(event.anchor, None)
        if isinstance(event, yaml.ScalarEvent):
            self._grow(event, len(event.value) + 1, depth)
            value = self._scalar(event)
        else:
            self._grow(event, 2, depth + 1)
            build = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            value = build(path, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size, self._deepest - depth)
        self._deepest = max(self._deepest, deepest)
        return value

    def _scalar(self, event: Any) -> Any:
        tag = (event.tag or "").removeprefix("tag:yaml.org,2002:")
        if tag == "binary":
            return yaml.safe_load(f"!!binary {json.dumps(event.value)}").decode(errors="replace")
        if (tag or not event.implicit[0]) and tag not in ("int", "float", "bool", "null"):
            return event.value
        if _NOT_FINITE.fullmatch(event.value):
            raise self._refuse(event, "JSON has no infinity or NaN; quote the value")
        return _plain(event.value)

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _sequence(self, path: str, depth: int) -> list[Any]:
        return [self._value(e, f"{path}[{at}]", depth) for at, e in enumerate(self._children())]

    def _mapping(self, path: str, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            key = self._value(event, path, depth)
            if key is None or isinstance(key, dict | list):
                raise self._refuse(event, "a key must be text; if this is `{{ }}`, quote it")
            name = key if isinstance(key, str) else json.dumps(key)
            self._lines[f"{path}.{name}"] = event.start_mark.line + 1
            value = self._value(next(self._events), f"{path}.{name}", depth)
            if name != "<<" or getattr(event, "style", None):
                mapping[name] = value
                continue
            for merged in reversed(value if isinstance(value, list) else [value]):
                if not isinstance(merged, dict):
                    raise self._refuse(event, "`<<` can only merge mappings")
                mapping |= merged
        return mapping


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if not text or _plain(text) is not text or re.search("[\x85\u2028\u2029]", text):
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def dump(objects: Iterable[Any]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
