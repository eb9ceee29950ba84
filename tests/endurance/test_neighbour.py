"""A very costly selector over a deep backlog slows its own subscription, and hardly its neighbour."""

import statistics
import time

import pytest

from support import bulk
from support.bulk import Bulk
from support.stock import EXCLUSIVE, SHARED, TOPIC, expect
from support.waiting import wait_until

pytestmark = [pytest.mark.heavy, pytest.mark.full_size_only]

BATCH = 1000  # The most that stock clients put in one by default.
COSTLY = " OR ".join(
    f"note LIKE '%x{n}%'" for n in range(40_000)
)  # Near limits.selector_size. No index helps.
BOUND = 20  # What the neighbour may wait longer, in evaluations of it. One is never broken off.


def round_trips_ms(producer, consumer):
    """The median and the 99th percentile, from a send to its delivery."""
    times, end = [], time.monotonic() + 20
    while len(times) < 2 or (len(times) < 500 and time.monotonic() < end):
        began = time.monotonic()
        producer.send(b"ping", {"note": "nothing either"})
        expect(consumer, ["ping"])
        times.append((time.monotonic() - began) * 1000)
    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    return percentiles[49], percentiles[98]


@pytest.mark.parametrize("level", ["subscription", "consumer", "second consumer"])
def test_neighbour_of_a_costly_selector_keeps_its_latency_and_is_not_charged(
    broker, connect, closing, report, level
):
    app, filler = connect(broker), closing(Bulk(broker))
    filler.open_producers([TOPIC])
    batch = bulk.entry([{"note": f"nothing of interest in {n}"} for n in range(BATCH)], b"")
    filler.send_all([bulk.send_frame(batch)] * 1000)
    if level == "second consumer":
        app.subscribe(SHARED, "note = ''", name="costly")
        wait_until(lambda: app.stats("costly")["msgUnexamined"] == 0, "the first to see the backlog")
    broker.create_subscription(TOPIC, "neighbour")
    producer, neighbour = app.producer(), app.subscribe(name="neighbour")

    alone = round_trips_ms(producer, neighbour)
    examined_before = app.stats("costly")["msgExamined"] if level == "second consumer" else 0
    app.subscribe(EXCLUSIVE if level == "subscription" else SHARED, COSTLY, name="costly")
    began = time.monotonic()
    beside = round_trips_ms(producer, neighbour)
    stats = broker.stats(TOPIC)
    costly, other = stats["subscriptions"]["costly"], stats["subscriptions"]["neighbour"]
    evaluation_ms = (time.monotonic() - began) * 1000 / (costly["msgExamined"] - examined_before)
    report(
        f"costly {level}, {evaluation_ms:.1f} ms a message: median {beside[0]:.1f} ms, "
        f"99th percentile {beside[1]:.1f} ms; without it {alone[0]:.1f} and {alone[1]:.1f}"
    )

    assert costly["msgUnexamined"] > 0, "it had finished, so was no burden"
    assert beside[1] < alone[1] + BOUND * evaluation_ms
    # Stats are no snapshot and the work goes on, so its share lies between the totals before and after.
    share = app.stats("costly")["selectorsEvaluated"]
    assert 0 < stats["selectorsEvaluated"] <= share <= broker.stats(TOPIC)["selectorsEvaluated"]
    assert (other["selectorsEvaluated"], other["msgExamined"]) == (0, 0)
