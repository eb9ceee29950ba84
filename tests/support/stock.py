"""The stock Python client, with short ways to say what most tests say."""

import contextlib
import threading
import time
from typing import NamedTuple

import pulsar

from support.waiting import DEADLINE

TOPIC = "events"
SUBSCRIPTION = "workers"

EXCLUSIVE = pulsar.ConsumerType.Exclusive
SHARED = pulsar.ConsumerType.Shared
FAILOVER = pulsar.ConsumerType.Failover
KEY_SHARED = pulsar.ConsumerType.KeyShared
ORDERED_TYPES = [EXCLUSIVE, FAILOVER]
SHARED_TYPES = [SHARED, KEY_SHARED]
ALL_TYPES = ORDERED_TYPES + SHARED_TYPES

COMPRESSIONS = list(pulsar.CompressionType.__members__.values())
EARLIEST = pulsar.MessageId.earliest
LATEST = pulsar.MessageId.latest


class Outgoing(NamedTuple):
    body: bytes
    properties: dict
    options: dict  # For Producer.send().


def message(body, properties=None, **options):
    data = body if isinstance(body, bytes) else str(body).encode()
    return Outgoing(data, {name: str(value) for name, value in (properties or {}).items()}, options)


def numbered(numbers, keys=None, **options):
    """Messages whose body and property `n` are the number. With `keys`, they take that many keys in turn."""
    for n in numbers:
        key = {} if keys is None else {"partition_key": f"key-{n % keys}"}
        yield message(n, {"n": n}, **key, **options)


def send_all(producer, messages):
    """Sends without waiting in between, and returns the ids once all are confirmed."""
    results = []
    answered = threading.Semaphore(0)

    def on_answer(result, message_id):
        results.append((result, message_id))
        answered.release()

    count = 0
    for body, properties, options in messages:
        producer.send_async(body, on_answer, properties, **options)
        count += 1
    producer.flush()
    assert all(answered.acquire(timeout=DEADLINE) for _ in range(count)), "a send got no answer"
    assert {result for result, _ in results} <= {pulsar.Result.Ok}
    return [message_id for _, message_id in results]


def take(source, count, *, ack=True):
    """The next `count` messages of a consumer or reader, or fewer if they stop coming."""
    is_reader = isinstance(source, pulsar.Reader)
    receive = source.read_next if is_reader else source.receive
    taken = []
    try:
        while len(taken) < count:
            taken.append(receive(int(DEADLINE * 1000)))
            if ack and not is_reader:
                source.acknowledge(taken[-1])
    except pulsar.Timeout:
        pass
    return taken


def texts(messages):
    return [each.data().decode() for each in messages]


def numbers(messages):
    return [int(each.data()) for each in messages]


def expect(source, bodies, *, ack=True, ordered=True):
    """Asserts what comes next, and returns those messages."""
    wanted = [str(body) for body in bodies]
    taken = take(source, len(wanted), ack=ack)
    arrange = list if ordered else sorted
    assert arrange(texts(taken)) == arrange(wanted)
    return taken


def drain(consumer):
    """Yields what the client holds already."""
    try:
        while True:
            yield consumer.receive(1)
    except pulsar.Timeout:
        return


def gather(consumers, total, *, ack=True):
    """Takes `total` messages from whichever consumers get them. Returns a list for each."""
    shares = [[] for _ in consumers]
    end = time.monotonic() + DEADLINE
    while sum(map(len, shares)) < total and time.monotonic() < end:
        for consumer, share in zip(consumers, shares, strict=True):
            for each in drain(consumer):
                share.append(each)
                if ack:
                    consumer.acknowledge(each)
    assert sum(map(len, shares)) == total
    return shares


def read_to_end(reader):
    messages = []
    while reader.has_message_available():
        messages.append(reader.read_next(int(DEADLINE * 1000)))
    return messages


def position(message_id):
    return message_id.ledger_id(), message_id.entry_id(), message_id.batch_index()


class App:
    """One client of one broker. Calls are about TOPIC and SUBSCRIPTION unless they say otherwise."""

    def __init__(self, broker, url=None, **options):
        self.broker = broker
        self._url = url
        self._options = options
        self._connect()

    def _connect(self):
        logger = pulsar.ConsoleLogger(pulsar.LoggerLevel.Warn)
        self.client = pulsar.Client(self._url or self.broker.pulsar_url, logger=logger, **self._options)
        self._handles = []  # The client closes a consumer as soon as Python lets go of it.

    def _keep(self, handle):
        self._handles.append(handle)
        return handle

    def close(self):
        with contextlib.suppress(pulsar.PulsarException):  # It may be closed already, or its broker gone.
            self.client.close()
        self._handles.clear()

    def restart(self, *, kill=False, checkpoint=False):
        """Restarts the broker, and goes on with a new client. With `checkpoint`, it starts from one alone."""
        if kill:
            # Acks have no receipts here, but the log is in order: this send confirms those that arrived.
            self.publish([message("")], topic="persistent://tests/barriers/before-kill")
        self.close()
        if checkpoint:
            self.broker.stop()
            assert self.broker.command("repair", "--new-ids").returncode == 0
            self.broker.start()
        else:
            self.broker.restart(kill=kill)
        self._connect()

    def producer(self, topic=TOPIC, *, batch=None, **options):
        """With `batch`, only that count or a flush ends a batch."""
        if batch:
            options |= {
                "batching_enabled": True,
                "batching_max_messages": batch,
                "batching_max_allowed_size_in_bytes": 4 << 20,
                "batching_max_publish_delay_ms": 3_600_000,
            }
        defaults = {"block_if_queue_full": True, "max_pending_messages": 10_000}
        return self._keep(self.client.create_producer(topic, **defaults | options))

    def publish(self, messages, topic=TOPIC, **options):
        producer = self.producer(topic, **options)
        ids = send_all(producer, messages)
        producer.close()
        return ids

    def subscribe(
        self, kind=EXCLUSIVE, selector=None, *, action=None, topic=TOPIC, name=SUBSCRIPTION, **options
    ):
        """A new subscription starts at the earliest message."""
        properties = {"jms.selector": selector, "jms.selector.reject.action": action} | options.pop(
            "properties", {}
        )
        defaults = {
            "initial_position": pulsar.InitialPosition.Earliest,
            "negative_ack_redelivery_delay_ms": 10,
            "properties": {key: value for key, value in properties.items() if value is not None},
        }
        return self._keep(self.client.subscribe(topic, name, kind, **defaults | options))

    def reader(self, start=EARLIEST, selector=None, *, topic=TOPIC, **options):
        name = None if selector is None else f"jms.selector={selector}"
        return self._keep(self.client.create_reader(topic, start, reader_name=name, **options))

    def stats(self, name=SUBSCRIPTION, topic=TOPIC):
        return self.broker.stats(topic, name)

    def wait_for(self, name=SUBSCRIPTION, topic=TOPIC, **expected):
        """Waits until these of the subscription's stats have these values."""
        self.broker.wait_for_stats(topic, name, **expected)

    def expect_settled(self, name=SUBSCRIPTION, topic=TOPIC, *, unmatched=0):
        """Proves that no more will come: nothing is in flight, and nobody selects what is left."""
        self.wait_for(name, topic, msgBacklog=unmatched, msgUnmatched=unmatched, unackedMessages=0)
