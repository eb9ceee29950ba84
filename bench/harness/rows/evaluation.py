"""One evaluation of a selector on decoded properties, by libwinnow and by ActiveMQ's engine."""

import random
from collections.abc import Callable

from harness import rivals
from harness.contenders import ACTIVEMQ, WINNOW
from harness.process import BenchError, Command, run_tool
from harness.results import Result, ratio
from harness.rows.row import Row, attempt, present
from harness.session import Session

PASSES = 10_000
WARM_UP_ROUNDS = 2
LISTED = ("Off the wall", "Thriller", "Bad")
TITLES = (*LISTED, "Michael", "Michael Jackson's This Is It", "Dangerous", "Invincible", "Ben")
SELECTORS: dict[str, Callable[[int, str], bool]] = {
    "releaseYear < 1980": lambda year, _: year < 1980,
    "(releaseYear BETWEEN 1980 AND 1989) AND title LIKE 'Michael%'": lambda year, title: (
        1980 <= year <= 1989 and title.startswith("Michael")
    ),
    "title IN ('Off the wall','Thriller','Bad')": lambda _, title: title in LISTED,
}

_dice = random.Random(1)
ALBUMS = [(_dice.randrange(1970, 2000), _dice.choice(TITLES)) for _ in range(1024)]


def time_engine(engine: Command, rounds: int, passes: int) -> dict[str, list[float]]:
    """Returns the nanoseconds of each round by selector, having checked what matched."""
    albums = "".join(f"{year}\t{title}\tMichael Jackson\n" for year, title in ALBUMS)
    output = run_tool(*engine, str(rounds), str(passes), *SELECTORS, given=albums, what="evaluate")
    times: dict[str, list[float]] = {selector: [] for selector in SELECTORS}
    for selector, line in zip([*SELECTORS] * rounds, output.splitlines(), strict=True):
        nanoseconds, matches = map(float, line.split())
        if matches != (expected := sum(SELECTORS[selector](*album) for album in ALBUMS)):
            raise BenchError(f"{selector} matched {matches:g} albums instead of {expected}")
        times[selector].append(nanoseconds)
    return times


def measure(session: Session, result: Result) -> None:
    for contender in present(session, result, WINNOW, ACTIVEMQ):
        with attempt(result, contender), session.scratch() as scratch:
            ours = contender is WINNOW
            engine = [session.helper("evaluate")] if ours else rivals.java("activemq", scratch, "Evaluate")
            times = time_engine(engine, WARM_UP_ROUNDS + session.runs, session.scaled(PASSES))
            for selector, values in times.items():
                result.add(contender.title, f"`{selector}`, ns", values[WARM_UP_ROUNDS:])
    for name, selector in zip(("`<`", "`BETWEEN` and `LIKE`", "`IN`"), SELECTORS, strict=True):
        theirs, own = (result.find(each.title, f"`{selector}`, ns") for each in (ACTIVEMQ, WINNOW))
        result.check(f"{name}: {{}}x", ratio(theirs, own), least=4)


ROW = Row("One evaluation of three selectors", "4x ActiveMQ's engine", measure, (ACTIVEMQ,))
