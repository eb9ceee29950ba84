"""Tenants, namespaces, and that their policies hold."""

import threading

import pulsar
import pytest

from support.broker import DEFAULT_NAMESPACE, subscription_path, topic_path
from support.qpid import Refused, text
from support.stock import SUBSCRIPTION, TOPIC, expect, message, numbered, numbers, read_to_end
from support.waiting import DEADLINE, wait_for_value, wait_until

TENANTS = "/admin/v2/tenants"
ACME = f"{TENANTS}/acme"
SPACES = "/admin/v2/namespaces/acme"
SHOP = f"{SPACES}/shop"
ORDERS = "persistent://acme/shop/orders"
QUOTA = f"{DEFAULT_NAMESPACE}/backlogQuota"
POLICIES = {
    "deduplicationEnabled": True,
    "message_ttl_in_seconds": 3600,
    "retention_policies": {"retentionTimeInMinutes": -1, "retentionSizeInMB": 5},
    "compaction_threshold": 1 << 30,
    "schema_compatibility_strategy": "FULL_TRANSITIVE",
    "backlog_quota_map": {
        "destination_storage": {"limitSize": 4096, "limitTime": -1, "policy": "producer_exception"},
        "message_age": {"limitSize": -1, "limitTime": 600, "policy": "producer_request_hold"},
    },
}


def test_what_was_made_lasts_and_what_was_deleted_stays_so(app, reopen):
    broker = app.broker
    described = {"adminRoles": ["größe"], "allowedClusters": ["standalone"]}
    broker.admin("PUT", ACME, {"adminRoles": ["earlier"]})
    broker.admin("POST", ACME, described)
    broker.admin("PUT", SHOP, POLICIES)
    for path in (f"{TENANTS}/gone", f"{SPACES}/gone"):
        broker.admin("PUT", path)
        broker.admin("DELETE", path)
    reopen(app)

    assert set(broker.admin("GET", TENANTS)) - {"tests"} == {"public", "acme"}
    assert broker.admin("GET", ACME) == described
    assert broker.admin("GET", SPACES) == ["acme/shop"]
    assert broker.admin("GET", SHOP) == POLICIES | {"replication_clusters": ["standalone"]}
    assert [broker.refusal("PUT", path) for path in (ACME, SHOP)] == [409, 409]


def test_what_nobody_made_exists_while_a_topic_is_in_it(app):
    broker = app.broker
    before = broker.state_bytes()
    app.publish(numbered([0]), ORDERS)
    assert broker.admin("GET", TENANTS) == ["public", "acme"]
    assert broker.admin("GET", SPACES) == ["acme/shop"]

    broker.admin("DELETE", topic_path(ORDERS))
    assert [broker.refusal("GET", path) for path in (ACME, SPACES, SHOP, f"{SHOP}/retention")] == [404] * 4
    assert broker.refusal("GET", f"{SHOP}/topics") == 404
    wait_for_value(broker.state_bytes, before)


@pytest.mark.parametrize("request_", [("PUT", SHOP, None), ("POST", f"{SHOP}/messageTTL", 60)])
def test_making_it_or_giving_it_a_policy_makes_it_last(app, request_):
    app.publish(numbered([0]), ORDERS)
    app.broker.admin(*request_)
    app.broker.admin("DELETE", topic_path(ORDERS))
    assert app.broker.admin("GET", SPACES) == ["acme/shop"]


def test_its_topics_are_listed_by_kind(broker):
    live = ORDERS.replace("persistent", "non-persistent")
    for topic in (ORDERS, live):
        broker.admin("PUT", topic_path(topic))
    expected = {"": [ORDERS], "?mode=NON_PERSISTENT": [live], "?mode=ALL": [ORDERS, live]}
    assert {query: broker.admin("GET", f"{SHOP}/topics{query}") for query in expected} == expected


def test_the_default_tenant_and_namespace_always_exist(broker):
    assert broker.admin("GET", "/admin/v2/namespaces/public") == ["public/default"]
    for path in (f"{TENANTS}/public", DEFAULT_NAMESPACE):
        assert broker.http("GET", path).status == 200
        assert (broker.refusal("PUT", path), broker.refusal("DELETE", f"{path}?force=true")) == (409, 405)


