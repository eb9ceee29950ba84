"""Scraping /metrics and using the console over 100,000 subscriptions holds up no delivery for long."""

import statistics
import subprocess
import time
from pathlib import Path

import pytest

from support import bulk, frames
from support.bulk import Bulk
from support.stock import TOPIC

pytestmark = [pytest.mark.heavy, pytest.mark.full_size_only]

SUBSCRIPTIONS, EACH_CONNECTION = 100_000, 20_000
PROBE = "non-persistent://public/default/probe"  # So that no sync is in the time.
BOUND_MS, ROUNDS = 10, 5


def paths(topic):
    """What Prometheus and a console ask for, and the longest answer that there is."""
    lists = [
        "topics?sort=msgBacklog",
        "subscriptions?sort=msgUnmatched&limit=1000",
        "subscriptions?search=99",
    ]
    lists += ["consumers?sort=name&limit=1000", "stats", f"topic?topic={topic}"]
    lists += [f"messages?topic={topic}&order=newest&selector=n%3E5&limit=1000"]
    own = ["/metrics", *(f"/api/v1/{each}" for each in lists)] * ROUNDS
    return [*own, f"/admin/v2/persistent/public/default/{topic}/stats"]


def loop_ms(broker):
    """The CPU time of the broker's loop, which other work on the machine does not add to."""
    return int(Path(f"/proc/{broker.process.pid}/schedstat").read_text().split()[0]) / 1e6


def probe(broker, producer, consumer, goes_on):
    """For each message, the time from send to delivery: by the clock, and of the broker's loop."""
    section, times = frames.section(b"ping"), []
    while goes_on(times):
        began = time.perf_counter() * 1000, loop_ms(broker)
        producer.send("send", section, producer=1, sequence=0)
        consumer.read_undecoded()
        times.append((time.perf_counter() * 1000 - began[0], loop_ms(broker) - began[1]))
        producer.read_undecoded()
        time.sleep(0.001)
    return list(zip(*times, strict=True))


def describe(times):
    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    return f"median {percentiles[49]:.2f}, 99th percentile {percentiles[98]:.2f}, worst {max(times):.2f}"


@pytest.mark.parametrize("topic_count", [1, 10_000])
def test_deliveries_go_on_while_operators_watch(start_broker, speak, closing, report, topic_count):
    broker = start_broker(bulk.PATIENT)
    topics = [f"{TOPIC}{n}" for n in range(topic_count)]
    for first in range(0, SUBSCRIPTIONS, EACH_CONNECTION):
        numbers = range(first, first + EACH_CONNECTION)
        closing(Bulk(broker)).subscribe_each((topics[n % topic_count], f"s{n}", f"n = {n}") for n in numbers)
    filler = closing(Bulk(broker))
    filler.open_producers(topics[:1])
    filler.send_all([bulk.send_frame(bulk.entry([{"n": str(n)} for n in range(1000)], b""))] * 20)
    producer, consumer = speak(broker), speak(broker)
    consumer.subscribe(topic=PROBE, permits=2**31 - 1)
    producer.open_producer(PROBE)
    assert broker.admin("GET", "/api/v1/subscriptions?limit=1")["total"] == SUBSCRIPTIONS + 1
    time.sleep(3)  # For the sweep and the checkpoint that follow so many changes.

    alone = probe(broker, producer, consumer, lambda times: len(times) < 2000)
    before_ms = loop_ms(broker)
    broker.admin("GET", "/metrics")
    scrape_ms = loop_ms(broker) - before_ms
    command = [
        "curl",
        "--silent",
        "--fail",
        "--fail-early",
        "--parallel",
        "--parallel-max",
        "6",
        "--max-time",
        "300",
    ]
    for path in paths(topics[0]):
        command += ["--output", "/dev/null", broker.http_url + path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as watcher:
        watched = probe(broker, producer, consumer, lambda _: watcher.poll() is None)
    report(
        f"{topic_count} topics: a scrape takes {scrape_ms:.0f} ms of CPU; {len(watched[0])} deliveries, in ms"
    )
    for name, (clock, loop) in [("alone", alone), ("watched", watched)]:
        report(f"  {name}: by the clock {describe(clock)}; of the loop {describe(loop)}")

    assert watcher.returncode == 0
    assert len(watched[1]) > 100
    assert max(watched[1]) < BOUND_MS
