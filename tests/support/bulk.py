"""Millions of messages over bare sockets. Frames are built once, and only their heads are read, as a stock
client in Python would take a hundred times the broker's own time."""

import collections
import itertools
import re
import struct

from support import amqp_frames, frames, protobuf
from support.amqp_frames import Described, Wire, composite
from support.broker import full_name
from support.speaker import Speaker
from support.stock import EXCLUSIVE, SHARED, SUBSCRIPTION

# Neither client answers a ping.
PATIENT = {"pulsar.keep_alive": "1d", "amqp.idle_timeout": "1d"}

WINDOW = 2000  # Frames that may await an answer.

_VARINT = rb"[\x80-\xff]*[\x00-\x7f]"
_DELIVERY = re.compile(rb"....\x08\x09\x4a.\x08(%b)(\x12.\x08%b\x10(%b))" % ((_VARINT,) * 3), re.DOTALL)
_RECEIPT = b"\x08\x07"


def number_of(varint):
    return protobuf.read_varint(varint, 0)[0]


def offset_of(delivery):
    return number_of(delivery[2]) // 4


def subscription(topic, kind):
    """The fields of a request to subscribe."""
    names = {"topic": full_name(topic), "subscription": SUBSCRIPTION}
    return names | {"type": int(kind), "request": 0, "from_earliest": 1}


def entry(properties, body=bytes(100), keys=None):
    """A section with a message for each dict in `properties`: a batch, unless there is one."""
    if len(properties) == 1 and keys is None:
        return frames.section(body, properties[0])
    keys = keys or [None] * len(properties)
    members = [frames.member(body, each, key=key) for each, key in zip(properties, keys, strict=True)]
    return frames.section(b"".join(members), count=len(members))


def send_frame(section, producer=0):
    return frames.frame("send", section, producer=producer, sequence=0)


class Bulk(Speaker):
    """Producers and consumers are numbered from 0."""

    def request_all(self, requests):
        for start in range(0, len(requests), WINDOW):
            self.write(b"".join(window := requests[start : start + WINDOW]))
            for _ in window:
                assert (reply := self.read()).command in ("success", "producer_success"), reply

    def open_producers(self, topics):
        self.request_all(
            [
                frames.frame("producer", topic=full_name(topic), producer=n, request=0)
                for n, topic in enumerate(topics)
            ]
        )

    def subscribe_all(self, topics, selector=None):
        """Shared consumers, as yet without permits."""
        properties = frames.pairs(selector and {"jms.selector": selector})
        self.request_all(
            [
                frames.frame("subscribe", consumer=n, properties=properties, **subscription(topic, SHARED))
                for n, topic in enumerate(topics)
            ]
        )

    def subscribe_each(self, wanted):
        """An Exclusive consumer, as yet without permits, for each topic, subscription and selector."""
        self.request_all(
            [
                frames.frame(
                    "subscribe",
                    consumer=n,
                    properties=frames.pairs({"jms.selector": selector}),
                    **subscription(topic, EXCLUSIVE) | {"subscription": name},
                )
                for n, (topic, name, selector) in enumerate(wanted)
            ]
        )

    def grant_all(self, consumers, permits):
        self.permits = permits
        self.write(b"".join(frames.frame("flow", consumer=n, permits=permits) for n in range(consumers)))

    def try_send_all(self, sends):
        """Returns each refusal, by the place of its send."""
        refusals = {}
        for start in range(0, len(sends), WINDOW):
            self.write(b"".join(window := sends[start : start + WINDOW]))
            for place in range(start, start + len(window)):
                if not (reply := self.read_undecoded()).startswith(_RECEIPT, 4):
                    refusals[place] = frames.read_frame(reply)
        return refusals

    def send_all(self, sends):
        assert self.try_send_all(sends) == {}

    def _deliveries(self):
        """Each is its consumer, its id and its entry id, still encoded. A pong ends them."""
        while True:
            if delivery := _DELIVERY.match(data := self.read_undecoded()):
                yield delivery.groups()
            elif (other := frames.read_frame(data)).command == "pong":
                return
            else:
                assert other.command == "success", other

    def take(self, count):
        return list(itertools.islice(self._deliveries(), count))

    def take_arrived(self):
        self.send("ping")
        return list(self._deliveries())

    def acknowledge_all(self, deliveries, *, permits_each=0):
        """One by one, though in one frame for each consumer. It asks for no receipt."""
        ids = collections.defaultdict(list)
        for consumer, message_id, _ in deliveries:
            ids[consumer].append(message_id[1:])
        commands = []
        for consumer, its_ids in ids.items():
            commands.append(_command(10, b"\x08%b\x10\x00\x1a%b" % (consumer, b"\x1a".join(its_ids))))
            if permits_each:
                permits = protobuf.encode_field(2, permits_each * len(its_ids))
                commands.append(_command(11, b"\x08" + consumer + permits))
        self.write(b"".join(commands))

    def consume(self, count, messages_each=1):
        """Takes and acknowledges `count` deliveries. Each consumer keeps the permits that it had."""
        step = min(WINDOW, self.permits // messages_each)  # The last may all be one consumer's.
        for done in range(0, count, step):
            self.acknowledge_all(self.take(min(step, count - done)), permits_each=messages_each)

    def confirm_acknowledgements(self, consumer=0):
        """The log is in order, so one receipt covers all before it."""
        self.acknowledge(consumer=consumer)


def _command(number, fields):
    return frames.sized(frames.sized(b"\x08%c" % number + protobuf.encode_field(number, fields)))


def amqp_message(properties, priority, body=bytes(100)):
    header = composite("header", durable=True, priority=amqp_frames.Encoded(bytes([0x50, priority])))
    return (
        amqp_frames.encode(header)
        + amqp_frames.encode(Described(0x74, properties))
        + amqp_frames.message(body)
    )


class AmqpBulk(Wire):
    """One link, which either sends or receives."""

    STEP = 250  # Fewer than the broker's credit ever falls to.
    done = 0

    def send_all(self, messages):
        marker = struct.pack(">I", 0xFEEDBEEF)
        halves = {
            each: amqp_frames.frame("transfer", each, handle=0, id=0xFEEDBEEF, tag=b"t").split(marker, 1)
            for each in set(messages)
        }
        for start in range(0, len(messages), self.STEP):
            window = enumerate(messages[start : start + self.STEP], start=self.done)
            transfers = [n.to_bytes(4, "big").join(halves[each]) for n, each in window]
            self.write(b"".join(transfers))
            end = self.done + len(transfers)
            while self.done < end:
                outcome = self.expect("disposition")
                assert outcome.state.kind == "accepted", outcome
                self.done += (outcome.last or outcome.first) - outcome.first + 1
            self.inbox.clear()

    def consume(self, count):
        for done in range(0, count, WINDOW):
            step = min(WINDOW, count - done)
            self.flow(handle=0, count=self.done, credit=step)
            for _ in range(step):
                body = self.read_exactly(int.from_bytes(self.read_exactly(8)[:4], "big") - 8)
                assert body.startswith(b"\x00\x53\x14"), amqp_frames.decode(body)
            settled = {"settled": True, "state": composite("accepted")}
            self.send("disposition", receives=True, first=self.done, last=self.done + step - 1, **settled)
            self.transfers_seen = self.done = self.done + step
