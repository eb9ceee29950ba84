"""Moving dead letters back."""

import socket

import pytest
from proton import Delivery

from support.api import bodies
from support.broker import subscription_path
from support.qpid import QUEUE, counted
from support.stock import SUBSCRIPTION, TOPIC, numbered
from support.waiting import wait_for_value, wait_until

DLQ = f"DLQ.{TOPIC}"
ALL_MOVED = {"skipped": 0, "problems": [], "isComplete": True}


def reject(api, peer, count, address=TOPIC, subscription=QUEUE):
    receiver = peer.receiver(address)
    for each in receiver.take(count, accept=False):
        each.settle(Delivery.REJECTED)
    receiver.close()
    wait_for_value(lambda: api.subscription(subscription)["msgDeadLettered"], count)


def move_back(api, **inputs):
    return api.post("dead-letters/move-back", topic=DLQ, **inputs)


@pytest.mark.parametrize("protocol", ["amqp", "pulsar"])
def test_they_go_back_as_they_were_and_only_where_they_came_from(app, api, peer, dial, protocol, kill):
    app.broker.create_subscription(TOPIC, "audit")
    if protocol == "amqp":
        peer.send(TOPIC, counted(range(4)))
    else:
        app.publish(numbered(range(4)), batch=4)
    reject(api, peer, 4)
    letters = api.browse(DLQ)
    assert letters[0]["deadLetter"] == {
        "origin": TOPIC,
        "subscription": QUEUE,
        "reason": "a consumer rejected it",
    }

    assert move_back(api, ids=[letters[3]["id"]]) == {"moved": 1} | ALL_MOVED
    assert move_back(api, selector="n < 2") == {"moved": 2} | ALL_MOVED
    assert api.explain(api.ids()[-1], "audit")["state"] == "not_addressed"
    app.restart(kill=kill)

    assert bodies(api.browse(DLQ, subscription=QUEUE)) == ["2"]
    assert api.subscription("audit")["msgBacklog"] == 4
    returned = [each.message for each in dial(app.broker).receiver(TOPIC).expect([3, 0, 1])]
    assert [(list(each.properties), each.delivery_count) for each in returned] == [(["n"], 0)] * 3


def test_a_crash_leaves_each_in_exactly_one_place(broker, api, peer, closing):
    count = 300
    peer.send(TOPIC, counted(range(count)))
    reject(api, peer, count)
    body = f'{{"topic": "{DLQ}"}}'
    asker = closing(socket.create_connection(broker.address("http")))
    asker.sendall(
        f"POST /api/v1/dead-letters/move-back HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    wait_until(lambda: api.get("stats")["msgInCounter"] > 2 * count, "the first to be moved")
    broker.restart(kill=True)

    places = [
        bodies(api.browse(topic, subscription=QUEUE, limit=1000, bodyBytes=9)) for topic in (TOPIC, DLQ)
    ]
    assert places[0]
    assert places[0] + places[1] == [str(n) for n in range(count)]


def test_one_that_would_be_lost_or_is_in_use_stays(broker, api, peer):
    broker.create_subscription(TOPIC, SUBSCRIPTION)
    address = f"{TOPIC}::{SUBSCRIPTION}"
    peer.send(address, counted(range(3)))
    reject(api, peer, 3, address, SUBSCRIPTION)
    api.publish("stray", DLQ)
    peer.receiver(DLQ).take(1, accept=False)
    broker.admin("PUT", f"{subscription_path(TOPIC, SUBSCRIPTION)}/properties", {"jms.selector": "n = 2"})

    outcome = move_back(api)
    assert (outcome["moved"], outcome["skipped"]) == (1, 3)
    for problem, cause in zip(
        outcome["problems"], ["has it", "no longer matches", "where it came from"], strict=True
    ):
        assert cause in problem["reason"]
    assert "no longer in the" in move_back(api, ids=[api.ids(DLQ)[2]])["problems"][0]["reason"]
    peer.receiver(address).expect([2])

    broker.admin("DELETE", f"{subscription_path(TOPIC, SUBSCRIPTION)}?force=true")
    assert "no subscription" in move_back(api, selector="n = 1")["problems"][0]["reason"]
    assert api.subscription(QUEUE, DLQ)["msgBacklog"] == 3
    assert api.call("POST", "dead-letters/move-back", topic=TOPIC).status == 400


def test_partitioned_origin(broker, api, peer):
    broker.create_partitioned_topic(TOPIC, 3)
    peer.send(TOPIC, counted(range(6)))
    reject(api, peer, 6)
    assert move_back(api)["moved"] == 6
    assert sorted(bodies(api.browse(subscription=QUEUE))) == list("012345")
