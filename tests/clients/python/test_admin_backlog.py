"""Resetting, skipping, expiring and peeking; terminating and unloading."""

import base64
import http.client
import json
import time

import pulsar
import pytest

from support.broker import subscription_path, topic_path
from support.qpid import QUEUE, Refused, counted, text
from support.stock import (
    ALL_TYPES,
    COMPRESSIONS,
    SHARED,
    SUBSCRIPTION,
    TOPIC,
    expect,
    message,
    numbered,
    numbers,
    read_to_end,
)
from support.waiting import DEADLINE, wait_until

T = topic_path(TOPIC)
S = subscription_path(TOPIC, SUBSCRIPTION)
EARLIEST = {"ledgerId": -1, "entryId": -1}


def as_json(message_id, **more):
    fields = {"ledgerId": message_id.ledger_id(), "entryId": message_id.entry_id()}
    return fields | {"batchIndex": message_id.batch_index()} | more


def peek(broker, path):
    """The body, and the headers without their common start."""
    connection = http.client.HTTPConnection(*broker.address("http"), timeout=DEADLINE)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        body = response.read()
    finally:
        connection.close()
    assert response.status == 200, body
    return body, {name.removeprefix("X-Pulsar-"): value for name, value in response.getheaders()}


def fill(app, count=8, selector=None, **options):
    app.broker.create_subscription(TOPIC, SUBSCRIPTION, selector)
    return app.publish(numbered(range(count)), **options)


def next_millisecond():
    time.sleep(0.002)
    now_ms = int(time.time() * 1000)
    time.sleep(0.002)
    return now_ms


@pytest.mark.parametrize("excluded", [False, True])
def test_reset_to_an_id_is_exact_and_brings_the_consumer_back(app, batch, excluded):
    ids = fill(app, batch=batch)
    consumer = app.subscribe(SHARED)
    expect(consumer, range(8))
    app.expect_settled()
    app.broker.admin("POST", f"{S}/resetcursor", as_json(ids[5], excluded=excluded))
    expect(consumer, range(5 + excluded, 8))
    app.expect_settled()


def test_reset_to_a_time_covers_every_partition_and_applies_the_selector(app):
    app.broker.create_partitioned_topic(TOPIC, 2)
    app.publish(numbered(range(4)))
    since_ms = next_millisecond()
    ids = app.publish(numbered(range(4, 10)))
    app.broker.create_subscription(TOPIC, SUBSCRIPTION, "n <> 7")
    assert app.broker.refusal("POST", f"{S}/resetcursor", as_json(ids[0])) == 405
    app.broker.admin("POST", f"{S}/resetcursor/{since_ms}")
    app.restart(kill=True)
    assert app.broker.admin("GET", f"{T}/partitioned-stats")["subscriptions"][SUBSCRIPTION]["msgBacklog"] == 5
    expect(app.subscribe(), [4, 5, 6, 8, 9], ordered=False)


def test_wrong_requests_leave_the_backlog_alone(app):
    ids = fill(app)
    expected = [
        ("POST", f"{S}/resetcursor", None, 400),
        ("POST", f"{S}/resetcursor", {"ledgerId": 1}, 400),
        ("POST", f"{S}/resetcursor", as_json(ids[3], ledgerId=99), 404),
        ("POST", f"{S}/resetcursor/yesterday", None, 400),
        ("POST", f"{S}/expireMessages", {}, 400),
        ("POST", f"{S}/expireMessages/-1", None, 400),
        ("POST", f"{S}/skip/-1", None, 400),
        ("POST", f"{S}/skip/1.5", None, 400),
        ("POST", f"{S}-other/skip_all", None, 404),
        ("POST", f"{T}/subscription//expireMessages/0", None, 404),
        ("GET", f"{S}/position/0", None, 400),
        ("GET", f"{S}/position/9", None, 404),
        ("GET", f"{T}/ledger/99/entry/3", None, 404),
        *(("GET", f"{T}/ledger/1/entry/{entry}", None, 404) for entry in (0, 1, 2, 35, (1 << 63) - 1)),
    ]
    assert [(*each[:3], app.broker.refusal(*each[:3])) for each in expected] == expected
    app.broker.admin("POST", f"{S}/skip/0")
    app.broker.admin("POST", f"{S}/expireMessages/{(1 << 63) - 1}")
    assert app.stats()["msgBacklog"] == 8


def test_skip_counts_the_messages_of_the_backlog_and_lasts(app, batch):
    app.publish(numbered(range(12)), batch=batch)
    app.broker.admin("PUT", S, EARLIEST | {"properties": {"jms.selector": "n % 2 = 1"}})
    app.broker.admin("POST", f"{S}/skip/3")
    app.restart(kill=True)
    expect(app.subscribe(), [7, 9, 11])


@pytest.mark.parametrize("kind", ALL_TYPES)
def test_skipping_all_takes_what_is_in_flight_too(app, kind):
    consumer = app.subscribe(kind, "n < 4")
    app.publish(numbered(range(8), keys=3))
    expect(consumer, range(4), ack=False, ordered=False)
    app.broker.admin("POST", f"{S}/skip_all")
    app.expect_settled()
    app.publish(numbered([1], keys=3))
    expect(consumer, [1])


def test_expiry_by_age_takes_only_what_is_older(app):
    app.broker.create_subscription(TOPIC, "other")
    fill(app, 3)
    time.sleep(2)
    app.publish(numbered([3]))
    app.broker.admin("POST", f"{S}/expireMessages/2")
    app.wait_for(msgBacklog=1, totalMsgExpired=3)
    assert app.stats("other")["msgBacklog"] == 4

    reader = app.reader(receiver_queue_size=1)
    app.broker.admin("POST", f"{T}/all_subscription/expireMessages/0")
    assert [app.stats(name)["msgBacklog"] for name in (SUBSCRIPTION, "other")] == [0, 0]
    assert numbers(read_to_end(reader)) == [0, 1, 2, 3]


