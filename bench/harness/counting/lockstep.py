"""Clients on bare sockets that send each round in one write and wait for all its answers, so that the work
falls into the same turns of the broker's loop in every run."""

import socket
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from harness.process import PATIENCE_SECONDS, BenchError, Broker
from support import amqp_frames, frames

EXCLUSIVE, SHARED = 0, 1
BODY = bytes(100)
PROPERTIES = {"side": "x", "price": "42", "region": "north", "kind": "order"}


def single(properties: Mapping[str, str]) -> bytes:
    return bytes(frames.section(BODY, properties))


def batch(members: Sequence[Mapping[str, str]]) -> bytes:
    return bytes(frames.section(b"".join(frames.member(BODY, each) for each in members), count=len(members)))


class PulsarClient:
    """A producer of one topic, and any consumers of it."""

    def __init__(self, broker: Broker, topic: str) -> None:
        self.socket = socket.create_connection(broker.address("pulsar"), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.topic, self.sequence = f"persistent://public/default/{topic}", 0
        self.exchange(frames.frame("connect", client="instructions", version=20), connected=1)
        self.exchange(frames.frame("producer", topic=self.topic, producer=1, request=1), producer_success=1)

    def close(self) -> None:
        self.input.close()
        self.socket.close()

    def exchange(self, request: bytes, **expected: int) -> list[Any]:
        """Waits for that many frames of each command, and returns the messages among them."""
        self.socket.sendall(request)
        messages = []
        while any(expected.values()):
            if len(size := self.input.read(4)) < 4:
                raise BenchError("the broker closed the connection")
            frame = frames.read_frame(self.input.read(struct.unpack(">I", size)[0]))
            if frame.command == "ping":
                self.socket.sendall(frames.frame("pong"))
            elif not expected.get(frame.command):
                raise BenchError(f"the broker sent {frame.command} while {expected} were due")
            else:
                expected[frame.command] -= 1
                messages += [frame] if frame.command == "message" else []
        return messages

    def subscription(self, consumer: int, name: str, kind: int, selector: str = "") -> bytes:
        fields = {"subscription": name, "type": kind, "consumer": consumer, "request": 2, "from_earliest": 1}
        properties = frames.pairs({"jms.selector": selector} if selector else {})
        return bytes(frames.frame("subscribe", topic=self.topic, properties=properties, **fields))

    def flow(self, consumer: int, permits: int) -> bytes:
        return bytes(frames.frame("flow", consumer=consumer, permits=permits))

    def publish(self, entries: Sequence[bytes], each: int, deliveries: int = 0) -> list[Any]:
        """Sends one round of entries that hold `each` messages, and returns what that delivers."""
        sends = []
        for entry in entries:
            sends.append(frames.frame("send", entry, producer=1, sequence=self.sequence, count=each))
            self.sequence += each
        return self.exchange(b"".join(sends), send_receipt=len(entries), message=deliveries)

    def acknowledge(self, messages: Sequence[Any]) -> None:
        """With one command for each consumer, of which the last asks for a receipt."""
        ids: dict[int, list[dict[str, int]]] = {}
        for each in messages:
            ids.setdefault(each.consumer, []).append({key: each.id[key] for key in ("ledger", "entry")})
        last = list(ids)[-1]
        acks = [
            frames.frame(
                "ack", consumer=consumer, cumulative=0, ids=own, request=3 if consumer == last else None
            )
            for consumer, own in ids.items()
        ]
        self.exchange(b"".join(acks), ack_response=1)


class AmqpClient:
    """A producer and a consumer of one durable queue."""

    def __init__(self, broker: Broker, queue: str) -> None:
        self.wire = amqp_frames.Wire(broker)
        self.producer = self.wire.producer(queue)
        self.wire.consumer(queue, credit=1_000_000)
        sections = [
            amqp_frames.composite("header", durable=True),
            amqp_frames.Described(
                0x72, {amqp_frames.Symbol("x-opt-jms-dest"): amqp_frames.Encoded(b"\x51\x00")}
            ),
            amqp_frames.Described(0x73, ["ID:instructions:1:1:1-1", None, queue]),
            amqp_frames.Described(0x74, PROPERTIES),
            amqp_frames.Described(0x75, BODY),
        ]
        self.message = b"".join(map(amqp_frames.encode, sections))

    def close(self) -> None:
        self.wire.close()

    def pass_through(self, count: int) -> None:
        """One round. As Qpid JMS does, it accepts each message by itself."""
        self.wire.write(b"".join(self.wire.transfer_frame(self.producer, self.message) for _ in range(count)))
        received = [self.wire.expect("transfer") for _ in range(count)]
        if not all(each.payload.endswith(BODY) for each in received):
            raise BenchError("a message did not arrive as it was sent")
        accepted = {"receives": True, "settled": True, "state": amqp_frames.composite("accepted")}
        self.wire.write(
            b"".join(amqp_frames.frame("disposition", first=each.id, **accepted) for each in received)
        )
        self.wire.ping()
        self.wire.inbox.clear()
