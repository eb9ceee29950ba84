"""Keeps results in docs/performance.json, and makes the manual's tables and charts from that file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import charts, results, tables
from harness.process import BenchError
from harness.results import Figure, Result
from harness.rows import ALONE, ROWS, TARGETS
from harness.tables import Results

KEPT = "docs/performance.json"


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[[str, Sequence[Figure]], str]
    labels: str  # A pattern for those that it shows.


CHARTS = {
    "amqp-fan-out": Chart("Broker CPU for each message, µs (log scales; lower is better)", charts.lines, ""),
    "amqp-replay": Chart("Replay with 10 matches (log scale; lower is better)", charts.dots, ""),
    "amqp-queue": Chart("Durable AMQP queue (log scale; lower is better)", charts.dots, "CPU"),
    "latency": Chart(
        "Send to delivery at half of each broker's peak (log scale)", charts.dots, r"\w+: .*, ms|One"
    ),
}


def charted(name: str, kept: Results) -> list[Figure]:
    if name not in CHARTS or name not in kept:
        return []
    return [each for each in kept[name].figures if re.match(CHARTS[name].labels, each.label)]


def image(name: str, kept: Results, folder: str = "") -> str:
    return f"![{CHARTS[name].title}]({folder}charts/{name}.svg)" if charted(name, kept) else ""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def fill_in(page: Path, blocks: dict[str, str]) -> str:
    text = page.read_text()
    for name, block in blocks.items():
        start, end = f"<!-- bench: {name} -->\n", "<!-- end -->"
        before, found, rest = text.partition(start)
        if not found or end not in rest:
            raise BenchError(f"{page} has no place marked {start.strip()} and {end}")
        text = before + start + (f"\n{block}\n\n" if block else "") + rest[rest.index(end) :]
    return text


def pages(root: Path, kept: Results) -> dict[Path, str]:
    """What each file that shows results should hold."""
    detail = [
        paragraphs(tables.details(name, kept[name]), image(name, kept)) for name in TARGETS if name in kept
    ]
    blocks = {
        "targets": paragraphs(tables.summary(TARGETS, kept), tables.provenance(kept)),
        "details": paragraphs(*detail),
        "wins": tables.rival_wins(kept),
        "alone": tables.summary(ALONE, kept),
    }
    manual, readme = root / "docs/performance.md", root / "README.md"
    return {
        manual: fill_in(manual, blocks),
        readme: fill_in(readme, {"fan-out": image("amqp-fan-out", kept, "docs/")}),
        **{
            root / f"docs/charts/{name}.svg": chart.draw(chart.title, figures)
            for name, chart in CHARTS.items()
            if (figures := charted(name, kept))
        },
    }


def update(root: Path, new: dict[str, Result]) -> None:
    """Replaces those rows, and keeps the others."""
    if unfit := [name for name, result in new.items() if not result.is_judged]:
        raise BenchError(f"{unfit[0]} was not measured at full size, so it cannot go in the manual")
    merged = results.read(root / KEPT) | new
    kept = {name: merged[name] for name in ROWS if name in merged}
    for path, text in pages(root, kept).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    results.write(root / KEPT, kept)
