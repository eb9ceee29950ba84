"""One producer and one consumer, as fast as the broker goes, with every send synced."""

from harness.clients import Traffic, drive
from harness.contenders import ACTIVEMQ, ARTEMIS, PULSAR, RABBITMQ, RELAY, WINNOW, Contender
from harness.results import Result, ratio
from harness.rows.row import CPU, Row, add_throughput, attempt, check_cpu_rate, present, warmed_up
from harness.session import Session

DURABLE_QUEUE = Traffic("amqp", "--ahead 5000", 1_000_000)
BATCHES = Traffic("pulsar", "", 5_000_000)
SINGLE_SENDS = Traffic("pulsar", "--batch 1", 1_000_000)
COMPRESSED = {
    "Everything": Traffic("pulsar", "--type exclusive --compression lz4", 5_000_000),
    "1 in 100": Traffic("pulsar", "--type exclusive --compression lz4 --one-in 100", 5_000_000),
}
BYTES = "bytes delivered for each message sent"


def drive_each(session: Session, result: Result, traffic: Traffic, *contenders: Contender) -> None:
    for contender in present(session, result, *contenders):
        with attempt(result, contender), warmed_up(session, result, contender, traffic) as broker:
            runs = drive(session, broker, traffic)
            add_throughput(result, contender, runs)
            if runs[0].messages_a_flush:
                result.add(
                    contender.title, "Messages for each flush of the disk", [runs[0].messages_a_flush], ""
                )


def amqp_queue(session: Session, result: Result) -> None:
    drive_each(session, result, DURABLE_QUEUE, WINNOW, RABBITMQ, ACTIVEMQ, ARTEMIS)
    result.check("{}x", ratio(result.find(RABBITMQ.title, CPU), result.find(WINNOW.title, CPU)), least=15)


def batched(session: Session, result: Result) -> None:
    drive_each(session, result, BATCHES, WINNOW, RELAY, PULSAR)
    result.check("{}x", ratio(result.find(WINNOW.title, CPU), result.find(RELAY.title, CPU)), below=2)


def unbatched(session: Session, result: Result) -> None:
    drive_each(session, result, SINGLE_SENDS, WINNOW, PULSAR)
    check_cpu_rate(result, 500_000)


def sparse(session: Session, result: Result) -> None:
    with attempt(result, WINNOW):
        for kind, traffic in COMPRESSED.items():
            with WINNOW.start(session) as broker:
                runs = drive(session, broker, traffic)
            result.add(WINNOW.title, f"{kind}: {CPU}", (run.cpu_us for run in runs))
            result.add(WINNOW.title, f"{kind}: {BYTES}", (run.bytes_received for run in runs))
    for text, label, factor, below in (("{}x the CPU", CPU, 1, 1), ("{}% of the bytes", BYTES, 100, 3)):
        everything, few = (result.find(WINNOW.title, f"{kind}: {label}") for kind in COMPRESSED)
        result.check(text, ratio(few, everything, factor), below=below)


AMQP_QUEUE = Row(
    "Durable AMQP queue with confirms",
    "15x RabbitMQ's quorum queue",
    amqp_queue,
    (RABBITMQ, ACTIVEMQ, ARTEMIS),
)
BATCHED = Row("Pulsar, batches of 100, no selector, syncing", "Within 2x of a bare relay", batched, (PULSAR,))
SPARSE = Row(
    "Pulsar, every compressed batch split, 1 in 100 selected",
    "Less CPU than delivering everything, and under 3% of the bytes",
    sparse,
)
UNBATCHED = Row("Pulsar, unbatched and pipelined", "500,000 messages a second of CPU", unbatched, (PULSAR,))
