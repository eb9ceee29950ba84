"""A topic with many selectors, of which each message matches one."""

from harness.clients import Traffic, drive, load
from harness.contenders import ACTIVEMQ, ARTEMIS, WINNOW
from harness.results import Result, ratio, spread_of
from harness.rows.row import CPU, Row, attempt, present, warmed_up
from harness.session import Session

BYTES = "Bytes a subscription, with its consumer"


def label_of(selectors: int) -> str:
    return f"{selectors:,} selectors: {CPU}"


def topic_with(selectors: int) -> Traffic:
    options = f"--topic fan-out-{selectors} --type topic --split --consumers {selectors} --connections 10"
    return Traffic("amqp", f"{options} --non-persistent --ahead 5000", 1_000_000)


def over_amqp(session: Session, result: Result) -> None:
    sizes = sorted({10, *(session.scaled(size, 10) for size in (100, 1000, 10_000))})
    for contender in present(session, result, WINNOW, ACTIVEMQ, ARTEMIS):
        with (
            attempt(result, contender),
            warmed_up(session, result, contender, topic_with(sizes[0])) as broker,
        ):
            for size in sizes:
                runs = drive(session, broker, topic_with(size))
                result.add(contender.title, label_of(size), (run.cpu_us for run in runs), selectors=size)
    label = label_of(sizes[-1])
    best = result.lowest((ACTIVEMQ.title, ARTEMIS.title), label)
    result.check(f"{{}}x {best and best.broker}", ratio(best, result.find(WINNOW.title, label)), least=100)


def over_pulsar(session: Session, result: Result) -> None:
    sizes = (10, session.scaled(10_000, 20), session.scaled(1_000_000, 30))
    with attempt(result, WINNOW):
        runs: dict[int, list[dict[str, float]]] = {size: [] for size in sizes}
        for size in sizes * session.runs:  # In turn, so that a drift of the machine reaches all alike.
            with WINNOW.start(session) as broker:
                runs[size].append(load(session, broker, "pulsar", "fan-out", size))
        for size in sizes:
            result.add(WINNOW.title, label_of(size), (run["message_ns"] / 1000 for run in runs[size]))
        result.add(WINNOW.title, BYTES, (run["subscription_bytes"] for run in runs[sizes[2]]))
    few, many, most = (result.find(WINNOW.title, label_of(size)) for size in sizes)
    result.check(f"{sizes[1]:,}: {{}}x", ratio(many, few), below=1.5)
    result.check(f"{sizes[2]:,}: {{}}x", ratio(most, few), below=3)
    result.check("{} bytes a subscription", spread_of(result.find(WINNOW.title, BYTES)), below=1024)


OVER_AMQP = Row(
    "Topic, 10,000 selectors, one match a message, AMQP",
    "100x the better of ActiveMQ and Artemis",
    over_amqp,
    (ACTIVEMQ, ARTEMIS),
)
OVER_PULSAR = Row(
    "The same over Pulsar, selectors of mixed shapes, against 10 selectors",
    "10,000: within 1.5x. 1,000,000: within 3x, at under 1 KiB a subscription",
    over_pulsar,
)
