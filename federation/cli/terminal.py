"""Text for a terminal or a pipe. What others wrote stays text: it cannot steer either."""

import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from federation.admin.status.overview import RowState

_COLOURS = {
    RowState.STALLED: "1;31",
    RowState.FAILING: "31",
    RowState.UNOBSERVED: "35",
    RowState.HELD: "33",
    RowState.DELETING: "36",
    RowState.PROGRESSING: "36",
    RowState.READY: "32",
}


def plain(text: str) -> str:
    """On one line, with control and direction characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))


@dataclass(frozen=True)
class Screen:
    width: int = 0
    """0 for a pipe, where nothing is wrapped or left out."""
    height: int = 0
    colour: bool = False

    @classmethod
    def detect(cls) -> Self:
        if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
            return cls()
        columns, lines = shutil.get_terminal_size()
        return cls(max(columns, 20), max(lines, 4), colour=not os.environ.get("NO_COLOR"))

    def paint(self, text: str, verdict: RowState | None) -> str:
        return f"\x1b[{_COLOURS[verdict]}m{text}\x1b[0m" if self.colour and verdict else text

    def wrap(self, text: str, indent: str = "", verdict: RowState | None = None) -> list[str]:
        lines = [indent + plain(text)]
        if self.width and len(lines[0]) > self.width:
            lines = textwrap.wrap(
                lines[0], self.width, subsequent_indent=indent or "  ", break_on_hyphens=False
            )
        return [self.paint(line, verdict) for line in lines]


def write(lines: Sequence[str], before: str = "") -> None:
    text = before + "".join(f"{line}\n" for line in lines)
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
    sys.stdout.buffer.flush()


class Redrawn:
    """The last lines of a terminal, replaced in place."""

    def __init__(self) -> None:
        self._shown: list[str] = []

    def show(self, lines: list[str], screen: Screen) -> None:
        # The cursor cannot return to lines that have scrolled away.
        if len(lines) >= screen.height:
            kept = screen.height - 2
            lines = [*lines[:kept], f"({len(lines) - kept} more lines)"]
        if lines != self._shown:
            write(lines, f"\r\x1b[{len(self._shown)}A\x1b[J" if self._shown else "")
            self._shown = lines
