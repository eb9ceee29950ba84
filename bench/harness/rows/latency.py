"""Send to delivery of durable messages, with each broker at half of its own peak rate."""

from harness import machine
from harness.clients import Traffic, drive
from harness.contenders import ACTIVEMQ, ARTEMIS, PULSAR, RABBITMQ, WINNOW, Contender
from harness.process import Broker
from harness.results import Result, ratio
from harness.rows.row import Row, attempt, present, warmed_up
from harness.rows.throughput import DURABLE_QUEUE, SINGLE_SENDS
from harness.session import Session

SYNC = "One fdatasync, ms"
CONTESTS = {
    "AMQP": (DURABLE_QUEUE, (RABBITMQ, ACTIVEMQ, ARTEMIS)),
    "Pulsar": (SINGLE_SENDS, (PULSAR,)),
}


def add_latency(
    session: Session, result: Result, who: Contender, broker: Broker, traffic: Traffic, kind: str, rate: int
) -> None:
    runs = drive(session, broker, traffic, rate=rate)
    result.add(who.title, f"{kind}: messages a second", [rate], "")
    result.add(who.title, f"{kind}: median, ms", (run.p50_ms for run in runs))
    result.add(who.title, f"{kind}: p99, ms", (run.p99_ms for run in runs))


def contest(session: Session, result: Result, protocol: str) -> None:
    traffic, rivals = CONTESTS[protocol]
    rates: list[int] = []
    for contender in present(session, result, *rivals, WINNOW):
        with attempt(result, contender), warmed_up(session, result, contender, traffic) as broker:
            [peak] = drive(session, broker, traffic, runs=1)
            rate = max(1, round(peak.per_second / 2))
            add_latency(session, result, contender, broker, traffic, protocol, rate)
            if contender is WINNOW and rates:
                kind = f"{protocol}, at the fastest rival's rate"
                add_latency(session, result, contender, broker, traffic, kind, max(rates))
            rates.append(rate)


def measure(session: Session, result: Result) -> None:
    for protocol in CONTESTS:
        contest(session, result, protocol)
    with session.scratch() as folder:
        result.add("The disk", SYNC, (machine.sync_seconds(folder) * 1000 for _ in range(session.runs)), "")
    for protocol, (_, rivals) in CONTESTS.items():
        median, p99 = (result.find(WINNOW.title, f"{protocol}: {each}, ms") for each in ("median", "p99"))
        best = result.lowest((each.title for each in rivals), f"{protocol}: p99, ms")
        result.check(
            f"{protocol}: median {{}}x a sync", ratio(median, result.find("The disk", SYNC)), below=3
        )
        result.check(f"{protocol}: p99 {{}}x {best and best.broker}'s", ratio(p99, best), below=1)


ROW = Row(
    "Send to delivery, durable, at half the peak rate",
    "Median within 3x of one `fdatasync`; p99 below every syncing rival's",
    measure,
    (RABBITMQ, ACTIVEMQ, ARTEMIS, PULSAR),
)
