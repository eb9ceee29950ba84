"""The HTTP routes, and their errors."""

import http.client
import re
import socket

import pytest

from support.broker import full_name, subscription_path, topic_path
from support.stock import SHARED, SUBSCRIPTION, TOPIC, expect, message, numbered
from support.waiting import DEADLINE

T = topic_path(TOPIC)
S = subscription_path(TOPIC, SUBSCRIPTION)
TOPICS = "/admin/v2/persistent/public/default"
DEDUPLICATION = "/admin/v2/namespaces/public/default/deduplication"


def test_health_check_answers(broker):
    assert broker.http("GET", "/healthz").status == 200


@pytest.mark.parametrize("domain", ["persistent", "non-persistent"])
def test_topic_is_created_listed_and_deleted(broker, domain):
    name = f"{domain}://acme/shop/orders"
    listing = f"/admin/v2/{domain}/acme/shop"
    assert broker.http("PUT", topic_path(name)).status == 204
    assert broker.refusal("PUT", topic_path(name)) == 409
    assert broker.admin("GET", listing) == [name]
    assert broker.admin("GET", f"/admin/v2/{domain}/acme/sho") == []

    assert broker.http("DELETE", topic_path(name)).status == 204
    assert broker.refusal("DELETE", topic_path(name)) == 404
    assert broker.admin("GET", listing) == []


def test_confirmed_changes_survive_an_immediate_kill(broker):
    broker.admin("PUT", topic_path("gone"))
    broker.admin("PUT", T)
    broker.create_partitioned_topic("split", 2)
    broker.create_subscription(TOPIC, "gone")
    broker.create_subscription(TOPIC, SUBSCRIPTION)
    broker.admin("PUT", f"{S}/properties", {"owner": "billing"})
    broker.admin("POST", DEDUPLICATION, True)
    broker.admin("DELETE", subscription_path(TOPIC, "gone"))
    broker.admin("DELETE", topic_path("gone"))
    broker.restart(kill=True)

    assert sorted(broker.admin("GET", TOPICS)) == [
        full_name(name) for name in (TOPIC, "split-partition-0", "split-partition-1")
    ]
    assert broker.admin("GET", f"{T}/subscriptions") == [SUBSCRIPTION]
    assert broker.admin("GET", f"{S}/properties") == {"owner": "billing"}
    assert broker.admin("GET", DEDUPLICATION) is True


@pytest.mark.parametrize("attach", ["producer", "subscribe"])
def test_topic_in_use_is_deleted_only_by_force(app, attach):
    old_id = app.publish(numbered([0]))[0]
    getattr(app, attach)()
    assert app.broker.refusal("DELETE", T) == 412
    assert app.broker.stats(TOPIC)["msgInCounter"] == 1

    app.broker.admin("DELETE", f"{T}?force=true")
    new_id = app.publish(numbered([1]))[0]
    assert (new_id.ledger_id(), new_id.entry_id()) != (old_id.ledger_id(), old_id.entry_id())
    expect(app.reader(), [1])


def test_partitioned_topic_is_created_grown_and_deleted(broker):
    partitions = f"{T}/partitions"
    assert broker.http("PUT", partitions, 2).status == 204
    assert broker.refusal("PUT", partitions, 2) == 409
    assert broker.refusal("PUT", T) == 409
    assert broker.admin("GET", f"{TOPICS}/partitioned") == [full_name(TOPIC)]

    assert broker.http("POST", partitions, 3).status == 204
    assert broker.refusal("POST", partitions, 2) == 400
    assert broker.admin("GET", partitions)["partitions"] == 3

    assert broker.http("DELETE", partitions).status == 204
    assert broker.admin("GET", TOPICS) == broker.admin("GET", f"{TOPICS}/partitioned") == []


def test_plain_topic_has_no_partitions_and_cannot_be_given_any(broker):
    broker.admin("PUT", T)
    assert broker.admin("GET", f"{T}/partitions")["partitions"] == 0
    assert broker.refusal("PUT", f"{T}/partitions", 2) == 409


@pytest.mark.parametrize("body", [b"", b"two", b"0", b"-1", b"1.5", b'"2"', b"{}", b"99999999999999999999"])
def test_bad_partition_count_is_refused(broker, body):
    assert broker.refusal("PUT", f"{T}/partitions", body) == 400
    assert broker.admin("GET", TOPICS) == []


