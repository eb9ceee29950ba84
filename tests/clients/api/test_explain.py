"""Explain gives each reason why a message has or has not been delivered."""

import time

import pulsar
import pytest
from proton import Delivery

from support import frames
from support.api import Api
from support.broker import subscription_path, topic_path
from support.qpid import QUEUE, counted, text
from support.stock import (
    EXCLUSIVE,
    FAILOVER,
    KEY_SHARED,
    SHARED,
    SUBSCRIPTION,
    TOPIC,
    expect,
    message,
    numbered,
)
from support.waiting import wait_until


def states(explanation):
    return {each["consumerName"]: each["state"] for each in explanation["consumers"]}


def leaves(clause):
    return (
        [clause]
        if clause["kind"] == "test"
        else [leaf for each in clause["operands"] for leaf in leaves(each)]
    )


def test_a_message_goes_from_the_backlog_to_a_consumer_and_is_acknowledged(app, api, batch):
    app.broker.create_subscription(TOPIC, SUBSCRIPTION)
    sent = app.publish(numbered(range(4)), batch=batch)[2]
    waiting = api.expect("no_consumer", sent)
    assert (waiting["message"]["body"]["data"], waiting["isInBacklog"]) == ("2", True)

    consumer = app.subscribe(SHARED, "n = 2", consumer_name="ann")
    (held,) = expect(consumer, [2], ack=False)
    flying = api.expect("in_flight", held.message_id())
    assert (flying["consumer"], flying["message"]["id"]) == ("ann", waiting["message"]["id"])
    consumer.acknowledge(held)
    done = api.expect("acknowledged", sent)
    assert (done["isInBacklog"], done["isCertain"]) == (False, True)

    app.restart()
    assert not api.expect("acknowledged", sent)["isCertain"]


def test_the_clause_that_failed_is_shown_with_its_place_and_values(app, api):
    selector = "größe = 'M' AND (year < 1980 OR NOT (price * 2) > 5) AND live IS NULL"
    app.subscribe(SHARED, selector, consumer_name="ann")
    sent = api.publish(properties={"größe": "M", "year": 1982, "price": 9.5})
    told = api.expect("not_selected", sent)
    assert told["summary"] == (
        "Consumer 'ann' does not select it. `year < 1980` is false: year is 1982; "
        "`(price * 2) > 5`, under NOT, is true: price is 9.5."
    )
    whole = told["consumers"][0]["selector"]["clause"]
    assert [
        (selector[each["start"] : each["end"]], each["truth"], each["isDecisive"]) for each in leaves(whole)
    ] == [
        ("größe = 'M'", "true", False),
        ("year < 1980", "false", True),
        ("(price * 2) > 5", "true", True),
        ("live IS NULL", "true", False),
    ]
    assert leaves(whole)[1]["values"] == [{"name": "year", "type": "integer", "value": "1982"}]


@pytest.mark.parametrize(
    ("selector", "reason"),
    [
        ("releaseyear = 1", "releaseyear is absent (the message has releaseYear)."),
        ("release_year = 1", "release_year is absent (the message has releaseYear)."),
        ("JMSpriority > 1", "JMSpriority is absent (the message has JMSPriority)."),
        ("m = 1", "m is absent."),
        ("releaseYear < 1980", "releaseYear is the string '1979', which is of the wrong type."),
        ("n LIKE '7%'", "n is the number 7, which is of the wrong type."),
    ],
)
def test_absent_properties_and_wrong_types_are_named(api, selector, reason):
    api.broker.create_subscription(TOPIC, SUBSCRIPTION, selector)
    told = api.expect("not_selected", api.publish(properties={"releaseYear": "1979", "n": 7}))
    assert told["summary"].startswith("The subscription's selector does not match it, so it was ignored.")
    assert told["summary"].endswith(reason)
    assert (told["isInBacklog"], told["selectors"][0]["level"]) == (False, "assigned")