@pytest.mark.parametrize("path", [ACME, SHOP])
def test_only_force_deletes_what_is_not_empty(app, path):
    broker = app.broker
    broker.admin("PUT", SHOP, {"deduplicationEnabled": True})
    broker.create_partitioned_topic(ORDERS, 2)
    app.publish(numbered([0]), "persistent://acme/shop/plain")
    app.publish(numbered([0]), "persistent://acme-2/shop/kept")
    assert broker.refusal("DELETE", path) == 409

    broker.admin("DELETE", f"{path}?force=true")
    broker.restart(kill=True)
    assert broker.admin("GET", TENANTS) == ["public", "acme-2"]
    assert broker.admin("GET", "/admin/v2/persistent/acme/shop/partitioned") == []
    broker.admin("PUT", topic_path(ORDERS))
    assert broker.http("GET", f"{SHOP}/deduplication").status == 204


def test_without_auto_create_a_topic_needs_its_namespace(start_app, dial):
    app = start_app({"namespaces.auto_create": "false"})
    broker = app.broker
    for attach in (app.producer, lambda topic: app.subscribe(topic=topic)):
        with pytest.raises(pulsar.TopicNotFound):
            attach(ORDERS)
    peer = dial(broker)
    with pytest.raises(Refused, match=r"namespaces\.auto_create"):
        peer.sender(ORDERS)
    assert peer.temporary().address
    requests = [
        ("PUT", topic_path(ORDERS), None),
        ("PUT", f"{topic_path(ORDERS)}/partitions", 2),
        ("PUT", SHOP, None),
        ("POST", f"{SHOP}/messageTTL", 1),
        ("POST", "/admin/v2/schemas/acme/shop/orders/schema", {"type": "STRING"}),
    ]
    assert [broker.refusal(*each) for each in requests] == [404] * len(requests)

    broker.admin("PUT", ACME)
    broker.admin("PUT", SHOP)
    for topic in (ORDERS, TOPIC):
        app.publish(numbered([0]), topic)
        expect(app.subscribe(topic=topic), [0])


def test_bad_policies_are_refused_and_change_nothing(broker):
    minutes, megabytes = POLICIES["retention_policies"]
    expected = {
        ("POST", "messageTTL"): [None, "soon", -2, 1.5, 1 << 62, {}],
        ("POST", "retention"): [5, {minutes: 5}, {minutes: 0, megabytes: 5}, {minutes: -2, megabytes: 1}],
        ("POST", "backlogQuota"): [{"limitSize": 1}, {"limitSize": 0, "policy": "producer_exception"}, []],
        ("POST", "backlogQuota?backlogQuotaType=other"): [{"limitSize": 1, "policy": "producer_exception"}],
        ("PUT", "compactionThreshold"): [True, -2],
        ("PUT", "schemaCompatibilityStrategy"): ["SIDEWAYS", 1, None],
        ("PUT", ""): [[], {"message_ttl_in_seconds": "soon"}],
    }
    for (method, name), bodies in expected.items():
        assert {broker.refusal(method, f"{SHOP}/{name}", body) for body in bodies} == {400}, name
    assert {
        broker.refusal("PUT", ACME, body) for body in [[], {"adminRoles": "me"}, {"adminRoles": [1]}]
    } == {400}
    assert broker.refusal("PUT", f"{TENANTS}/a%2Fb") == 400
    reply = broker.http("POST", f"{SHOP}/backlogQuota", {"limit": 1, "policy": "consumer_backlog_eviction"})
    assert (reply.status, reply.body["reason"].split()[0]) == (501, "consumer_backlog_eviction")
    assert broker.admin("GET", TENANTS) == ["public"]


def test_time_to_live_reaches_old_and_new_topics_of_its_namespace_only(app, reopen):
    def fill(topic):
        app.broker.create_subscription(topic, SUBSCRIPTION)
        app.publish(numbered(range(3)), topic)

    fill(ORDERS)
    fill("old")
    app.broker.admin("POST", f"{DEFAULT_NAMESPACE}/messageTTL", 1)
    reopen(app)
    fill("new")
    for topic in ("old", "new"):
        app.wait_for(topic=topic, msgBacklog=0)
    assert app.stats(topic=ORDERS)["msgBacklog"] == 3


