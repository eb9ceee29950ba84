"""Selecting a few messages from a deep backlog."""

import shutil

from harness import ours
from harness.clients import load
from harness.contenders import RABBITMQ, WINNOW
from harness.process import BenchError
from harness.results import Result, ratio
from harness.rows.row import Row, attempt, present
from harness.session import Session

EVENTS = 10_000_000
FIRST = "First replay: CPU a message, ns"
LATER = "Later replays: CPU a message, ns"
UNSKIPPABLE = "No block can be skipped: CPU a message, ns"


def replay_our_queue(session: Session, result: Result) -> None:
    size = session.scaled(EVENTS, 20_000)
    first, later = [], []
    with session.scratch() as data:
        with ours.winnow_on(session, data) as broker:
            load(session, broker, "amqp", "queue-fill", size)
        for _ in range(session.runs):
            with ours.winnow_on(session, data) as broker:
                first.append(load(session, broker, "amqp", "queue-replay", size)["replay_ns"])
                later.append(load(session, broker, "amqp", "queue-replay", size)["replay_ns"])
            if not (folders := list(data.rglob("columns"))):
                raise BenchError("no columns were found, so the next replay might not be without them")
            for folder in folders:
                shutil.rmtree(folder)
    result.add(WINNOW.title, FIRST, first)
    result.add(WINNOW.title, LATER, later)
    result.notes.append(f"Winnow replayed {size:,} events.")


def replay_their_stream(session: Session, result: Result) -> None:
    size = session.scaled(session.stream_events, 20_000)
    with RABBITMQ.start(session) as broker:
        load(session, broker, "amqp", "stream-fill", size)
        costs = [
            load(session, broker, "amqp", "stream-replay", size)["replay_ns"] for _ in range(session.runs)
        ]
    for label in (FIRST, LATER):
        result.add(RABBITMQ.title, label, costs)
    result.notes.append(
        f"RabbitMQ replayed {size:,}. It keeps nothing from a replay, so its runs stand for both."
    )


def over_amqp(session: Session, result: Result) -> None:
    for contender in present(session, result, WINNOW, RABBITMQ):
        with attempt(result, contender):
            (replay_our_queue if contender is WINNOW else replay_their_stream)(session, result)
    for text, label, least in (("{}x with columns", LATER, 1000), ("{}x on a first scan", FIRST, 30)):
        theirs, own = (result.find(each.title, label) for each in (RABBITMQ, WINNOW))
        result.check(text, ratio(theirs, own), least=least)


def over_pulsar(session: Session, result: Result) -> None:
    with attempt(result, WINNOW):
        runs = []
        for _ in range(session.runs):
            with WINNOW.start(session) as broker:
                runs.append(load(session, broker, "pulsar", "replay", session.scaled(EVENTS, 20)))
        for label, key in ((FIRST, "first_ns"), (LATER, "again_ns"), (UNSKIPPABLE, "unskippable_ns")):
            result.add(WINNOW.title, label, (run[key] for run in runs))
    cost = result.find(WINNOW.title, UNSKIPPABLE)
    result.check("{} a second of CPU", cost.rate(1e9) if cost else None, least=300e6)


def take(session: Session, result: Result) -> None:
    labels = {depth: f"Depth {depth:,}: CPU a take, µs" for depth in (1000, session.scaled(1_000_000, 2000))}
    with attempt(result, WINNOW):
        costs: dict[int, list[float]] = {depth: [] for depth in labels}
        for depth in [*labels] * session.runs:
            with WINNOW.start(session) as broker:
                costs[depth].append(load(session, broker, "pulsar", "take", depth)["take_ns"] / 1000)
        for depth, label in labels.items():
            result.add(WINNOW.title, label, costs[depth])
    shallow, deep = (result.find(WINNOW.title, label) for label in labels.values())
    result.check("{}x", ratio(deep, shallow), below=3)


OVER_AMQP = Row(
    "Replay of 10,000,000 with 10 matches, AMQP",
    "1,000x RabbitMQ's SQL filter with columns; 30x on a first scan without them",
    over_amqp,
    (RABBITMQ,),
)
OVER_PULSAR = Row(
    "A three-clause selector for which no block can be skipped",
    "300,000,000 messages a second of CPU",
    over_pulsar,
)
TAKE = Row(
    "Open a consumer on `job = '<id>'`, take one, close, at depth 1,000,000", "Within 3x of depth 1,000", take
)