@pytest.mark.parametrize("excluded", [False, True])
def test_expiry_by_id(app, batch, excluded):
    ids = fill(app, batch=batch)
    app.broker.admin("POST", f"{S}/expireMessages", as_json(ids[5], excluded=excluded))
    expect(app.subscribe(), range(5 + excluded, 8))


def test_a_queue_is_peeked_at_skipped_and_reset(broker, dial):
    peer, queue = dial(broker), subscription_path(TOPIC, QUEUE)
    peer.send(TOPIC, counted(range(4)))
    body, headers = peek(broker, f"{queue}/position/2")
    assert (body, json.loads(headers["PROPERTY"])["n"]) == (b"1", "1")
    receiver = peer.receiver(TOPIC)
    broker.admin("POST", f"{queue}/skip/2")
    receiver.expect([2, 3])
    assert broker.refusal("POST", f"{queue}/resetcursor", EARLIEST) == 412

    receiver.close()
    broker.admin("POST", f"{queue}/resetcursor", EARLIEST)
    peer.receiver(TOPIC).expect(range(4))


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_peek_shows_one_message_of_the_backlog_and_takes_none(app, batch, compression):
    ids = fill(app, selector="n > 4", batch=batch, compression_type=compression)
    body, headers = peek(app.broker, f"{S}/position/2")
    assert (body, json.loads(headers["PROPERTY"])) == (b"6", {"n": "6"})
    assert headers["Message-ID"] == f"{ids[6].ledger_id()}:{4 * 6 + 3}"
    assert peek(app.broker, f"{T}/ledger/{ids[6].ledger_id()}/entry/{4 * 6 + 3}")[0] == b"6"
    expect(app.subscribe(), [5, 6, 7])


def test_peek_reads_from_the_disk_after_a_restart(app):
    fill(app)
    app.restart()
    assert peek(app.broker, f"{S}/position/8")[0] == b"7"


def test_peek_keeps_a_senders_text_out_of_the_headers_framing(app):
    nasty = " é\r\nX-Forged: 1\x7f\0%"
    app.broker.create_subscription(TOPIC, SUBSCRIPTION)
    app.publish(
        [message(b"", {nasty: nasty}, partition_key=nasty, event_timestamp=1 << 62)], producer_name="é"
    )
    body, headers = peek(app.broker, f"{S}/position/1")
    assert (body, json.loads(headers["PROPERTY"])) == (b"", {nasty: nasty})
    assert base64.b64decode(headers["partition-key"]).decode() == nasty
    assert (headers["producer-name"], headers["event-time"]) == ("%C3%A9", "9999-12-31T23:59:59.999Z")
    assert "X-Forged" not in headers
    assert all(value.isascii() and value.isprintable() for value in headers.values())


def test_peek_shows_an_encrypted_batch_as_it_is(app, keys):
    fill(app, 4, batch=4, encryption_key="key", crypto_key_reader=keys)
    _, headers = peek(app.broker, f"{S}/position/3")
    assert (headers["Is-Encrypted"], headers["num-batch-message"]) == ("true", "4")


def test_terminated_topic_is_read_to_its_end_and_takes_no_more(app, reopen, dial):
    ids = fill(app, batch=4)
    sender = dial(app.broker).sender(TOPIC)
    last = app.broker.admin("POST", f"{T}/terminate")
    assert {name: last[name] for name in as_json(ids[-1])} == as_json(ids[-1])
    with pytest.raises(Refused, match="terminated"):
        sender.send(text("late"))
    reopen(app)

    with pytest.raises(pulsar.TopicTerminated):
        app.client.create_producer(TOPIC)
    assert app.broker.admin("POST", f"{T}/terminate") == app.broker.admin("GET", f"{T}/lastMessageId") == last
    expect(app.subscribe(), range(8))


def test_what_needs_one_stored_topic_refuses_others(broker):
    broker.create_partitioned_topic(TOPIC, 2)
    live = topic_path("non-persistent://public/default/live")
    broker.admin("PUT", live)
    broker.create_subscription(TOPIC, SUBSCRIPTION)
    requests = [("POST", f"{T}/terminate"), ("POST", f"{S}/skip/1"), ("GET", f"{S}/position/1")]
    requests += [
        ("POST", f"{live}/terminate"),
        ("PUT", f"{live}/compaction"),
        ("GET", f"{live}/lastMessageId"),
    ]
    assert {broker.refusal(*each) for each in requests} == {405}
    assert broker.admin("GET", f"{T}-partition-0/internalStats")["state"] == "LedgerOpened"


@pytest.mark.parametrize("path", [T, "/admin/v2/namespaces/public/default"])
def test_unload_has_pulsar_clients_attach_again_and_leaves_amqp_ones(app, dial, path):
    receiver = dial(app.broker).receiver(TOPIC)
    producer, consumer, reader = app.producer(), app.subscribe(SHARED), app.reader()
    producer.send(b"0")
    expect(consumer, [0], ack=False)
    expect(reader, [0])
    app.broker.admin("PUT", f"{path}/unload")
    expect(consumer, [0])
    wait_until(lambda: app.broker.stats(TOPIC)["publishers"], "the producer")
    producer.send(b"1")
    expect(consumer, [1])
    expect(reader, [1])
    receiver.expect([0, 1])