def test_subscription_starts_where_it_is_asked_to(app):
    ids = app.publish(numbered(range(3)))
    starts = {
        "latest": (None, [3]),
        "earliest": ({"ledgerId": -1, "entryId": -1}, [0, 1, 2, 3]),
        "middle": ({"ledgerId": ids[1].ledger_id(), "entryId": ids[1].entry_id()}, [1, 2, 3]),
    }
    for name, (body, _) in starts.items():
        assert app.broker.http("PUT", subscription_path(TOPIC, name), body).status == 204
    app.publish(numbered([3]))

    assert sorted(app.broker.admin("GET", f"{T}/subscriptions")) == sorted(starts)
    for name, (_, expected) in starts.items():
        expect(app.subscribe(name=name), expected)


def test_subscription_is_created_once_and_deleted_when_nobody_is_attached(app):
    consumer = app.subscribe()
    assert app.broker.refusal("PUT", S) == 409
    assert app.broker.refusal("DELETE", S) == 412

    consumer.close()
    assert app.broker.http("DELETE", S).status == 204
    assert app.broker.refusal("DELETE", S) == 404
    assert app.broker.refusal("GET", f"{S}/properties") == 404
    assert app.broker.refusal("PUT", f"{S}/properties", {}) == 404


def test_subscription_properties_are_replaced_whole_or_not_at_all(broker):
    broker.create_subscription(TOPIC, SUBSCRIPTION, "n = 1")
    properties = {"jms.selector": "größe = 'M'", "note": 'a "quoted"\nline'}
    broker.admin("PUT", f"{S}/properties", properties)

    for body in [b"{", b"[]", b"\xff", {"n": 1}, {"note": "new", "jms.selector": "n ="}]:
        assert broker.refusal("PUT", f"{S}/properties", body) == 400
    assert broker.admin("GET", f"{S}/properties") == properties
    assert broker.stats(TOPIC, SUBSCRIPTION)["subscriptionProperties"] == properties


@pytest.mark.parametrize(
    "body", [b"{", b"[]", {"entryId": "first"}, {"properties": "n = 1"}, {"properties": {"n": 1}}]
)
def test_bad_subscription_body_is_refused(broker, body):
    broker.admin("PUT", T)
    assert broker.refusal("PUT", S, body) == 400
    assert broker.admin("GET", f"{T}/subscriptions") == []


def test_deduplication_is_switched_for_one_namespace(app):
    other = "persistent://public/other/events"
    twice = [message(1, sequence_id=1), message(1, sequence_id=1)]
    assert app.broker.refusal("POST", DEDUPLICATION, b"maybe") == 400
    app.broker.admin("POST", DEDUPLICATION, True)
    for topic in (TOPIC, other):
        app.publish(twice, topic=topic)
    assert [app.broker.stats(topic)["msgInCounter"] for topic in (TOPIC, other)] == [1, 2]

    app.broker.admin("DELETE", DEDUPLICATION)
    app.publish(twice)
    assert app.broker.stats(TOPIC)["msgInCounter"] == 3


def test_stats_count_messages_and_name_producers_and_consumers(app):
    app.producer(producer_name="till")
    consumer = app.subscribe(SHARED, "n < 6", consumer_name="picky")
    app.publish(numbered(range(10)), batch=5)
    expect(consumer, range(2))
    app.wait_for(
        type="Shared", isDurable=True, msgBacklog=8, unackedMessages=4, msgUnmatched=4, msgOutCounter=6
    )

    stats = app.broker.stats(TOPIC)
    assert (stats["msgInCounter"], stats["msgOutCounter"]) == (10, 6)
    assert stats["bytesInCounter"] > 10
    assert stats["storageSize"] > 10
    assert [each["producerName"] for each in stats["publishers"]] == ["till"]
    (shown,) = app.stats()["consumers"]
    expected = {"consumerName": "picky", "selector": "n < 6", "unackedMessages": 4, "availablePermits": 994}
    assert {name: shown[name] for name in expected} == expected


def test_stats_show_what_clients_say_of_themselves(app):
    said = {"team": "größe", "blank": ""}
    app.producer(properties=said)
    app.subscribe(properties=said)
    (producer,) = app.broker.stats(TOPIC)["publishers"]
    assert (producer["metadata"], app.stats()["consumers"][0]["metadata"]) == (said, said)
    assert producer["clientVersion"].startswith("Pulsar-CPP-")


def test_stats_stay_valid_json_whatever_bytes_a_client_calls_itself(broker, speaker):
    speaker.subscribe(name=b'"\\\n\0\xff')
    assert len(broker.stats(TOPIC, SUBSCRIPTION)["consumers"]) == 1


