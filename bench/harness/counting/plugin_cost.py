"""Counts, with callgrind, the broker's instructions for each plain Pulsar message, with and without a plugin.

A client on a bare socket fills a topic and then empties it, in rounds. Only that is counted.

to compare with the last commit before plugins:
  ./dev bench plugin-cost --against 'HEAD^{/^Let a plugin overlay the default dispatcher}^'
"""

import contextlib
import dataclasses
import http.client
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness import tables
from harness.counting import callgrind
from harness.counting.lockstep import PROPERTIES, SHARED, PulsarClient, batch, single
from harness.process import BenchError, Broker
from harness.session import Session, new_parser, parse, say

PERCENT_TARGET = 1
ACCEPT_ALL_TARGET = 40
WARM_UP_MESSAGES = 2000


@dataclass(frozen=True)
class Workload:
    title: str
    batch: int
    messages: int
    published_in_a_round: int  # Few enough for one read of the socket.
    delivered_in_a_round: int


WORKLOADS = {
    "batched": Workload("Batches of 100", 100, 100_000, 200, 1000),
    "unbatched": Workload("Unbatched", 1, 10_000, 100, 100),
}


@dataclass(frozen=True)
class Setup:
    title: str
    program: Path
    served_topic: str | None = None  # By the plugin.


class Count(NamedTuple):
    """Instructions a message."""

    publishing: float
    delivering: float


class Line(NamedTuple):
    cells: list[str]
    missed: bool


class Client(PulsarClient):
    """With one Shared consumer."""

    def __init__(self, broker: Broker, topic: str, workload: Workload) -> None:
        super().__init__(broker, topic)
        self.workload = workload
        self.entry = batch([PROPERTIES] * workload.batch) if workload.batch > 1 else single(PROPERTIES)
        self.exchange(self.subscription(1, "s", SHARED), success=1)

    def fill(self, messages: int) -> None:
        size, each_round = self.workload.batch, self.workload.published_in_a_round
        for _ in range(messages // each_round):
            self.publish([self.entry] * (each_round // size), size)

    def empty(self, messages: int) -> None:
        each_round = self.workload.delivered_in_a_round
        for _ in range(messages // each_round):
            received = self.exchange(self.flow(1, each_round), message=each_round // self.workload.batch)
            if any(frame.section != self.entry for frame in received):
                raise BenchError("an entry did not arrive as it was sent")
            self.acknowledge(received)


def get(broker: Broker, path: str) -> Any:
    with contextlib.closing(http.client.HTTPConnection(*broker.address("http"), timeout=60)) as connection:
        connection.request("GET", path)
        return json.load(connection.getresponse())


def check_outcome(broker: Broker, setup: Setup, messages: int) -> None:
    if get(broker, "/admin/v2/persistent/public/default/counted/stats")["subscriptions"]["s"]["msgBacklog"]:
        raise BenchError("messages were left in the backlog")
    if setup.served_topic:
        expected = WARM_UP_MESSAGES + (messages if setup.served_topic == "counted" else 0)
        if (seen := get(broker, "/api/v1/stats")["dispatchers"][0]["accepted"]) != expected:
            raise BenchError(f"the plugin accepted {seen} messages instead of {expected}")


def count_run(session: Session, setup: Setup, workload: Workload, name: str) -> Count:
    plugin = {"factory": "accept_all", "path": session.helper("accept_all.so"), "topics": setup.served_topic}
    settings = [f"dispatcher:bench.{key}={value}" for key, value in plugin.items() if setup.served_topic]
    with callgrind.counting(dataclasses.replace(session, program=setup.program), settings) as counter:
        other, counted = (Client(counter.broker, topic, workload) for topic in ("other", "counted"))
        for client in (other, counted):
            client.fill(WARM_UP_MESSAGES)
            client.empty(WARM_UP_MESSAGES)
        counter.restart()
        counted.fill(workload.messages)
        publishing = counter.take(f"{name}-publishing")
        counted.empty(workload.messages)
        delivering = counter.take(f"{name}-delivering")
        check_outcome(counter.broker, setup, workload.messages)
    return Count(publishing / workload.messages, delivering / workload.messages)


def least(runs: Sequence[Count]) -> Count:
    """Whatever disturbs a run, such as a timer or a turn cut short, only adds."""
    return Count(*map(min, zip(*runs, strict=True)))


def line_of(title: str, runs: Sequence[Count], change: str = "", missed: bool = False) -> Line:
    best, totals = least(runs), [sum(run) for run in runs]
    figures = [f"{figure:,.1f}" for figure in (*best, sum(best))]
    return Line([title, *figures, f"{(max(totals) / sum(best) - 1):.2%}", change], missed)


def workload_lines(session: Session, name: str, against: Setup | None) -> list[Line]:
    setups = {
        "none": Setup("No plugin", session.program),
        "elsewhere": Setup("A plugin serves another topic", session.program, "other"),
        "accept-all": Setup("An accept-all plugin", session.program, "counted"),
    } | ({"against": against} if against else {})
    runs = {}
    for key, setup in setups.items():
        say(f"counting {name}, {key}")
        runs[key] = [count_run(session, setup, WORKLOADS[name], f"{name}-{key}") for _ in range(session.runs)]
    totals = {key: sum(least(each)) for key, each in runs.items()}

    baseline = "against" if against else "none"
    lines = [line_of(setups[baseline].title, runs[baseline])]
    for key in ("none", "elsewhere") if against else ("elsewhere",):
        percent = (totals[key] / totals[baseline] - 1) * 100
        lines.append(line_of(setups[key].title, runs[key], f"{percent:+.2f}%", percent > PERCENT_TARGET))
    added = totals["accept-all"] - totals["none"]
    missed = WORKLOADS[name].batch > 1 and added >= ACCEPT_ALL_TARGET
    return [
        *lines,
        line_of(setups["accept-all"].title, runs["accept-all"], f"{added:+,.1f} on no plugin", missed),
    ]


def main(arguments: list[str]) -> int:
    parser = new_parser("plugin-cost", __doc__, WORKLOADS)
    parser.add_argument("--against", metavar="REVISION", help="also build this git revision, and compare")
    args = parse(parser, arguments, WORKLOADS)
    session = Session(args.program, args.folder, args.runs, scale=0)
    against = None
    if args.against:
        commit, program = callgrind.build_revision(args.against)
        against = Setup(f"Revision {commit}", program)
    found = {
        WORKLOADS[name].title: workload_lines(session, name, against) for name in args.names or WORKLOADS
    }
    print(f"Instructions a message. Each phase is the least of its runs; runs of each: {args.runs}.\n")
    for title, lines in found.items():
        heads = [title, "Publishing", "Delivering", "Both", "Worst run is above by", "Change"]
        print(tables.table(heads, (line.cells for line in lines)), end="\n\n")
    missed = [
        f"{title}, {line.cells[0].lower()}" for title, lines in found.items() for line in lines if line.missed
    ]
    print(f"Targets missed: {'; '.join(missed)}." if missed else "No target was missed.")
    return 1 if missed else 0
