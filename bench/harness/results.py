"""What a row measured and how it was judged, and the JSON that holds it."""

import json
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from harness.process import BenchError


@dataclass(frozen=True)
class Figure:
    broker: str
    label: str
    values: list[float]  # One for each run.
    better: str = "lower"  # Or "higher"; empty if brokers are not to be ranked by it.
    selectors: int = 0  # Its place in the fan-out chart.

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> list[float]:
        return [self.median, min(self.values), max(self.values)]

    def rate(self, units_a_second: float) -> list[float]:
        """The spread of how many fit in a second, for a figure that is the time of one."""
        return [units_a_second / each for each in (self.median, max(self.values), min(self.values))]


@dataclass(frozen=True)
class Check:
    text: str  # With {} where the figure goes.
    spread: list[float]  # Median, least and greatest.
    holds: bool


@dataclass
class Result:
    machine: str
    date: str
    runs: int
    is_judged: bool  # Measured at full size, and not under a profiler.
    versions: dict[str, str] = field(default_factory=dict)  # Of the rivals, by title.
    figures: list[Figure] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    lacks_a_check: bool = False
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # Rivals, by title.
    failures: list[str] = field(default_factory=list)

    def add(
        self, broker: str, label: str, values: Iterable[float], better: str = "lower", selectors: int = 0
    ) -> None:
        self.figures.append(
            Figure(broker, label, [float(f"{each:.5g}") for each in values], better, selectors)
        )

    def find(self, broker: str, label: str) -> Figure | None:
        return next((each for each in self.figures if (each.broker, each.label) == (broker, label)), None)

    def lowest(self, brokers: Iterable[str], label: str) -> Figure | None:
        found = [figure for broker in brokers if (figure := self.find(broker, label))]
        return min(found, key=lambda figure: figure.median, default=None)

    def check(
        self, text: str, spread: list[float] | None, *, least: float = 0, below: float = float("inf")
    ) -> None:
        """Judges the median. A figure that could not be measured is None."""
        if spread:
            rounded = [float(f"{each:.5g}") for each in spread]
            self.checks.append(Check(text, rounded, least <= spread[0] < below))
        else:
            self.lacks_a_check = True

    @property
    def is_missed(self) -> bool:
        return self.is_judged and not all(check.holds for check in self.checks)


def spread_of(figure: Figure | None) -> list[float] | None:
    return figure.spread if figure else None


def ratio(top: Figure | None, bottom: Figure | None, factor: float = 1) -> list[float] | None:
    """Of the medians. Its range pairs the best run of each with the worst of the other."""
    if not top or not bottom:
        return None
    middle, least, greatest = bottom.spread
    return [
        factor * above / under for above, under in zip(top.spread, (middle, greatest, least), strict=True)
    ]


def _result_from(fields: dict[str, Any]) -> Result:
    fields["figures"] = [Figure(**each) for each in fields["figures"]]
    fields["checks"] = [Check(**each) for each in fields["checks"]]
    return Result(**fields)


def read(path: Path) -> dict[str, Result]:
    try:
        return {name: _result_from(fields) for name, fields in json.loads(path.read_bytes()).items()}
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BenchError(f"{path} does not hold results of ./dev bench: {error}") from error


def write(path: Path, results: Mapping[str, Result]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({name: asdict(each) for name, each in results.items()}, indent=1) + "\n")
