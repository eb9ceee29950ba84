"""Browsing, the dry run, checking a selector, and publishing."""

import base64
import socket

import pulsar
import pytest

from support import bulk
from support.api import Api, bodies
from support.broker import full_name, subscription_path, topic_path
from support.bulk import Bulk
from support.qpid import QUEUE, counted, text
from support.stock import SHARED, SUBSCRIPTION, TOPIC, expect, numbered
from support.waiting import DEADLINE

DEEP = 20_000  # More than two blocks of columns.
COSTLY = " OR ".join(f"n * n = -{n}" for n in range(1, 5000))


def spelled(numbers):
    return [str(n) for n in numbers]


def values(messages, name="n"):
    return [
        int(each["value"]) for message in messages for each in message["properties"] if each["name"] == name
    ]


@pytest.fixture
def deep(broker, closing):
    """Every thousandth message has text for `m`."""
    filler = closing(Bulk(broker))
    filler.open_producers([TOPIC])
    rows = [{"n": str(n), "m": "none" if n % 1000 == 0 else str(n % 7)} for n in range(DEEP)]
    filler.send_all([bulk.send_frame(bulk.entry(rows[at : at + 500], b"")) for at in range(0, DEEP, 500)])


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_pages_hold_each_match_once_in_order(app, api, order, batch):
    app.publish(numbered(range(200)), batch=batch, compression_type=pulsar.CompressionType.LZ4)
    app.restart()
    arrange = list if order == "oldest" else lambda numbers: list(reversed(numbers))
    assert bodies(api.browse(selector="n % 9 = 1", order=order, limit=7)) == spelled(
        arrange(range(1, 200, 9))
    )
    first = api.get("messages", topic=TOPIC, order=order, limit=3)
    assert bodies(first["items"]) == spelled(arrange(range(200))[:3])
    assert api.broker.stats(TOPIC)["msgParsed"] == 0


def test_backlog_and_unmatched_messages_of_a_subscription(app, api):
    consumer = app.subscribe(SHARED, "n < 4")
    app.publish(numbered(range(8)), batch=4)
    expect(consumer, range(2))
    app.wait_for(msgBacklog=6)
    assert bodies(api.browse(subscription=SUBSCRIPTION)) == spelled(range(2, 8))
    assert bodies(api.browse(subscription=SUBSCRIPTION, unmatched=True, selector="n <> 5")) == ["4", "6", "7"]
    assert api.dry_run("n > 2", subscription=SUBSCRIPTION, scope="backlog")["matched"] == 5
    assert api.dry_run("n > 2", subscription=SUBSCRIPTION, scope="unmatched")["matched"] == 4
    assert api.call("GET", "messages", topic=TOPIC, unmatched=True).status == 400
    app.wait_for(msgBacklog=6, unackedMessages=2, msgUnmatched=4)


def test_every_partition_is_covered(app, api):
    app.broker.create_partitioned_topic(TOPIC, 3)
    app.publish(numbered(range(30), keys=30))
    for order in ("oldest", "newest"):
        assert sorted(values(api.browse(selector="n >= 10", limit=4, order=order))) == list(range(10, 30))
    assert api.dry_run("n >= 10")["matched"] == 20
    assert {each["partition"] for each in api.browse(f"{TOPIC}-partition-1")} == {1}


def test_a_message_shows_what_selectors_see(api, peer):
    properties = {"big": 2**63 - 1, "real": 0.1, "flag": True, "text": "<b>\0", "list": [1]}
    peer.send(TOPIC, [text("é" * 10, properties, priority=7, subject="order", group_id="g")])
    shown = api.get("message", topic=TOPIC, id=api.ids()[0], bodyBytes=5)
    assert [(each["name"], each["type"], each.get("value")) for each in shown["properties"]] == [
        ("big", "integer", "9223372036854775807"),
        ("real", "real", "0.1"),
        ("flag", "boolean", "true"),
        ("text", "string", "<b>\0"),
        ("list", "opaque", None),
    ]
    headers = {each["name"]: each["value"] for each in shown["headers"]}
    assert (headers["JMSPriority"], headers["JMSType"], shown["key"]) == ("7", "order", "g")
    assert (shown["protocol"], shown["sentTo"]) == ("amqp", "queue")
    assert shown["body"] == {"encoding": "text", "size": 20, "data": "éé", "isCut": True}


def test_dry_run_agrees_with_plain_counting_and_reads_only_columns(api, deep):
    wanted = [n for n in range(DEEP) if n % 1000 and n % 7 == 3 and n > 100]
    run = api.dry_run("m = 3 AND n > 100", samples=3)
    assert (run["total"], run["examined"], run["matched"]) == (DEEP, DEEP, len(wanted))
    assert (run["isComplete"], run["read"], "change" in run) == (True, 0, False)
    assert values(run["samples"]) == wanted[:3]
    assert api.dry_run("m > 0")["typeMisses"] == DEEP // 1000
    assert api.dry_run("")["matched"] == DEEP
    for order, step in [("oldest", 1), ("newest", -1)]:
        assert (
            values(api.browse(selector="m = 'none'", order=order, limit=7))
            == list(range(0, DEEP, 1000))[::step]
        )

    api.broker.create_subscription(TOPIC, SUBSCRIPTION, "n < 9000")
    change = api.dry_run("n BETWEEN 8000 AND 17999", subscription=SUBSCRIPTION, samples=1)["change"]
    assert values(change.pop("gainedSamples") + change.pop("lostSamples")) == [9000, 0]
    assert change == {
        "currentSelector": "n < 9000",
        "matched": 9000,
        "kept": 1000,
        "gained": 9000,
        "lost": 8000,
    }


