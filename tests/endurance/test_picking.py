"""Consumers that each pick one message by its id: out of a deep queue, or among thousands like them."""

import pytest

from support import bulk, frames, qpid
from support.amqp_frames import SELECTOR, Described, Symbol, Wire, composite
from support.stock import SHARED, expect

QUEUE = "jms-queue"
BATCH = 100
TAKES = 50


def id_of(job):
    return f"job-{job * 2654435761 % 2**32:010}"


def fill(broker, topic, depth):
    """Each body is the message's id. The frames have no checksum, which Python is too slow to make."""
    model = id_of(0).encode()
    member = frames.member(model, {"job": id_of(0), "JMSCorrelationID": id_of(0)})
    head = frames.section(b"", count=BATCH)[6:]
    sender = bulk.Bulk(broker)
    sender.open_producers([topic])
    batches = (range(first, first + BATCH) for first in range(0, depth, BATCH))
    members = (b"".join(member.replace(model, id_of(job).encode()) for job in jobs) for jobs in batches)
    sender.send_all([bulk.send_frame(head + each) for each in members])
    sender.close()


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["job", "JMSCorrelationID"])
def test_picking_one_job_examines_no_more_in_a_deep_queue(start_broker, connect, dial, size, report, name):
    broker = start_broker(bulk.PATIENT)
    app, peer = connect(broker), dial(broker)
    examined = {}
    for depth in (1000, size(50_000, 1_000_000)):
        topic = f"jobs-{depth}"
        peer.sender(topic).close()
        fill(broker, topic, depth)
        for job in (id_of(turn * 7919 * 1009 % depth) for turn in range(TAKES)):
            if name == "job":
                consumer = app.subscribe(SHARED, f"job = '{job}'", name=QUEUE, topic=topic)
                expect(consumer, [job])
            else:
                consumer = peer.receiver(topic, f"JMSCorrelationID = '{job}'")
                consumer.expect([job])
            consumer.close()
        app.wait_for(QUEUE, topic, msgBacklog=depth - TAKES)
        assert broker.stats(topic)["msgParsed"] < 2 * depth + 1000, "columns were built again and again"
        examined[depth] = broker.stats(topic, QUEUE)["msgExamined"]
    report(f"messages read to pick {TAKES} by {name}, at each depth: {examined}")
    assert max(examined.values()) < 1000
    assert broker.stats(topic)["columnsSize"] > 0


def leave_consumers_open(broker, count):
    wire = Wire(broker)
    for first in range(0, count, 500):
        for n in range(first, first + 500):
            filters = {Symbol("jms-selector"): Described(SELECTOR, f"JMSCorrelationID = 'old-{n}'")}
            source = composite("source", address="replies", filters=filters)
            handle, attach = wire.attach_frame(receives=True, source=source)
            wire.write(attach)
            wire.flow(handle=handle, count=0, credit=1000)
        assert all(wire.expect("attach").source for _ in range(500))
    return wire


@pytest.mark.heavy
def test_replies_evaluate_no_selector_of_the_consumers_left_open(start_broker, dial, size, report):
    broker = start_broker(bulk.PATIENT)
    peer = dial(broker)
    sender = peer.sender("replies")
    rounds = size(20, 1000)

    def reply_cpu_us():
        before = broker.cpu_seconds()
        for n in range(rounds):
            receiver = peer.receiver("replies", f"JMSCorrelationID = 'request-{n}'")
            sender.send(qpid.text(n, correlation_id=f"request-{n}"))
            assert qpid.bodies(receiver.take(1)) == [str(n)]
            receiver.close()
        return (broker.cpu_seconds() - before) / rounds * 1e6

    alone = reply_cpu_us()
    count = size(1000, 15_000)
    wire = leave_consumers_open(broker, count)
    report(
        f"broker CPU for a reply: {alone:.0f} us alone, {reply_cpu_us():.0f} us beside {count:,} consumers"
    )
    stats = broker.stats("replies")
    assert (stats["selectorsEvaluated"], stats["msgOutCounter"]) == (0, 2 * rounds)
    assert len(stats["subscriptions"][QUEUE]["consumers"]) == count
    wire.close()
