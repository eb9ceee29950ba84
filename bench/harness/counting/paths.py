"""The hot paths that the guard counts. Each gives instructions for one message, or for one evaluation."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from harness.counting import callgrind
from harness.counting.callgrind import Counter
from harness.counting.lockstep import EXCLUSIVE, PROPERTIES, SHARED, AmqpClient, PulsarClient, batch, single
from harness.process import BenchError
from harness.rows import evaluation
from harness.session import Session
from support import frames

SLICES = 5
PERMITS = 1_000_000
SHAPES = (
    "user = 'u{0}'",
    "type = 'order' AND user = 'u{0}'",
    "amount BETWEEN {0}0 AND {0}9",
    "path LIKE '/t/{0}/%'",
    "user IN ('u{0}', 'v{0}') AND amount >= 0",
)


def per_message(
    counter: Counter, name: str, one_round: Callable[[], object], rounds: int, messages: int
) -> float:
    """Repeats a round of that many messages, that often in each slice. The broker's timers add to some
    slices, and to more on a slow machine, so the least stands. The first slice is a warm-up."""
    counts = []
    for _ in range(1 + SLICES):
        for _ in range(rounds):
            one_round()
        counts.append(counter.take(name))
    return min(counts[1:]) / (rounds * messages)


def expect(received: Sequence[Any], consumers: Sequence[int]) -> None:
    if sorted(each.consumer for each in received) != sorted(consumers):
        raise BenchError("a message went to the wrong consumer")


def live(
    counter: Counter,
    name: str,
    subscribers: Sequence[tuple[str, int, str]],
    entries: Sequence[bytes],
    each: int,
    receivers: Sequence[int],
    rounds: int,
) -> float:
    """Consumers, numbered from 0, wait for what is sent. `receivers` names one for each frame of a round."""
    with contextlib.closing(PulsarClient(counter.broker, name)) as client:
        opening = (
            client.subscription(n, *one) + client.flow(n, PERMITS) for n, one in enumerate(subscribers)
        )
        client.exchange(b"".join(opening), success=len(subscribers))

        def one_round() -> None:
            received = client.publish(entries, each, len(receivers))
            expect(received, receivers)
            client.acknowledge(received)

        return per_message(counter, name, one_round, rounds, len(entries) * each)


def batched(counter: Counter) -> float:
    return live(counter, "batched", [("s", SHARED, "")], [batch([PROPERTIES] * 100)] * 2, 100, [0] * 2, 20)


def unbatched(counter: Counter) -> float:
    return live(counter, "unbatched", [("s", SHARED, "")], [single(PROPERTIES)] * 100, 1, [0] * 100, 5)


def split(counter: Counter) -> float:
    entry = batch([PROPERTIES | {"side": side} for side in "xy"] * 50)
    subscribers = [("s", SHARED, f"side = '{side}'") for side in "xy"]
    return live(counter, "split", subscribers, [entry] * 2, 100, [0, 1] * 100, 3)


def fan_out(counter: Counter) -> float:
    subscribers = [(f"s{n}", EXCLUSIVE, SHAPES[n % len(SHAPES)].format(n)) for n in range(1000)]
    receivers = [n * 37 % 1000 for n in range(100)]
    orders = ({"type": "order", "user": f"u{n}", "amount": f"{n}3", "path": f"/t/{n}/x"} for n in receivers)
    return live(counter, "fan-out", subscribers, [single(each) for each in orders], 1, receivers, 3)


def amqp_queue(counter: Counter) -> float:
    with contextlib.closing(AmqpClient(counter.broker, "amqp-queue")) as client:
        return per_message(counter, "amqp-queue", lambda: client.pass_through(50), 5, 50)


def column_scan(counter: Counter) -> float:
    """Any two clauses hold in every block, and all three only for the last message."""
    selector = "price >= 99.99 AND region = 'APJ' AND kind = 'refunded'"
    regions = ("APJ", "AMER", "EMEA", "LATAM")
    events = [
        {
            "price": f"{n * 37 % 200}.50",
            "region": regions[n % 4],
            "kind": "refunded" if n % 4 == 1 else "paid",
        }
        for n in range(128)
    ]
    events[0] = {"price": "1.50", "region": "APJ", "kind": "refunded"}
    match = {"price": "150.00", "region": "APJ", "kind": "refunded"}
    entries = [batch(events)] * 511 + [batch([*events[1:], match])]
    with contextlib.closing(PulsarClient(counter.broker, "column-scan")) as client:
        client.exchange(client.subscription(0, "keeper", SHARED), success=1)
        client.publish(entries, len(events))

        def one_round() -> None:
            opening = client.subscription(1, "late", EXCLUSIVE, selector) + client.flow(1, 1)
            [found] = client.exchange(opening, success=1, message=1)
            if match["price"].encode() not in found.section:
                raise BenchError("the scan delivered a message that does not match")
            client.exchange(frames.frame("unsubscribe", consumer=1, request=4), success=1)

        return per_message(counter, "column-scan", one_round, 3, len(entries) * len(events))


def one_evaluation(session: Session) -> float:
    passes = 20
    with session.scratch() as scratch:
        only_the_loop = [*callgrind.command(session, scratch / "profile"), "--toggle-collect=count_matches*"]
        evaluation.time_engine([*only_the_loop, session.helper("evaluate")], 1, passes)
        total = callgrind.keep(scratch / "profile", "evaluation")
    return total / (passes * len(evaluation.ALBUMS) * len(evaluation.SELECTORS))


IN_THE_BROKER = {
    "batched": batched,
    "unbatched": unbatched,
    "amqp-queue": amqp_queue,
    "split": split,
    "fan-out": fan_out,
    "column-scan": column_scan,
}
NAMES = [*IN_THE_BROKER, "evaluation"]


def count(session: Session, names: Sequence[str]) -> dict[str, float]:
    """One broker serves all its paths, each on a topic of its own."""
    counts = {}
    if wanted := [name for name in names if name in IN_THE_BROKER]:
        with callgrind.counting(session) as counter:
            counts = {name: IN_THE_BROKER[name](counter) for name in wanted}
    return counts | ({"evaluation": one_evaluation(session)} if "evaluation" in names else {})