def test_a_change_of_selector_is_taken_into_account(api):
    api.broker.create_subscription(TOPIC, SUBSCRIPTION, "n = 1")
    one, two = (api.publish(properties={"n": n}) for n in (1, 2))
    properties = f"{subscription_path(TOPIC, SUBSCRIPTION)}/properties"
    api.broker.admin("PUT", properties, {"jms.selector": "n = 2"})
    assert "stays as unmatched backlog" in api.expect("not_selected", one)["summary"]
    api.broker.admin("PUT", properties, {})
    told = api.explain(two)
    assert not told["isCertain"]
    assert "the old one may have ignored it" in told["summary"]


def test_a_message_from_before_the_subscription_is_told_apart_after_a_restart_too(app, api, reopen):
    early = api.publish("early")
    consumer = app.subscribe(initial_position=pulsar.InitialPosition.Latest)
    late = api.publish("late")
    expect(consumer, ["late"])
    api.expect("acknowledged", late)
    reopen(app)
    assert [api.explain(each)["state"] for each in (early, late)] == ["before_start", "acknowledged"]


def test_each_consumer_has_a_reason_of_its_own(api, speaker):
    speaker.subscribe(SHARED, "n = 2", consumer=1, name="other")
    speaker.subscribe(SHARED, "n = 1", consumer=2, name="full", permits=0)
    sent = api.publish(properties={"n": 1})
    told = api.expect("no_credit", sent)
    assert (told["consumer"], states(told)) == ("full", {"full": "no_credit", "other": "not_selected"})
    assert api.explain(sent, consumer="other")["state"] == "not_selected"
    assert api.explain(sent, consumer=told["consumers"][0]["id"])["consumer"] == "full"

    speaker.subscribe(SHARED, consumer=3, name="hungry")
    api.expect("in_flight", sent)
    told = api.explain(sent, consumer="full")
    assert (told["state"], told["holder"]) == ("taken_by_another", "hungry")


def test_the_nearest_consumer_is_found_among_many(api, speaker):
    for n in range(60):
        speaker.subscribe(SHARED, f"n = {n}", consumer=n, name=f"c{n}", permits=0)
    told = api.expect("no_credit", api.publish(properties={"n": 59}))
    assert (told["consumer"], told["consumerCount"], len(told["consumers"])) == ("c59", 60, 50)
    assert api.explain(api.publish())["summary"].startswith("No attached consumer selects it.")


def test_limit_on_unacknowledged_messages(start_app):
    app = start_app({"limits.unacked": 1})
    app.subscribe(SHARED)
    Api(app.broker).expect("unacked_limit", app.publish(numbered(range(2)))[1])


def test_consumer_that_does_not_read(api, speaker):
    speaker.subscribe(SHARED)
    for _ in range(16):
        last = api.publish("x" * 1_000_000)
    api.expect("not_reading", last)


def test_key_held_by_another_consumer(app, api):
    holder = app.subscribe(KEY_SHARED, "n = 1", consumer_name="holder")
    app.subscribe(KEY_SHARED, "n = 2", consumer_name="next")
    sent = app.publish(message(n, {"n": n}, partition_key="k") for n in (1, 2, 1))
    (held,) = expect(holder, [1], ack=False)
    told = api.expect("key_held", sent[1])
    assert (told["consumer"], told["holder"], told["message"]["key"]) == ("next", "holder", "k")
    assert api.expect("behind", sent[2])["consumer"] == "holder"
    holder.acknowledge(held)
    assert api.expect("in_flight", sent[1])["consumer"] == "next"


def test_key_outside_every_sticky_range(app, api):
    policy = pulsar.ConsumerKeySharedPolicy(pulsar.KeySharedMode.Sticky, sticky_ranges=[(0, 1)])
    app.subscribe(KEY_SHARED, key_shared_policy=policy)
    api.expect("key_unassigned", api.publish(key="hello"))


def test_group_held_by_another_consumer(api, peer):
    owner = peer.receiver(TOPIC, name="owner")
    peer.send(TOPIC, counted(range(2), group_id="g"))
    owner.take(1, accept=False)
    peer.receiver(TOPIC, name="other").expect([])
    told = api.expect("no_credit", api.ids()[1], QUEUE)
    assert sorted(states(told).values()) == ["key_held", "no_credit"]
    assert "holds the message's key or group" in told["summary"]


