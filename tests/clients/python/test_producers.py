"""Producer names, access modes, deduplication and schemas."""

from concurrent.futures import ThreadPoolExecutor

import pulsar
import pytest
from pulsar import ProducerAccessMode as Mode
from pulsar.schema import AvroSchema, Integer, JsonSchema, Record, String, StringSchema

from support.stock import TOPIC, expect, message, numbered, send_all, take
from support.waiting import DEADLINE

DEDUPLICATION = "/admin/v2/namespaces/public/default/deduplication"


class Album(Record):
    title = String()


class DatedAlbum(Record):
    title = String()
    year = Integer()


def sequenced(*sequence_ids):
    return [message(n, sequence_id=n) for n in sequence_ids]


def test_producers_without_a_name_never_share_one(app, kill):
    names = [app.producer().producer_name() for _ in range(3)]
    app.restart(kill=kill)
    names += [app.producer().producer_name() for _ in range(3)]
    assert len(set(names)) == 6


def test_name_of_an_attached_producer_is_refused_to_another(app):
    first = app.producer(producer_name="till")
    with pytest.raises(pulsar.ProducerBusy):
        app.producer(producer_name="till")

    first.close()
    assert app.producer(producer_name="till").producer_name() == "till"


@pytest.mark.parametrize(
    ("held", "wanted"),
    [(Mode.Exclusive, Mode.Exclusive), (Mode.Exclusive, Mode.Shared), (Mode.Shared, Mode.Exclusive)],
    ids=lambda mode: mode.name,
)
def test_exclusive_producer_is_alone_on_its_topic(app, held, wanted):
    first = app.producer(access_mode=held)
    with pytest.raises((pulsar.ProducerFenced, pulsar.ProducerBusy)):
        app.producer(access_mode=wanted)

    first.send(b"first")
    first.close()
    app.producer(access_mode=wanted).send(b"second")
    expect(app.subscribe(), ["first", "second"])


def test_waiting_producer_starts_when_the_exclusive_one_leaves(app, connect):
    first = app.producer(access_mode=Mode.Exclusive)
    other = connect(app.broker)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(other.publish, [message("waited")], access_mode=Mode.WaitForExclusive)
        for n in range(50):
            first.send(str(n).encode())
        first.close()
        waiting.result(DEADLINE)

    expect(app.subscribe(), [*range(50), "waited"])


def test_fencing_producer_shuts_out_the_one_before(app, connect):
    old = app.producer(access_mode=Mode.Exclusive)
    new = connect(app.broker).producer(access_mode=Mode.ExclusiveWithFencing)

    with pytest.raises(pulsar.ProducerFenced):
        old.send(b"old")
    new.send(b"new")
    expect(app.subscribe(), ["new"])
    app.expect_settled()


def test_repeated_sequence_id_is_kept_while_deduplication_is_off(app):
    app.publish(sequenced(1, 2, 2, 1))
    expect(app.subscribe(), [1, 2, 2, 1])


def test_deduplication_drops_what_a_producer_has_sent_before(app, kill):
    app.broker.admin("POST", DEDUPLICATION, True)
    producer = app.producer(producer_name="till")
    assert producer.last_sequence_id() == -1
    send_all(producer, sequenced(1, 2, 2, 1, 5))
    app.restart(kill=kill)

    producer = app.producer(producer_name="till")
    assert producer.last_sequence_id() == 5
    send_all(producer, sequenced(4, 5, 6))
    app.publish(sequenced(1), producer_name="another")
    expect(app.subscribe(), [1, 2, 5, 6, 1])
    app.expect_settled()


def test_producer_that_starts_while_deduplication_is_off_loses_nothing_once_it_is_on_again(app):
    app.broker.admin("POST", DEDUPLICATION, True)
    app.publish(numbered(range(3)), producer_name="till")
    app.broker.admin("POST", DEDUPLICATION, False)
    producer = app.producer(producer_name="till")
    assert producer.last_sequence_id() == 2

    app.broker.admin("POST", DEDUPLICATION, True)
    send_all(producer, numbered(range(3, 6)))
    expect(app.subscribe(), range(6))


def test_deduplication_knows_the_last_sequence_id_of_a_batch(start_app):
    app = start_app({"topic.deduplication": "true"})
    app.publish(numbered(range(8)), batch=4, producer_name="till")
    app.publish(numbered(range(8, 12)), batch=4, producer_name="till")
    app.publish(sequenced(8, 9, 10, 11, 12, 13, 14, 15), batch=4, producer_name="till")

    expect(app.subscribe(), range(16))
    app.expect_settled()


def test_deduplication_keeps_every_chunk_of_a_message(start_app):
    app = start_app({"topic.deduplication": "true", "limits.message_size": "64KiB"})
    bodies = ["a" * 200_000, "b" * 200_000]
    app.publish(map(message, bodies), chunking_enabled=True)
    expect(app.subscribe(), bodies)


def test_topic_section_turns_deduplication_on_for_the_topics_that_it_fits(start_app):
    app = start_app(config="[topic:pay*]\ndeduplication = true\n")
    for topic in ("payments", TOPIC):
        app.publish(sequenced(1, 1, 2), topic=topic)

    expect(app.subscribe(topic="payments"), [1, 2])
    expect(app.subscribe(), [1, 1, 2])


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (StringSchema(), "Rumours"),
        (JsonSchema(Album), Album(title="Rumours")),
        (AvroSchema(Album), Album(title="Low")),
    ],
    ids=["string", "json", "avro"],
)
def test_value_with_a_schema_arrives_decoded(app, schema, value):
    consumer = app.subscribe(schema=schema)
    app.producer(schema=schema).send(value)
    assert [each.value() for each in take(consumer, 1)] == [value]


def test_each_schema_gets_one_version_that_survives_a_restart(app, kill):
    def send(record):
        app.producer(schema=AvroSchema(type(record))).send(record)

    send(Album(title="Low"))
    send(DatedAlbum(title="Heroes", year=1977))
    app.restart(kill=kill)
    send(Album(title="Lodger"))

    versions = [each._message.int_schema_version() for each in take(app.subscribe(), 3)]
    assert versions == [0, 1, 0]


def test_consumer_decodes_with_the_schema_of_the_writer_even_out_of_a_split_batch(app):
    def album_schema(**fields):
        listed = [{"name": name, "type": kind} for name, kind in fields.items()]
        return AvroSchema(None, schema_definition={"type": "record", "name": "Album", "fields": listed})

    producer = app.producer(batch=2, schema=album_schema(year="int", title="string"))
    for title, year in [("Low", 1977), ("Tonight", 1984)]:
        producer.send_async({"year": year, "title": title}, None, {"year": str(year)})
    producer.flush()
    app.restart()

    consumer = app.subscribe(selector="year < 1980", schema=album_schema(title="string"))
    assert [each.value() for each in take(consumer, 1)] == [{"title": "Low"}]


def test_with_deduplication_a_producer_that_resends_after_a_kill_stores_each_message_once(start_app, batch):
    app = start_app({"topic.deduplication": "true"})
    producer = app.producer(batch=batch)

    def messages_with_a_kill_in_the_middle():
        yield from numbered(range(1000))
        app.broker.restart(kill=True)
        yield from numbered(range(1000, 2000))

    send_all(producer, messages_with_a_kill_in_the_middle())
    expect(app.subscribe(), range(2000))
    app.expect_settled()
