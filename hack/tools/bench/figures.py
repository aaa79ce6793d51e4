"""What the runs of one benchmark measured, and whether the medians meet their targets."""

import math
from collections import defaultdict
from statistics import median


class Figures:
    def __init__(self, count: int | None, runs: int) -> None:
        self.count, self.runs = count, range(runs)
        self._values: defaultdict[str, list[float]] = defaultdict(list)
        self._targets: dict[str, float] = {}

    def add(self, label: str, value: float, target: float = math.inf) -> None:
        print(f"  {label}: {value:.4g}", flush=True)
        self._values[label].append(value)
        self._targets[label] = target

    def compare(self, label: str, ours: float, floor: float, target: float = math.inf) -> None:
        self.add(f"{label}, floor", floor)
        self.add(f"{label}, ours", ours)
        self.add(f"{label}, ratio", ours / floor, target)

    def misses(self) -> list[str]:
        return [key for key, values in self._values.items() if median(values) > self._targets[key]]

    def __str__(self) -> str:
        lines = [f"{'':58}{'median':>8}{'least':>8}{'most':>8}{'target':>8}"]
        for label, values in self._values.items():
            cells = [median(values), min(values), max(values), self._targets[label]]
            lines.append(f"{label:58}" + "".join(f"{n:8.4g}" for n in cells if n < math.inf))
        return "\n".join(lines)
