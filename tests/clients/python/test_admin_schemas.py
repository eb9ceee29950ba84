"""Schemas through the admin API, and a namespace's rule for how they may change."""

import json

import pulsar
import pytest
from pulsar.schema import AvroSchema, Integer, JsonSchema, Record, String, StringSchema

from support.broker import DEFAULT_NAMESPACE
from support.stock import TOPIC, take

SCHEMAS = f"/admin/v2/schemas/public/default/{TOPIC}"
STRATEGY = f"{DEFAULT_NAMESPACE}/schemaCompatibilityStrategy"


class Dated(Record):
    year = Integer()


class Misdated(Record):
    year = String()


def record(name="Album", **fields):
    """A field is a type, or a type and its other attributes."""
    pairs = {key: each if isinstance(each, tuple) else (each, {}) for key, each in fields.items()}
    listed = [{"name": key, "type": kind} | more for key, (kind, more) in pairs.items()]
    return {"type": "record", "name": name, "fields": listed}


def avro(definition):
    return {"type": "AVRO", "schema": json.dumps(definition)}


def enum(symbols, **more):
    return {"type": "enum", "name": "Side", "symbols": list(symbols)} | more


def chain(value, space="a.b"):
    return record("Node", value=value, next=["null", f"{space}.Node"], last=["null", "Node"]) | {
        "namespace": space
    }


def test_versions_are_listed_and_found_and_not_used_again_after_a_deletion(app, reopen):
    broker = app.broker
    app.producer(schema=AvroSchema(Dated)).close()
    posted = avro(record(year="long")) | {"properties": {"b": "2", "a": "1"}}
    assert [broker.admin("POST", f"{SCHEMAS}/schema", posted) for _ in "12"] == [
        {"version": {"version": 1}}
    ] * 2
    first, second = broker.admin("GET", f"{SCHEMAS}/schemas")["getSchemaResponses"]
    assert (first["type"], json.loads(first["data"])) == ("AVRO", Dated.schema())
    assert (second["data"], second["properties"]) == (posted["schema"], posted["properties"])
    assert [broker.admin("GET", f"{SCHEMAS}/schema{end}") for end in ("/0", "")] == [first, second]
    assert broker.admin("POST", f"{SCHEMAS}/version", posted | {"properties": {}}) == {"version": 1}

    assert broker.admin("DELETE", f"{SCHEMAS}/schema") == {"version": 1}
    reopen(app)
    assert [broker.refusal(method, f"{SCHEMAS}/schema") for method in ("GET", "DELETE")] == [404, 404]
    assert broker.admin("POST", f"{SCHEMAS}/schema", posted) == {"version": {"version": 2}}
    assert broker.refusal("GET", f"{SCHEMAS}/schema/1") == 404


def test_a_client_gets_the_version_that_was_uploaded(app):
    app.broker.admin("POST", f"{SCHEMAS}/schema", {"type": "STRING"})
    app.producer(schema=StringSchema()).send("Low")
    assert take(app.subscribe(), 1)[0]._message.int_schema_version() == 0


def test_the_schema_of_a_non_persistent_topic_is_found(app):
    app.producer(f"non-persistent://public/default/{TOPIC}", schema=StringSchema())
    assert app.broker.admin("GET", f"{SCHEMAS}/schema")["type"] == "STRING"


def test_bad_schemas_are_refused(broker):
    bodies = [
        None,
        [],
        {"type": "XML"},
        {"type": "AVRO", "schema": {}},
        {"type": "KEY_VALUE", "schema": "{}"},
    ]
    bodies += [{"type": "STRING", "properties": {"a": 1}}]
    assert {broker.refusal("POST", f"{SCHEMAS}/schema", body) for body in bodies} == {400}
    assert broker.admin("GET", f"{SCHEMAS}/schemas") == {"getSchemaResponses": []}