def test_wrong_requests_get_a_status_and_a_reason_and_create_nothing(broker):
    expected = {
        ("GET", "/nowhere"): 404,
        ("GET", f"{T}/stats"): 404,
        ("GET", f"{T}/partitioned-stats"): 404,
        ("GET", f"{T}/subscriptions"): 404,
        ("POST", f"{T}/partitions"): 404,
        ("DELETE", f"{T}/partitions"): 404,
        ("DELETE", S): 404,
        ("POST", "/healthz"): 405,
        ("DELETE", f"{T}/stats"): 405,
        ("PUT", f"{TOPICS}/a%00b"): 400,
        ("PUT", f"{TOPICS}/a%ffb"): 400,
        ("PUT", f"{TOPICS}/a%zz"): 400,
        ("PUT", f"{T}/compaction"): 404,
        ("PUT", f"{T}/unload"): 404,
        ("POST", f"{T}/terminate"): 404,
        ("POST", f"{S}/skip_all"): 404,
        ("GET", f"{T}/internalStats"): 404,
        ("PUT", f"{T}/offload"): 501,
    }
    assert {request: broker.refusal(*request, body=2) for request in expected} == expected
    assert broker.admin("GET", TOPICS) == []


def test_one_connection_serves_many_requests(broker, closing):
    connection = closing(http.client.HTTPConnection(*broker.address("http"), timeout=DEADLINE))
    connection.connect()
    first_socket = connection.sock
    for method, path, status in [("PUT", T, 204), ("GET", "/nowhere", 404), ("GET", f"{T}/stats", 200)]:
        connection.request(method, path)
        response = connection.getresponse()
        response.read()
        assert (response.status, connection.sock) == (status, first_socket)


@pytest.mark.parametrize(
    "request_bytes",
    [b"\x00\x00\x00\x10 not http\r\n\r\n", b"PUT /healthz HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"],
    ids=["garbage", "huge-body"],
)
def test_malformed_request_is_refused_and_the_broker_goes_on(broker, request_bytes):
    with socket.create_connection(broker.address("http"), DEADLINE) as connection:
        connection.sendall(request_bytes)
        assert connection.recv(4096).startswith(b"HTTP/1.1 4")
    assert broker.http("GET", "/healthz").status == 200


def test_one_partition_cannot_be_deleted_by_itself(broker):
    broker.create_partitioned_topic(TOPIC, 2)
    assert broker.refusal("DELETE", f"{T}-partition-1") == 405
    assert len(broker.admin("GET", TOPICS)) == 2


@pytest.mark.parametrize("path", [f"{T}/publishRate", "/admin/v3/functions/public/default", "/lookup/v2/x"])
def test_what_is_not_implemented_is_named(broker, path):
    assert broker.http("POST", path) == (501, {"reason": f"POST {path} is not implemented"})


def test_properties_of_a_topic_are_refused_rather_than_dropped(broker):
    assert broker.refusal("PUT", T, {"owner": "billing"}) == 501
    assert broker.refusal("PUT", f"{T}/partitions", {"partitions": 2, "properties": {"a": "b"}}) == 501
    assert broker.admin("GET", TOPICS) == []


def test_names_are_decoded_as_pulsar_decodes_them(app):
    app.subscribe(topic="a b", name="c d+e").close()
    app.subscribe(topic="a b", name="f+g").close()
    for name in ["c%2Bd%252Be", "c%20d%2Be", "f%252Bg", "f+g"]:
        assert app.broker.admin("GET", f"{TOPICS}/a+b/subscription/{name}/properties") == {}
    app.broker.admin("PUT", f"{TOPICS}/a%20b/subscription/100%25")
    app.broker.admin("PUT", f"{TOPICS}/a%20b/subscription/f%2Bg")
    assert app.broker.admin("GET", f"{TOPICS}/a+b/subscriptions") == ["c d+e", "f+g", "100%", "f g"]


def test_client_with_an_http_url_finds_topics_partitions_and_patterns(broker, connect):
    app = connect(broker, url=broker.http_url)
    broker.create_partitioned_topic("events-split", 2)
    app.publish(numbered([0]), "events-plain")
    app.publish(numbered([1, 2]), "events-split")
    expect(app.subscribe(topic=re.compile(full_name("events-.*"))), range(3), ordered=False)


def test_lookup_names_the_port_that_was_taken_or_else_what_is_advertised(start_broker):
    path = "/lookup/v2/topic/persistent/public/default/events"
    broker = start_broker({"listen.pulsar": "127.0.0.1:0"})
    assert broker.admin("GET", path)["brokerUrl"] == broker.pulsar_url
    broker = start_broker({"advertise.pulsar": "[::1]:7000"})
    assert broker.admin("GET", path)["brokerUrl"] == "pulsar://[::1]:7000"
    assert start_broker({"listen.pulsar": "none"}).refusal("GET", path) == 404
