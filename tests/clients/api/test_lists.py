"""Lists of topics, subscriptions and consumers, and the stats in them."""

import http.client
import json
import socket

import pytest

from support import bulk, frames
from support.broker import full_name, subscription_path, topic_path
from support.bulk import Bulk
from support.qpid import counted
from support.stock import SHARED, SUBSCRIPTION, TOPIC, expect, message, numbered
from support.waiting import DEADLINE, wait_for_value

MANY = 3000  # Several slices, and many parts of an answer.


def column(rows, name="name"):
    return [each[name] for each in rows]


@pytest.fixture
def crowd(broker, closing):
    """Subscriptions s0 to s2999, each with a consumer."""
    client = closing(Bulk(broker))
    client.subscribe_each((TOPIC, f"s{n}", f"n = {n}") for n in range(MANY))
    return client


def test_rows_are_filtered_sorted_summed_and_paged(app, api):
    for topic, count in [("b", 1), ("c", 3), ("a", 2)]:
        app.broker.create_subscription(topic, f"all-{topic}")
        app.publish(numbered(range(count)), topic=topic)
    app.broker.create_subscription("idle", "picky", "Colour = 'red'")

    for order, names in [("created", "b c a idle"), ("name", "a b c idle"), ("msgBacklog", "c a b idle")]:
        assert column(api.all_of("topics", sort=order, limit=1), "shortName") == names.split()
    first = api.get("topics", unmatched=True, limit=1)
    assert (first["total"], first["msgBacklog"], first["msgUnmatched"], len(first["items"])) == (3, 6, 6, 1)
    assert column(api.all_of("topics", search="D"), "shortName") == ["idle"]
    assert api.get("topics", deadLetters=True)["total"] == 0
    assert column(api.all_of("subscriptions", sort="msgUnmatched", limit=2)) == [
        "all-c",
        "all-a",
        "all-b",
        "picky",
    ]
    assert column(api.all_of("subscriptions", search="colour"), "assignedSelector") == ["Colour = 'red'"]
    (row,) = api.all_of("subscriptions", topic="c")
    assert (row["topic"], row["msgBacklog"], row["oldestUnmatchedAgeMs"] > 0) == (full_name("c"), 3, True)


def test_partitions_are_one_row(app, api):
    app.broker.create_partitioned_topic(TOPIC, 3)
    consumer = app.subscribe(SHARED, "n < 2", consumer_name="ann")
    app.broker.admin("PUT", subscription_path(f"{TOPIC}-partition-2", "last"))
    app.publish(numbered(range(9), keys=9))
    expect(consumer, range(2), ordered=False, ack=False)

    row = api.subscription()
    assert (row["msgBacklog"], row["msgUnmatched"], row["unackedMessages"], row["consumers"]) == (9, 7, 2, 3)
    assert column(api.all_of("subscriptions")) == [SUBSCRIPTION, "last"]
    (topic,) = api.all_of("topics")
    assert (topic["partitions"], topic["msgStored"], topic["subscriptions"]) == (3, 9, 2)
    assert (
        topic["msgBacklog"]
        == api.get("topic", topic=TOPIC)["msgBacklog"]
        == 9 + api.subscription("last")["msgBacklog"]
    )
    assert sorted(column(api.all_of("consumers", topic=TOPIC, subscription=SUBSCRIPTION), "partition")) == [
        0,
        1,
        2,
    ]


def test_consumers_have_selectors_and_rates_and_subscriptions_their_time(app, api, peer):
    consumer = app.subscribe(SHARED, "n < 40", consumer_name="ann")
    app.broker.create_subscription(TOPIC, "unattended")
    peer.receiver("jobs", f"n IN ({', '.join(map(str, range(1000)))})")
    app.publish(numbered(range(50)), batch=10)
    expect(consumer, range(40))

    ann, jms = api.all_of("consumers", sort="msgRateOut")
    assert (ann["consumerName"], ann["selector"], ann["protocol"]) == ("ann", "n < 40", "pulsar")
    assert (jms["protocol"], jms["isSelectorCut"], len(jms["selector"]), jms["msgRateOut"]) == (
        "amqp",
        True,
        2048,
        0,
    )
    assert column(api.all_of("consumers", search="N < 4"), "id") == [ann["id"]]
    for row in (ann, api.subscription(), api.get("topic", topic=TOPIC), api.get("stats")):
        assert (row["msgOutCounter"], 0 < row["msgRateOut"] <= 40 / 5) == (40, True)
    assert 0 < app.broker.stats(TOPIC)["msgRateIn"] <= 50 / 5
    assert api.subscription()["timeNs"] > 0 == api.subscription("unattended")["timeNs"]


