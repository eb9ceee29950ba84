"""Compaction, and what a consumer that reads compacted gets."""

import random

import pulsar
import pytest

from support.broker import DEFAULT_NAMESPACE, topic_path
from support.qpid import text
from support.stock import FAILOVER, TOPIC, expect, message, numbered, numbers, read_to_end, take, texts
from support.waiting import wait_for_value, wait_until

COMPACTION = f"{topic_path(TOPIC)}/compaction"


def keyed(key, body, **properties):
    return message(body, properties, partition_key=key)


def compacted(app, selector=None):
    reader = app.reader(selector=selector, is_read_compacted=True)
    messages = read_to_end(reader)
    reader.close()
    return messages


def test_only_the_latest_of_each_key_is_read_and_only_by_those_who_ask(app, batch, reopen):
    app.subscribe(is_read_compacted=True).close()
    assert app.broker.admin("GET", COMPACTION)["status"] == "NOT_RUN"
    app.publish(numbered(range(10), keys=3), batch=batch)
    assert app.broker.compact(TOPIC) == "SUCCESS"
    app.publish(numbered([10, 13], keys=3))
    reopen(app)

    assert app.broker.admin("GET", COMPACTION)["status"] == "SUCCESS"
    assert numbers(compacted(app)) == [7, 8, 9, 10, 13]
    assert numbers(read_to_end(app.reader())) == [*range(11), 13]
    expect(app.subscribe(is_read_compacted=True), [7, 8, 9, 10, 13])
    app.expect_settled()


@pytest.mark.parametrize("compression", [pulsar.CompressionType.NONE, pulsar.CompressionType.ZSTD])
def test_an_empty_message_deletes_its_key_and_one_without_a_key_stays(app, batch, compression):
    messages = [keyed("a", "a"), message("loose"), keyed("b", "b"), message(""), keyed("a", "")]
    app.publish(messages, batch=batch, compression_type=compression)
    app.broker.compact(TOPIC)
    assert texts(compacted(app)) == ["loose", "b", ""]


def test_a_selector_sees_the_latest_of_a_key_and_never_an_older_match(app, batch):
    app.subscribe(selector="state = 'open'").close()
    states = [("a", "open"), ("b", "shut"), ("c", "open"), ("a", "shut"), ("b", "open")]
    app.publish([keyed(key, key, state=state) for key, state in states], batch=batch)
    app.broker.compact(TOPIC)
    assert texts(compacted(app, "state = 'open'")) == ["c", "b"]
    expect(app.subscribe(selector="state = 'open'", is_read_compacted=True), "cb")
    app.expect_settled()


def test_a_reader_that_began_before_it_still_gets_the_deletion(app):
    app.publish([keyed("a", "a"), keyed("b", "b"), keyed("c", "c"), keyed("a", "")])
    reader = app.reader(is_read_compacted=True, receiver_queue_size=1)
    expect(reader, "a")
    app.broker.compact(TOPIC)
    assert texts(read_to_end(reader)) == ["b", "c", ""]


def test_a_seek_goes_back_to_compacted_messages(app):
    app.publish(numbered(range(6), keys=2))
    app.broker.compact(TOPIC)
    consumer = app.subscribe(is_read_compacted=True)
    expect(consumer, [4, 5])
    app.expect_settled()
    consumer.seek(pulsar.MessageId.earliest)
    expect(consumer, [4, 5])


def test_a_standby_takes_nothing_from_the_active_consumer(app):
    app.publish(numbered(range(6), keys=2))
    app.broker.compact(TOPIC)
    active = app.subscribe(FAILOVER, consumer_name="a", receiver_queue_size=1)
    standby = app.subscribe(FAILOVER, consumer_name="b", is_read_compacted=True)
    expect(active, range(3), ack=False)
    active.close()
    expect(standby, [4, 5])


