"""Measures Winnow beside its rivals, and prints Markdown tables. docs/performance.md has the method.

With no NAME it measures `targets`, which is every row of the table there. `alone` stands for the further
workloads that have no rival. See also `./dev bench instructions --help` and `./dev bench plugin-cost --help`.

examples:
  ./dev bench --write
  ./dev bench amqp-queue latency --rivals rabbitmq
  ./dev bench split --runs 1 --prefix 'perf record -g -o build/perf.data'
"""

import argparse
import datetime
import shlex
import time
from pathlib import Path

from harness import install, machine, publish, results, tables
from harness.contenders import RIVALS
from harness.process import BenchError
from harness.results import Result
from harness.rows import ALONE, ROWS, TARGETS
from harness.session import BUILD, ROOT, Session, new_parser, parse, say

GROUPS = {"targets": list(TARGETS), "alone": list(ALONE)}


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    names = [*GROUPS, *ROWS]
    parser = new_parser("", __doc__, names)
    add = parser.add_argument
    add("--scale", type=float, default=1, help="multiplies the sizes and the length of a run (1)")
    add("--rivals", default=",".join(RIVALS), help="those to run, or none (%(default)s)")
    add(
        "--stream-events", type=int, default=2_000_000, metavar="N", help="in RabbitMQ's replay (%(default)s)"
    )
    add(
        "--warm-up",
        type=float,
        default=30,
        metavar="SECONDS",
        help="the longest that a JVM is warmed up (30)",
    )
    add("--prefix", type=shlex.split, default=[], help="a command to run Winnow under")
    add(
        "--json",
        type=Path,
        default=BUILD / "bench.json",
        metavar="FILE",
        help="gets the results (build/bench.json)",
    )
    add("--write", action="store_true", help="also put these rows in docs/performance.md and its charts")
    add(
        "--from",
        dest="source",
        type=Path,
        metavar="FILE",
        help="measure nothing, and take the results from there",
    )
    add("--install", action="store_true", help="only install the rivals")
    args = parse(parser, arguments, names)
    args.rivals = (
        [] if args.rivals.lower() == "none" else [each.strip() for each in args.rivals.lower().split(",")]
    )
    if unknown := [name for name in args.rivals if name not in RIVALS]:
        parser.error(f"there is no rival {unknown[0]!r}: choose from {', '.join(RIVALS)}, or none")
    if not 0 < args.scale <= 10:
        parser.error("--scale must be above 0 and at most 10")
    if not 20_000 <= args.stream_events <= 10_000_000:
        parser.error("--stream-events must be from 20000 to 10000000")
    if not 1 <= args.warm_up <= 3600:
        parser.error("--warm-up must be from 1 to 3600")
    if args.write and (args.scale != 1 or args.prefix):
        parser.error("--write takes only figures at full size: leave out --scale and --prefix")
    if (kind := machine.file_system(args.folder)) in ("tmpfs", "ramfs"):
        parser.error(f"{args.folder} is on {kind}, where a sync costs nothing: choose a disk with --folder")
    return args


def install_rivals(session: Session, names: list[str]) -> bool:
    """All before the first measurement, which a download would disturb."""
    have_all = True
    for name in dict.fromkeys(rival.name for row in names for rival in ROWS[row].rivals):
        try:
            if name in session.rivals:
                install.home_of(name)
        except BenchError as error:
            say(f"{name}: {error}")
            have_all = False
    return have_all


def measure(session: Session, name: str) -> Result:
    say(f"measuring {name}")
    started = time.monotonic()
    today = datetime.date.today().isoformat()
    result = Result(machine.describe(session.folder), today, session.runs, session.is_judged)
    ROWS[name].measure(session, result)
    figures = "; ".join(map(tables.measured, result.checks))
    say(f"  after {time.monotonic() - started:.0f} s: {tables.verdict(result)}. {figures}")
    return result


def report(found: dict[str, Result]) -> int:
    parts = [tables.details(name, result) for name, result in found.items()]
    print(publish.paragraphs(*parts, tables.summary(found, found), tables.provenance(found)), end="\n\n")
    missed = [name for name, result in found.items() if result.is_missed]
    if not all(result.is_judged for result in found.values()):
        print("The targets are not judged under --prefix, or with a --scale below 1.")
    else:
        print(f"Targets missed: {', '.join(missed)}." if missed else "No target was missed.")
    if failed := [name for name, result in found.items() if result.failures]:
        print(f"A run failed in: {', '.join(failed)}.")
    return 2 if failed else 1 if missed else 0


def main(arguments: list[str]) -> int:
    args = parse_arguments(arguments)
    names = list(dict.fromkeys(name for each in args.names for name in GROUPS.get(each, [each])))
    if args.source:
        found = {name: each for name, each in results.read(args.source).items() if name in (names or ROWS)}
        if args.write:
            publish.update(ROOT, found)
        return report(found)

    names = names or GROUPS["targets"]
    session = Session(
        args.program,
        args.folder,
        args.runs,
        args.scale,
        args.prefix,
        args.rivals,
        args.stream_events,
        args.warm_up,
    )
    have_all = install_rivals(session, names)
    if args.install:
        return 0 if have_all else 2
    found = {}
    for name in names:  # Each row is saved at once, so an interrupted run loses only the last.
        found[name] = measure(session, name)
        results.write(args.json, found)
        if args.write:
            publish.update(ROOT, {name: found[name]})
    return report(found)
