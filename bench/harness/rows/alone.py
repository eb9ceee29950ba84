"""Further workloads, for Winnow alone."""

import time

from harness import machine
from harness.clients import Traffic, drive
from harness.contenders import WINNOW
from harness.results import Result, spread_of
from harness.rows.row import Row, add_throughput, attempt, check_cpu_rate
from harness.session import Session

IDLE_SECONDS = 0.3
MEMORY = "Resident memory, MiB"
READY = "Time to the ready line, ms"


def loaded(title: str, traffic: Traffic, least: int = 0) -> Row:
    def measure(session: Session, result: Result) -> None:
        with attempt(result, WINNOW), WINNOW.start(session) as broker:
            add_throughput(result, WINNOW, drive(session, broker, traffic))
            result.add(WINNOW.title, "Peak memory, MiB", [machine.memory_mib(broker.pid, "VmHWM")])
        check_cpu_rate(result, least)

    return Row(title, f"{least:,} messages a second of CPU" if least else "", measure)


def idle(session: Session, result: Result) -> None:
    with attempt(result, WINNOW):
        memory, ready = [], []
        for _ in range(session.runs):
            with WINNOW.start(session) as broker:
                time.sleep(IDLE_SECONDS)
                memory.append(machine.memory_mib(broker.pid, "VmRSS"))
                ready.append(broker.ready_ms)
        result.add(WINNOW.title, MEMORY, memory)
        result.add(WINNOW.title, READY, ready)
    result.check("{} MiB", spread_of(result.find(WINNOW.title, MEMORY)), below=15)
    result.check("ready in {} ms", spread_of(result.find(WINNOW.title, READY)), below=100)


ROWS = {
    "idle": Row("Idle, with an empty data folder", "Under 15 MiB, and ready within 100 ms", idle),
    "split": loaded("Selectors split every batch in two", Traffic("pulsar", "--split", 2_000_000), 700_000),
    "split-lz4": loaded("The same split, LZ4", Traffic("pulsar", "--split --compression lz4", 2_000_000)),
    "key-shared": loaded(
        "Key_Shared, two consumers", Traffic("pulsar", "--type key_shared --consumers 2", 2_000_000)
    ),
    "amqp-split": loaded(
        "AMQP, selectors split the queue in two",
        Traffic("amqp", "--split --selector 'price >= 0'", 1_000_000),
    ),
    "amqp-topic": loaded(
        "AMQP, topic with 1,000 selectors",
        Traffic("amqp", "--type topic --split --consumers 1000 --connections 10 --non-persistent", 1_000_000),
    ),
}