@pytest.mark.parametrize("names", [1, 12], ids=["few", "many"])
@pytest.mark.parametrize("level", ["subscription", "consumer"])
def test_property_that_no_message_carried_is_listed_until_one_does(app, api, level, names):
    absent = ["colour", *(f"p{n}" for n in range(1, names)), "JMSType"]
    selector = " AND ".join(f"{name} = 'x'" for name in ["n", *absent])
    consumer = app.subscribe(SHARED, selector, action="drop" if level == "subscription" else None)
    app.broker.create_subscription(TOPIC, "other", "n = 1")
    assert api.subscription()["missingProperties"] == []

    app.publish([message("", {"n": 1, "color": "x"})])
    assert api.subscription()["missingProperties"] == app.stats()["missingProperties"] == absent
    assert api.get("topic", topic=TOPIC)["missingProperties"] == absent
    assert api.subscription("other")["missingProperties"] == []
    app.publish([message("", {"colour": "y", "JMSType": "y"})])
    assert api.subscription()["missingProperties"] == absent[1:-1]

    consumer.unsubscribe()
    assert api.get("topic", topic=TOPIC)["missingProperties"] == []


def test_columns_tell_which_properties_a_backlog_lacks(broker, api, closing, speaker):
    filler = closing(Bulk(broker))
    filler.open_producers([TOPIC])
    filler.send_all([bulk.send_frame(bulk.entry([{"n": "1"}] * 1000, b""))] * 9)
    speaker.subscribe(SHARED, "n = 1 AND colour = 'red'")
    row = api.subscription()
    assert (row["missingProperties"], row["msgExamined"], row["msgUnmatched"]) == (["colour"], 0, 9000)


def test_type_misses(api, peer):
    peer.receiver(TOPIC, "n = 'one'")
    peer.send(TOPIC, counted(range(3)))
    assert api.subscription("jms-queue")["typeMisses"] == 3
    assert column(api.all_of("subscriptions"), "kind") == ["queue"]


def test_long_lists_are_whole_in_pages_and_in_pulsars_stats(broker, api, crowd):
    names = [f"s{n}" for n in range(MANY)]
    assert api.get("subscriptions", limit=1)["total"] == api.get("consumers", limit=1)["total"] == MANY
    page, listed = {"next": ""}, []
    while "next" in page:
        page = broker.admin("GET", f"/api/v1/subscriptions?sort=name&limit=1000&after={page['next']}")
        listed += column(page["items"])
    assert listed == sorted(names)
    assert list(broker.stats(TOPIC)["subscriptions"]) == names


def test_subscriptions_that_go_under_an_answer_cost_it_none_of_the_others(broker, crowd, closing):
    connection = closing(http.client.HTTPConnection(*broker.address("http"), timeout=DEADLINE))
    connection.request("GET", f"{topic_path(TOPIC)}/stats")
    response = connection.getresponse()
    assert response.getheader("Transfer-Encoding") == "chunked"
    kept = range(0, MANY, 100)
    crowd.write(
        b"".join(frames.frame("unsubscribe", consumer=n, request=0) for n in range(MANY) if n not in kept)
    )
    wait_for_value(lambda: broker.admin("GET", "/api/v1/stats")["subscriptions"], len(kept))

    names = [name for name, _ in dict(json.loads(response.read(), object_pairs_hook=list))["subscriptions"]]
    assert len(names) == len(set(names)) < MANY
    assert set(names) >= {f"s{n}" for n in kept}
    connection.request("HEAD", "/metrics")
    assert connection.getresponse().read() == b""


def test_http_1_0_gets_a_long_answer_without_chunks(broker, crowd):
    with socket.create_connection(broker.address("http"), DEADLINE) as connection:
        connection.sendall(b"GET /api/v1/consumers?limit=1000 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
        body = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
    assert len(json.loads(body)["items"]) == 1000