def test_a_strategy_turns_away_clients_that_do_not_fit_and_leaves_nothing(app):
    app.broker.admin("PUT", STRATEGY, "FULL")
    app.producer(schema=JsonSchema(Dated))
    for schema in (JsonSchema(Misdated), AvroSchema(Dated), StringSchema()):
        for attach in (app.producer, app.subscribe):
            with pytest.raises(pulsar.IncompatibleSchema):
                attach(schema=schema)
    app.broker.wait_for_log("the field 'year' may be written as a type that is not read")
    assert app.broker.stats(TOPIC)["subscriptions"] == {}
    app.subscribe(schema=JsonSchema(Dated))
    app.subscribe(name="bytes")


OPTIONAL = (["null", "int"], {"default": None})
CHANGES = {  # The old, the new, whether the new reads the old, and whether the old reads the new.
    "added with a default": (record(), record(a=OPTIONAL), True, True),
    "added without": (record(), record(a="int"), False, True),
    "renamed record": (record(a="int"), record("Other", a="int"), True, True),
    "alias": (record(a="int"), record(b=("int", {"aliases": ["a"]})), True, False),
    "widened": (record(a="int", b="float"), record(a="long", b="double"), True, False),
    "bytes": (record(a="string"), record(a="bytes"), True, True),
    "retyped": (record(a="int"), record(a="string"), False, False),
    "made nullable": (record(a="int"), record(a=["null", "int"]), True, False),
    "logical": (record(a="int"), record(a={"type": "int", "logicalType": "date"}), True, True),
    "symbol": (enum("AB"), enum("ABC"), True, False),
    "symbol with a default": (enum("AB", default="A"), enum("ABC"), True, True),
    "fixed": (*({"type": "fixed", "name": "F", "size": size} for size in (4, 8)), False, False),
    "items": (*({"type": "array", "items": kind} for kind in ("long", "int")), False, True),
    "values": (*({"type": "map", "values": kind} for kind in ("int", "long")), True, False),
    "recursive": (chain("int"), chain("long", "c"), True, False),
    "by name": (record(a=enum("AB"), b="Side"), record(b=enum("A")), False, False),
    "unknown name": (record(a="Missing"), record(a="Missing", b=OPTIONAL), False, False),
    "name that means itself": ({"name": "A", "type": "A"}, {"name": "B", "type": "B"}, False, False),
}


def test_avro_changes_are_judged_in_both_directions(broker):
    def verdicts(old, new):
        broker.http("DELETE", f"{SCHEMAS}/schema")
        broker.admin("POST", f"{SCHEMAS}/schema", avro(old))
        for strategy in ("BACKWARD", "FORWARD"):
            broker.admin("PUT", STRATEGY, strategy)
            yield broker.admin("POST", f"{SCHEMAS}/compatibility", avro(new))["compatibility"]

    judged = {name: tuple(verdicts(*change[:2])) for name, change in CHANGES.items()}
    assert judged == {name: change[2:] for name, change in CHANGES.items()}


@pytest.mark.parametrize(
    ("strategy", "status"),
    [("BACKWARD", 200), ("BACKWARD_TRANSITIVE", 409), ("ALWAYS_INCOMPATIBLE", 409), ("UNDEFINED", 200)],
)
def test_only_a_transitive_strategy_looks_past_the_latest_version(broker, strategy, status):
    for definition in (record(), record(a=("int", {"default": 0}))):
        broker.admin("POST", f"{SCHEMAS}/schema", avro(definition))
    broker.admin("PUT", STRATEGY, strategy)
    assert broker.http("POST", f"{SCHEMAS}/schema", avro(record(a="int"))).status == status


def test_definitions_that_cannot_be_compared_are_refused_with_the_reason(broker):
    def nested(depth):
        return '{"type":"array","items":' * depth + '"int"' + "}" * depth

    broker.admin("PUT", STRATEGY, "FULL")
    broker.admin("POST", f"{SCHEMAS}/schema", {"type": "AVRO", "schema": nested(1000)})
    for definition, reason in [(nested(999), "too deep"), (" " * 300_000, "too large")]:
        reply = broker.http("POST", f"{SCHEMAS}/schema", {"type": "AVRO", "schema": definition})
        assert (reply.status, reason in reply.body["reason"]) == (409, True)
