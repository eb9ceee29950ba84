"""Ten times the backlog, or the topics, costs no more for each message, and no long restart.

A run fills a backlog, kills the broker, starts it again, and drains the backlog. A machine's speed drifts, so
the large run takes turns, a few thousand messages at a time, with a row of small ones.
"""

import contextlib
import itertools
import shutil
import time
from dataclasses import dataclass, field

import pytest

from support import bulk
from support.broker import MIB
from support.bulk import AmqpBulk, Bulk
from support.qpid import QUEUE
from support.stock import SUBSCRIPTION

pytestmark = [pytest.mark.heavy, pytest.mark.full_size_only]

MEMORY = 64 * MIB  # Less than the default, so that even the small backlog is far more than the caches hold.
SETTINGS = bulk.PATIENT | {"limits.memory": f"{MEMORY}B"}
STEP = 100_000  # Messages.
SMALL_RUNS = 3


def properties(n):
    return {"side": "xy"[n % 2], "region": f"r{n % 7}", "price": str(n % 1024)}


@dataclass
class Pulsar:
    """Each selector's consumers take all that they select, and then the broker is killed again."""

    messages: int
    batch: int
    topic_count: int = 1
    selectors: tuple = (None,)
    subscription = SUBSCRIPTION

    @property
    def topics(self):
        return [f"topic-{n}" for n in range(self.topic_count)]

    def fill(self, broker):
        with contextlib.closing(Bulk(broker)) as client:
            client.subscribe_all(self.topics)
        with contextlib.closing(Bulk(broker)) as client:
            client.open_producers(self.topics)
            section = bulk.entry([properties(n) for n in range(self.batch)])
            sends = itertools.cycle([bulk.send_frame(section, n) for n in range(self.topic_count)])
            for _ in range(self.messages // STEP):
                client.send_all(list(itertools.islice(sends, STEP // self.batch)))
                yield

    def drain(self, broker, selector):
        together = 1 if selector else self.batch
        with contextlib.closing(Bulk(broker)) as client:
            client.subscribe_all(self.topics, selector)
            client.grant_all(self.topic_count, max(40_000 // self.topic_count, 1000))
            for _ in range(self.messages // len(self.selectors) // STEP):
                client.consume(STEP // together, together)
                yield
            client.confirm_acknowledgements()

    def phases(self, broker):
        return [self.fill(broker), *(self.drain(broker, selector) for selector in self.selectors)]


@dataclass
class Queue:
    """Over AMQP, with three priorities in turn."""

    messages: int
    topics = ("jobs",)
    subscription = QUEUE

    def fill(self, broker):
        with contextlib.closing(AmqpBulk(broker)) as client:
            client.producer("jobs")
            step = [bulk.amqp_message(properties(n), (4, 4, 2, 4, 7)[n % 5]) for n in range(100)] * (
                STEP // 100
            )
            for _ in range(self.messages // STEP):
                client.send_all(step)
                yield

    def drain(self, broker):
        with contextlib.closing(AmqpBulk(broker)) as client:
            client.consumer("jobs", credit=0)
            for _ in range(self.messages // STEP):
                client.consume(STEP)
                yield
            client.ping()
            broker.wait_for_stats("jobs", QUEUE, msgBacklog=0)

    def phases(self, broker):
        return [self.fill(broker), self.drain(broker)]


@dataclass
class Figures:
    messages: int = 0
    cpu_seconds: list = field(default_factory=lambda: [0.0] * 3)  # Of each phase.
    restart_seconds: float = 0
    restart_cpu_seconds: float = 0
    resident: int = 0
    state: int = 0

    @property
    def cost_ns(self):
        return sum(self.cpu_seconds) / self.messages * 1e9

    def __str__(self):
        phases = " + ".join(f"{each / self.messages * 1e9:.0f}" for each in self.cpu_seconds if each)
        return (
            f"{self.cost_ns:.0f} ns a message ({phases}), restart {self.restart_seconds:.2f} s "
            f"({self.restart_cpu_seconds:.2f} s of CPU), "
            f"at most {self.resident / MIB:.1f} MiB resident with {self.state / MIB:.1f} MiB of state"
        )


def run(broker, load, figures):
    """Yields after each step."""
    broker.start()
    for number, phase in enumerate(load.phases(broker)):
        if number > 0:
            broker.kill()
            began = time.monotonic()
            broker.start()
            figures.restart_seconds = max(figures.restart_seconds, time.monotonic() - began)
            figures.restart_cpu_seconds = max(figures.restart_cpu_seconds, broker.cpu_seconds())
        cpu_before, state = broker.cpu_seconds(), 0
        for _ in phase:
            state = max(state, broker.state_bytes())
            yield
        figures.cpu_seconds[number] += broker.cpu_seconds() - cpu_before
        if (resident := broker.rss_bytes(peak=True)) - state > figures.resident - figures.state:
            figures.resident, figures.state = resident, state
    figures.messages += load.messages
    assert {broker.stats(topic, load.subscription)["msgBacklog"] for topic in load.topics} == {0}
    broker.stop()
    shutil.rmtree(broker.data_dir)


SIDES = ("side = 'x'", "side = 'y'")
LOADS = {
    "batched": (Pulsar(2_000_000, 100), Pulsar(20_000_000, 100)),
    "unbatched": (Pulsar(2_000_000, 1), Pulsar(20_000_000, 1)),
    "selected": (Pulsar(2_000_000, 100, selectors=SIDES), Pulsar(20_000_000, 100, selectors=SIDES)),
    "queue": (Queue(2_000_000), Queue(20_000_000)),
    "topics": (Pulsar(2_000_000, 1, 1000), Pulsar(2_000_000, 1, 10_000)),
    "both": (Pulsar(2_000_000, 10, 1000), Pulsar(20_000_000, 10, 10_000)),
}


@pytest.mark.parametrize("name", LOADS)
def test_cost_memory_and_restart_hold_at_ten_times_the_size(new_broker, report, name):
    (small_load, large_load), small, large = LOADS[name], Figures(), Figures()
    runs = SMALL_RUNS if small_load.messages < large_load.messages else 1
    small_steps = itertools.chain(*(run(new_broker(SETTINGS), small_load, small) for _ in range(runs)))
    owed = 0
    for _ in run(new_broker(SETTINGS), large_load, large):
        owed += runs * small_load.messages
        if owed >= large_load.messages:
            owed -= large_load.messages
            next(small_steps)
    assert list(small_steps) == []

    growth = large.cost_ns / small.cost_ns - 1
    report(f"{name}, small: {small}\n    {name}, large: {large}\n    {name}: cost {growth:+.0%}")
    # Each tenfold step may add 20%, and one load takes both at once.
    assert growth < 1.2 ** (2 if name == "both" else 1) - 1
    for figures in (small, large):
        assert figures.resident < MEMORY * 1.25 + figures.state
        assert figures.restart_seconds < 3
