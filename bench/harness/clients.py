"""Drives a broker with `winnow bench` or bench/load. Both check every delivery."""

import json
import shlex
import time
from dataclasses import dataclass

from harness import machine
from harness.compilers import Compilers
from harness.process import PATIENCE_SECONDS, Broker, run_tool
from harness.session import Session

COMPILING_SHARE_MAX = 0.1


@dataclass(frozen=True)
class Traffic:
    protocol: str
    options: str
    messages: int  # In a run, unless its time is up first.


@dataclass(frozen=True)
class Run:
    cpu_us: float  # For each message, as are the bytes.
    bytes_received: float
    per_second: float
    p50_ms: float
    p99_ms: float
    messages_a_flush: float  # Over all the runs and the warm-up; 0 if no flush was counted.


def drive(session: Session, broker: Broker, traffic: Traffic, *, runs: int = 0, rate: int = 0) -> list[Run]:
    """All runs follow each other on the same connections and consumers, after one that is not counted."""
    runs = runs or session.runs
    if rate:
        size = f"--messages {rate * session.run_seconds} --rate {rate}"
    else:
        size = f"--messages {session.scaled(traffic.messages, 100)} --seconds {session.run_seconds}"
    options = f"--json --url {broker.urls[traffic.protocol]} --pid {broker.pid} --topic {broker.queue} {size}"
    options += f" --rounds {1 + runs} --timeout {PATIENCE_SECONDS} {traffic.options}"
    flushes = -machine.disk_flushes(session.folder)
    with Compilers(broker.pid).watched() as compiling:
        seconds = 240 + 10 * runs * session.run_seconds
        output = run_tool(session.program, "bench", *shlex.split(options), what="drive it", seconds=seconds)
    flushes += machine.disk_flushes(session.folder)
    rounds = [json.loads(line) for line in output.splitlines()]
    messages_a_flush = sum(each["messages"] for each in rounds) / flushes if flushes else 0
    return [
        Run(
            (each["broker_cpu_seconds"] - compiling(each["started_ms"] / 1000, each["seconds"]))
            * 1e6
            / each["messages"],
            each["bytes_received"] / each["messages"],
            each["messages_per_second"],
            each["delivery_ms"]["p50"],
            each["delivery_ms"]["p99"],
            messages_a_flush,
        )
        for each in rounds[1:]
    ]


def warm_up(session: Session, broker: Broker, traffic: Traffic) -> float:
    """Drives a JVM until its compilers rest or time is up. Returns their last share of a core."""
    compilers, share = Compilers(broker.pid), 0.0
    deadline = time.monotonic() + session.warm_up_seconds * min(1, session.scale)
    while compilers.threads and (started := time.monotonic()) < deadline:
        before = compilers.cpu_seconds()
        drive(session, broker, traffic, runs=1)
        if (share := (compilers.cpu_seconds() - before) / (time.monotonic() - started)) < COMPILING_SHARE_MAX:
            break
    return share


def load(session: Session, broker: Broker, protocol: str, name: str, size: int) -> dict[str, float]:
    arguments = [name, str(size), broker.urls[protocol], str(broker.pid)]
    output = run_tool(session.helper("load"), *arguments, what=f"run {name}")
    return {key: float(value) for key, value in map(str.split, output.splitlines())}
