"""Results as SVG. A chart brings its own background, which follows the reader's light or dark scheme."""

import math
from collections.abc import Callable, Sequence
from html import escape

from harness.results import Figure
from harness.tables import number

WIDTH = 720
COLOURS = {  # On light, and on dark.
    "Winnow": ("#0969da", "#58a6ff"),
    "ActiveMQ": ("#bc4c00", "#f0883e"),
    "Artemis": ("#8250df", "#bc8cff"),
    "RabbitMQ": ("#1a7f37", "#3fb950"),
    "Pulsar": ("#bf3989", "#f778ba"),
}


def _style(scheme: int, paper: str, ink: str, grid: str) -> str:
    brokers = "".join(f".{name}{{color:{pair[scheme]}}}" for name, pair in COLOURS.items())
    return f"svg{{color:{ink}}}.paper{{fill:{paper}}}.grid{{stroke:{grid}}}{brokers}"


def _picture(title: str, height: int, parts: Sequence[str]) -> str:
    light, dark = _style(0, "#fff", "#1f2328", "#d8dee4"), _style(1, "#0d1117", "#e6edf3", "#30363d")
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
            f'height="{height}" role="img" font-family="sans-serif" font-size="14">',
            f"<title>{escape(title)}</title>",
            f"<style>{light}@media (prefers-color-scheme:dark){{{dark}}}</style>",
            f'<rect class="paper" width="{WIDTH}" height="{height}" rx="6"/>',
            f'<g font-size="16" font-weight="bold">{_text(20, 25, title)}</g>',
            *parts,
            "</svg>\n",
        ]
    )


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return (
        f'<text x="{x:.0f}" y="{y + 5:.0f}" text-anchor="{anchor}" fill="currentColor">{escape(text)}</text>'
    )


def _line(*points: tuple[float, float], look: str = 'stroke="currentColor" stroke-width="2"') -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" {look}/>'


def _dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4.5" fill="currentColor"/>'


def _group(broker: str, parts: Sequence[str]) -> str:
    return f'<g class="{broker if broker in COLOURS else "other"}">{"".join(parts)}</g>'


def _log_axis(
    values: Sequence[float], start: float, end: float
) -> tuple[Callable[[float], float], list[float]]:
    """Returns the place of a value, and the powers of ten that span them all."""
    low = math.floor(math.log10(min(values)))
    high = max(low + 1, math.ceil(math.log10(max(values))))

    def place(value: float) -> float:
        return start + (end - start) * (math.log10(value) - low) / (high - low)

    return place, [10.0**power for power in range(low, high + 1)]


def lines(title: str, figures: Sequence[Figure]) -> str:
    """A line for each broker, against the number of selectors."""
    left, right, top, bottom = 75, WIDTH - 175, 60, 330
    x_of, x_ticks = _log_axis([each.selectors for each in figures], left, right)
    y_of, y_ticks = _log_axis([value for each in figures for value in each.values], bottom, top)
    parts = [
        _text((left + right) / 2, bottom + 45, "Selectors on the topic; each message matches one", "middle")
    ]
    for tick in x_ticks:
        parts.append(_text(x_of(tick), bottom + 18, number(tick), "middle"))
    for tick in y_ticks:
        parts.append(_line((left, y_of(tick)), (right, y_of(tick)), look='class="grid"'))
        parts.append(_text(left - 12, y_of(tick), number(tick), "end"))
    series = {each.broker: [other for other in figures if other.broker == each.broker] for each in figures}
    label_y = -math.inf
    for broker, own in sorted(series.items(), key=lambda item: -item[1][-1].median):
        marks = [_line(*((x_of(each.selectors), y_of(each.median)) for each in own))]
        for each in own:
            x = x_of(each.selectors)
            marks += [
                _line((x, y_of(min(each.values))), (x, y_of(max(each.values)))),
                _dot(x, y_of(each.median)),
            ]
        label_y = max(y_of(own[-1].median), label_y + 18)
        marks.append(_text(x_of(own[-1].selectors) + 12, label_y, f"{broker} {number(own[-1].median)} µs"))
        parts.append(_group(broker, marks))
    return _picture(title, bottom + 65, parts)


def dots(title: str, figures: Sequence[Figure]) -> str:
    """A median and a range for each figure, under a heading for each label."""
    left, right, y = 130, WIDTH - 80, 40
    x_of, ticks = _log_axis([value for each in figures for value in each.values], left, right)
    parts = []
    for label in dict.fromkeys(each.label for each in figures):
        group = sorted((each for each in figures if each.label == label), key=lambda each: each.median)
        parts.append(_text(20, y := y + 28, label))
        ends = (y + 14, y + 24 * len(group) + 10)
        parts += [_line(*((x_of(tick), end) for end in ends), look='class="grid"') for tick in ticks]
        for each in group:
            y += 24
            middle, least, greatest = map(x_of, each.spread)
            marks = [
                _line((least, y), (greatest, y)),
                _dot(middle, y),
                _text(greatest + 10, y, number(each.median)),
            ]
            parts.append(_group(each.broker, [_text(left - 14, y, each.broker, "end"), *marks]))
    parts += [_text(x_of(tick), y + 26, number(tick), "middle") for tick in ticks]
    return _picture(title, y + 48, parts)
