"""Results as Markdown."""

from collections.abc import Iterable, Mapping, Sequence

from harness.contenders import RIVALS, WINNOW
from harness.results import Check, Result
from harness.rows import ROWS

Results = Mapping[str, Result]


def number(value: float) -> str:
    """With three significant digits, which is more than the machine's noise leaves."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def range_of(spread: Sequence[float]) -> str:
    least, greatest = map(number, spread[1:])
    return "" if least == greatest else f" ({least} to {greatest})"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def measured(check: Check) -> str:
    return check.text.format(number(check.spread[0])) + range_of(check.spread)


def verdict(result: Result) -> str:
    if result.is_missed:
        return "**Missed**"
    if not result.is_judged or result.lacks_a_check:
        return "Not judged"
    return "Holds, but not all ran" if result.failures or result.left_out else "Holds"


def summary(names: Iterable[str], results: Results) -> str:
    rows = []
    for name in names:
        row, result = ROWS[name], results.get(name)
        figures = "; ".join(map(measured, result.checks)) if result else "Not measured"
        rows.append(
            [f"`{name}`", row.title, row.target, figures, verdict(result) if result and row.target else ""]
        )
    return table(["Name", "Workload", "Target", "Measured", "Verdict"], rows)


def details(name: str, result: Result) -> str:
    """A line for each kind of figure, and a column for each broker."""
    brokers = sorted(
        dict.fromkeys(each.broker for each in result.figures), key=lambda each: each != WINNOW.title
    )
    rows = []
    for label in dict.fromkeys(each.label for each in result.figures):
        figures = (result.find(broker, label) for broker in brokers)
        rows.append(
            [label, *(number(each.median) + range_of(each.spread) if each else "" for each in figures)]
        )
    absent = (f"{title} was left out." for title in result.left_out)
    remarks = " ".join([*result.notes, *absent, *(f"**{failure}**" for failure in result.failures)])
    return "\n\n".join(filter(None, [table([f"`{name}`", *brokers], rows) if rows else "", remarks]))


def provenance(results: Results) -> str:
    groups: dict[str, list[str]] = {}
    for name, result in results.items():
        groups.setdefault(f"{result.date}, on {result.machine}; runs of each: {result.runs}.", []).append(
            name
        )
    lines = [
        f"Measured {text}"
        if len(groups) == 1
        else f"{', '.join(f'`{each}`' for each in names)}: measured {text}"
        for text, names in groups.items()
    ]
    versions = sorted(
        {f"{title} {each}" for result in results.values() for title, each in result.versions.items()}
    )
    return "\n".join([*lines, *([f"The rivals are {', '.join(versions)}."] if versions else [])])


def rival_wins(results: Results) -> str:
    """Every figure whose median is better for a rival."""
    rows = []
    for name, result in results.items():
        for theirs in result.figures:
            own = result.find(WINNOW.title, theirs.label)
            if own and theirs.better and theirs.broker.lower() in RIVALS:
                lead = theirs.median - own.median if theirs.better == "higher" else own.median - theirs.median
                if lead > 0:
                    rows.append(
                        [
                            f"`{name}`",
                            own.label,
                            f"{theirs.broker}: {number(theirs.median)}",
                            number(own.median),
                        ]
                    )
    if rows:
        return table(["Name", "Figure", "Rival", "Winnow"], rows)
    return (
        "No rival has a better median in any figure above."
        if any(each.versions for each in results.values())
        else ""
    )
