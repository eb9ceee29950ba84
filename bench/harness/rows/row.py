"""What a row is, and the steps that rows share."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness import install
from harness.clients import COMPILING_SHARE_MAX, Run, Traffic, warm_up
from harness.contenders import RIVALS, Contender
from harness.process import BenchError, Broker
from harness.results import Result
from harness.session import Session, say

CPU = "CPU a message, µs"
RATE = "Messages a second by the clock"


@dataclass(frozen=True)
class Row:
    title: str
    target: str
    measure: Callable[[Session, Result], None]
    rivals: Sequence[Contender] = ()


def present(session: Session, result: Result, *contenders: Contender) -> Iterator[Contender]:
    for each in contenders:
        if each.name in RIVALS and each.name not in session.rivals:
            result.left_out.append(each.title)
        else:
            yield each


@contextlib.contextmanager
def attempt(result: Result, contender: Contender) -> Iterator[None]:
    """A failure is recorded, and the row goes on with the next contender."""
    say(f"  {contender.title}")
    if contender.name in RIVALS:
        result.versions[contender.title] = install.version_of(contender.name)
    try:
        yield
    except (BenchError, OSError) as error:
        say(f"  {contender.title} failed: {error}")
        result.failures.append(f"{contender.title} failed: {str(error).splitlines()[0][:300]}")


@contextlib.contextmanager
def warmed_up(session: Session, result: Result, contender: Contender, traffic: Traffic) -> Iterator[Broker]:
    with contender.start(session) as broker:
        if (share := warm_up(session, broker, traffic)) >= COMPILING_SHARE_MAX:
            result.notes.append(
                f"{contender.title} still spent {share:.0%} of a core on compiling as its warm-up ended."
            )
        yield broker


def add_throughput(result: Result, contender: Contender, runs: Sequence[Run]) -> None:
    result.add(contender.title, CPU, (run.cpu_us for run in runs))
    result.add(contender.title, RATE, (run.per_second for run in runs), "higher")


def check_cpu_rate(result: Result, least: int) -> None:
    """Of Winnow's messages for a second of CPU."""
    cost = result.find("Winnow", CPU)
    result.check("{} a second of CPU", cost.rate(1e6) if cost else None, least=least)