def test_the_chunks_of_a_message_stay_or_go_together(start_app):
    app = start_app({"limits.message_size": "1KiB"})
    app.publish([keyed(key, body * 3000) for key, body in ["a1", "b2", "a3"]], chunking_enabled=True)
    app.broker.compact(TOPIC)
    consumer = app.subscribe(is_read_compacted=True)
    expect(consumer, ["2" * 3000, "3" * 3000])
    app.expect_settled()


def test_an_encrypted_batch_is_kept_whole(start_app, keys):
    app = start_app({"retention.time": "0s"})
    app.broker.admin("PUT", f"{DEFAULT_NAMESPACE}/compactionThreshold", 1 << 30)
    app.publish(numbered(range(4), keys=1), batch=4, encryption_key="key", crypto_key_reader=keys)
    app.publish(numbered([4, 5], keys=1))
    wait_for_value(lambda: app.broker.stored(TOPIC), 5)
    expect(app.subscribe(is_read_compacted=True, crypto_key_reader=keys), [0, 1, 2, 3, 5])


def test_the_group_of_an_amqp_message_is_its_key(app, dial):
    dial(app.broker).send(TOPIC, [text(body, group_id=group) for group, body in ["a1", "b2", "a3"]], "topic")
    app.publish([keyed("b", 4)])
    app.broker.compact(TOPIC)
    assert numbers(compacted(app)) == [3, 4]


def test_retention_keeps_the_latest_and_compacts_again_before_it_drops_anything(app, reopen):
    app.publish(numbered(range(6), keys=3))
    app.broker.compact(TOPIC)
    policy = {"retentionTimeInMinutes": 0, "retentionSizeInMB": 0}
    app.broker.admin("POST", f"{DEFAULT_NAMESPACE}/retention", policy)
    wait_for_value(lambda: app.broker.stored(TOPIC), 3)
    reopen(app)

    app.publish([*numbered([6], keys=3), keyed("key-1", "")])
    wait_for_value(lambda: app.broker.stored(TOPIC), 2)
    assert numbers(compacted(app)) == [5, 6]


def test_a_threshold_compacts_each_partition_unasked(app):
    app.broker.create_partitioned_topic(TOPIC, 2)
    app.broker.admin("PUT", f"{DEFAULT_NAMESPACE}/compactionThreshold", 1)
    for partition in range(2):
        app.publish(numbered(range(partition, 8, 2), keys=2), f"{TOPIC}-partition-{partition}", batch=4)
    wait_until(lambda: app.broker.admin("GET", COMPACTION)["status"] == "SUCCESS", "both compactions")
    expect(app.subscribe(is_read_compacted=True), [6, 7], ordered=False)


def test_it_fails_by_name_when_its_keys_do_not_fit(start_app):
    app = start_app({"limits.state": "1MiB"})
    app.publish([keyed(f"{n:01000}", n) for n in range(1500)], batch=100)
    assert app.broker.compact(TOPIC) == "ERROR"
    assert "limits.state" in app.broker.admin("GET", COMPACTION)["lastError"]
    assert len(take(app.reader(is_read_compacted=True), 1500)) == 1500


@pytest.mark.parametrize("seed", range(2))
def test_random_histories_compact_as_a_dictionary_does(app, seed):
    chance, latest, count = random.Random(seed), {}, 0
    for _ in range(4):
        messages = []
        for n in range(count, count := count + chance.choice([3, 50, 6000])):
            key = f"key-{chance.randrange(200)}"
            latest[key] = None if chance.random() < 0.2 else n
            messages.append(keyed(key, "" if latest[key] is None else n, n=n))
        app.publish(messages, batch=chance.choice([7, 500]), compression_type=pulsar.CompressionType.LZ4)
        if chance.random() < 0.5:
            app.restart()
        assert app.broker.compact(TOPIC) == "SUCCESS"
        kept = sorted(n for n in latest.values() if n is not None)
        assert numbers(compacted(app)) == kept
        assert numbers(compacted(app, "n % 3 = 0")) == [n for n in kept if n % 3 == 0]