def test_policy_overrides_the_settings_until_it_is_deleted(start_app):
    app = start_app({"topic.ttl": "1ms", "retention.time": "0s"})
    broker = app.broker
    broker.admin("POST", f"{DEFAULT_NAMESPACE}/messageTTL", 0)
    broker.admin("POST", f"{DEFAULT_NAMESPACE}/retention", POLICIES["retention_policies"])
    for topic in (TOPIC, ORDERS):
        broker.create_subscription(topic, SUBSCRIPTION)
        app.publish(numbered(range(3)), topic)
    wait_for_value(lambda: broker.stored(ORDERS), 0)
    assert app.stats()["msgBacklog"] == 3

    broker.admin("DELETE", f"{DEFAULT_NAMESPACE}/messageTTL")
    app.wait_for(msgBacklog=0)
    assert numbers(read_to_end(app.reader())) == [0, 1, 2]
    broker.admin("DELETE", f"{DEFAULT_NAMESPACE}/retention")
    wait_for_value(lambda: broker.stored(TOPIC), 0)


def test_retention_size_is_of_each_topic(start_app):
    app = start_app({"retention.size": "1MiB"})
    policy = {"retentionTimeInMinutes": -1, "retentionSizeInMB": 1}
    app.broker.admin("POST", f"{DEFAULT_NAMESPACE}/retention", policy)
    for topic, count in [("a", 7), ("b", 7), ("large", 30)]:
        app.publish([message(bytes(100_000))] * count, topic)
    wait_until(lambda: app.broker.stored("large") <= 10, "retention")
    assert [app.broker.stored(topic) for topic in "ab"] == [7, 7]


def refused(app):
    try:
        app.producer().close()
    except (pulsar.ProducerBlockedQuotaExceededException, pulsar.ProducerBlockedQuotaExceededError):
        return True
    return False


def test_quota_fails_producers_until_the_backlog_shrinks(app, reopen, dial):
    app.broker.admin("POST", QUOTA, {"limit": "1000", "policy": "producer_exception"})
    app.broker.create_subscription(TOPIC, SUBSCRIPTION)
    app.publish([message(b"0" * 1000)])
    reopen(app)
    with pytest.raises(pulsar.ProducerBlockedQuotaExceededException):
        app.producer()
    with pytest.raises(Refused, match="backlogQuota"):
        dial(app.broker).send(TOPIC, [text("refused")])

    expect(app.subscribe(), ["0" * 1000])
    app.expect_settled()
    assert not refused(app)


def test_quota_holds_a_send_until_there_is_room(app):
    app.broker.admin("POST", QUOTA, {"limitSize": 1000, "policy": "producer_request_hold"})
    consumer, producer = app.subscribe(), app.producer()
    producer.send(b"0" * 1000)
    results, answered = [], threading.Event()
    producer.send_async(b"held", lambda result, _: (results.append(result), answered.set()))
    app.broker.wait_for_log("refused a producer.*backlogQuota")
    assert results == []

    app.broker.admin("POST", f"{subscription_path(TOPIC, SUBSCRIPTION)}/skip_all")
    assert answered.wait(DEADLINE)
    assert results == [pulsar.Result.Ok]
    while consumer.receive(int(DEADLINE * 1000)).data() != b"held":
        pass


def test_quota_of_age_refuses_producers_while_the_backlog_is_old(app):
    path = f"{QUOTA}?backlogQuotaType=message_age"
    app.broker.admin("POST", path, {"limitTime": 1, "policy": "producer_exception"})
    consumer = app.subscribe()
    app.publish(numbered([0]))
    wait_until(lambda: refused(app), "the quota")
    app.broker.admin("DELETE", path)
    assert not refused(app)

    app.broker.admin("POST", path, {"limitTime": 1, "policy": "producer_exception"})
    wait_until(lambda: refused(app), "the quota")
    expect(consumer, [0])
    wait_until(lambda: not refused(app), "the quota to let go")