def test_delay(app, api):
    app.subscribe(SHARED)
    told = api.expect("delayed", api.publish(delayMs=3_600_000))
    assert abs(told["dueMs"] / 1000 - time.time() - 3600) < 60


def test_failover_standby(api, speaker):
    speaker.subscribe(FAILOVER, consumer=1, name="a", permits=0)
    speaker.subscribe(FAILOVER, consumer=2, name="b")
    told = api.explain(api.publish(), consumer="b")
    assert (told["state"], told["holder"]) == ("standby", "a")


def test_batch_that_cannot_be_read(api, speaker):
    speaker.subscribe(SHARED, "n = 1")
    speaker.open_producer()
    speaker.publish(frames.section(b"not a batch" * 9, count=2))
    told = api.expect("unreadable", api.ids()[1])
    assert (told["message"]["isReadable"], told["message"]["body"]["encoding"]) == (False, "none")
    assert api.dry_run("n = 1")["unreadable"] == 2


def test_what_becomes_of_amqp_deliveries(start_broker, dial):
    broker = start_broker({"redelivery.delay": "1h"})
    api, peer = Api(broker), dial(broker)
    peer.send(TOPIC, counted(range(4)))
    failed, rejected, settled, refused = peer.receiver(TOPIC).take(4, accept=False)
    failed.fail()
    rejected.settle(Delivery.REJECTED)
    peer.begin().accept([settled])
    refused.settle(Delivery.MODIFIED, not_here=True)
    for state, sent in zip(["resting", "dead_lettered", "in_transaction", "refused"], api.ids(), strict=True):
        assert api.expect(state, sent, QUEUE)["redeliveries"] == (state == "resting")


def test_expiry_and_the_wrong_kind_of_destination(api, peer):
    peer.send(TOPIC, [text("brief", ttl=0.001)], "queue")
    peer.send(TOPIC, [text("news")], "topic")
    brief, news = api.ids()
    api.expect("expired", brief, QUEUE)
    api.expect("not_addressed", news, QUEUE)


def test_superseded_by_compaction(app, api):
    old, _ = (api.publish(n, key="k") for n in range(2))
    compaction = f"{topic_path(TOPIC)}/compaction"
    app.broker.admin("PUT", compaction)
    wait_until(lambda: app.broker.admin("GET", compaction)["status"] == "SUCCESS", "the compaction")
    expect(app.subscribe(EXCLUSIVE, is_read_compacted=True), [1])
    api.expect("superseded", old)


def test_message_of_a_partitioned_topic(app, api):
    app.broker.create_partitioned_topic(TOPIC, 3)
    app.subscribe(SHARED, "n > 9")
    for sent in app.publish(numbered(range(6), keys=6)):
        assert api.expect("not_selected", sent)["message"]["partition"] == sent.partition()


def test_what_is_not_there_is_named(api):
    api.broker.create_subscription(TOPIC, SUBSCRIPTION)
    known = {"topic": TOPIC, "id": api.publish(), "subscription": SUBSCRIPTION}
    for change, status, cause in [
        ({"topic": "other"}, 404, "there is no topic"),
        ({"id": "1:403"}, 404, "has no message 1:403"),
        ({"id": api.publish(topic="elsewhere")}, 404, "is not of"),
        ({"id": "ID:host-1234"}, 400, "browse with a selector"),
        ({"subscription": "other"}, 404, "no subscription 'other'"),
        ({"consumer": "ann"}, 404, "no consumer 'ann'"),
    ]:
        reply = api.call("GET", "explain", **known | change)
        assert (reply.status, cause in reply.body["reason"]) == (status, True), reply


def test_a_huge_selector_is_shown_in_part_and_with_what_decides(api):
    selector = " AND ".join([f"n <> {n}" for n in range(5000)])
    told = api.post(
        "selector/evaluate", selector=selector, topic=TOPIC, id=api.publish(properties={"n": 4999})
    )
    assert told["summary"] == "`n <> 4999` is false: n is 4999."
    assert told["clause"]["operandsOmitted"] + len(told["clause"]["operands"]) == 5000
    assert told["clause"]["operandsOmitted"] > 4000