def test_dry_run_keeps_the_selector_that_is_not_replaced(app, api):
    app.broker.create_subscription(TOPIC, SUBSCRIPTION, "n < 4")
    app.subscribe(selector="n % 2 = 0")
    app.publish(numbered(range(10)))
    run = api.dry_run("n > 1", subscription=SUBSCRIPTION)
    assert [bodies(each) for each in (run["samples"], run["change"]["lostSamples"])] == [
        ["2", "4", "6", "8"],
        ["0"],
    ]
    assert api.dry_run("n > 1", currentSelector="")["change"]["lost"] == 2


def test_dry_run_for_a_queue_leaves_out_what_was_sent_to_the_topic(api, peer):
    peer.send(TOPIC, counted(range(3)), "queue")
    peer.send(TOPIC, counted(range(5)), "topic")
    peer.send(TOPIC, counted(range(3)), "queue")
    run = api.dry_run("n > 0", subscription=QUEUE)
    assert (run["total"], run["matched"], api.dry_run("n > 0")["matched"]) == (6, 4, 8)


def test_long_search_says_how_far_it_got_and_outlives_its_client_and_its_topic(broker, api, deep):
    run = api.post("selector/dry-run", topic=TOPIC, selector=COSTLY, timeoutMs=20)
    assert (run["isComplete"], run["total"]) == (False, DEEP)
    assert run["examined"] < DEEP

    def begin(selector):
        body = f'{{"topic": "{TOPIC}", "selector": "{selector}", "timeoutMs": 60000}}'
        asker = socket.create_connection(broker.address("http"), DEADLINE)
        asker.sendall(
            f"POST /api/v1/selector/dry-run HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        return asker

    begin("n = 1").close()
    with begin(COSTLY) as reading, begin("m = 1") as scanning:
        broker.admin("DELETE", f"{topic_path(TOPIC)}?force=true")
        assert [each.recv(12) for each in (reading, scanning)] == [b"HTTP/1.1 200"] * 2


def test_a_bad_selector_comes_back_with_its_column(api):
    assert (
        api.post("selector/check", selector="ä > 1")
        == api.post("selector/check", selector="")
        == {"isValid": True}
    )
    checked = api.post("selector/check", selector="ä == 1")
    assert (checked["isValid"], checked["selectorError"]["column"]) == (False, 3)
    refusal = api.call("GET", "messages", topic=TOPIC, selector="ä == 1")
    assert (refusal.status, refusal.body["selectorError"]) == (400, checked["selectorError"])


def test_published_message_keeps_its_types_for_both_protocols_and_survives_a_kill(app, api, dial):
    properties = {"n": 7, "real": 1.5, "flag": True, "digits": "007"}
    api.publish("hello", properties=properties | {"JMSPriority": 8}, sendTo="queue")
    api.post(
        "messages", topic=TOPIC, bodyBase64=base64.b64encode(b"\0\xff").decode(), key="k", sendTo="topic"
    )
    app.restart(kill=True)

    (received,) = dial(app.broker).receiver(TOPIC).expect(["hello"])
    assert (received.message.body, received.message.priority) == ("hello", 8)
    assert {name: received.message.properties[name] for name in properties} == properties
    reader = app.reader()
    assert [reader.read_next(5000).data() for _ in range(2)] == [b"hello", b"\0\xff"]
    assert api.browse()[1]["body"] == {"encoding": "base64", "size": 2, "data": "AP8=", "isCut": False}


def test_publishing_is_refused_where_a_producer_would_be(start_app):
    app = start_app({"limits.message_size": "1KiB"})
    api = Api(app.broker)
    app.producer("mine", access_mode=pulsar.ProducerAccessMode.Exclusive)
    for inputs, status, cause in [
        ({"topic": "mine"}, 412, "exclusive producer"),
        ({"body": "x" * 1025}, 412, "limits.message_size"),
        ({"properties": {"a": []}}, 400, "'a' must be"),
        ({"bodyBase64": "*"}, 400, "not base64"),
        ({"topic": "non-persistent://winnow/temporary/queue-1"}, 404, "does not exist"),
    ]:
        reply = api.call("POST", "messages", **{"topic": TOPIC} | inputs)
        assert (reply.status, cause in reply.body["reason"]) == (status, True), reply
    assert [each["name"] for each in api.all_of("topics")] == [full_name("mine")]


def test_non_persistent_topic_takes_a_message_and_has_none_to_browse(app, api):
    topic = "non-persistent://public/default/live"
    api.publish(topic=topic)
    assert api.get("topic", topic=topic)["msgInCounter"] == 1
    assert api.call("GET", "messages", topic=topic).status == 405


def test_backlog_is_browsed_only_once_its_own_selector_has_been_through_it(api, deep):
    start = {"ledgerId": -1, "entryId": -1, "properties": {"jms.selector": "n > 19997"}}
    api.broker.admin("PUT", subscription_path(TOPIC, SUBSCRIPTION), start)
    assert values(api.browse(subscription=SUBSCRIPTION)) == [19998, 19999]
