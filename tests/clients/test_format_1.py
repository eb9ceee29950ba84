"""Folders that an earlier build wrote in format 1, by the scripts beside them, are read whole."""

import runpy
import shutil
import struct
import time

import pytest
from proton.reactor import DurableSubscription
from pulsar.schema import Integer, JsonSchema, Record

from support.broker import topic_path
from support.damage import files
from support.frames import crc32c
from support.manual import ROOT
from support.qpid import QUEUE
from support.stock import SHARED, expect, message, numbers, read_to_end, take, texts

FOLDER = ROOT / "tests/data/format-1/data"
ADMINISTERED = FOLDER.with_name("administered")
SEGMENT_HEADER, GROUP_HEADER, RECORD_HEADER = map(struct.Struct, [">8sIIQII", ">QQQI", ">IIB"])


class Later(Record):
    n = Integer()


def records_of(path):
    """Reads a segment as docs/format.md gives it, and yields each record's kind and payload."""
    data = path.read_bytes()
    magic, version, _, first, _, checksum = SEGMENT_HEADER.unpack_from(data)
    assert (magic, version, first, checksum) == (b"WINNOWLG", 1, int(path.stem, 16), crc32c(data[:28]))
    at = SEGMENT_HEADER.size
    while at < len(data):
        sequence, length, _, _ = GROUP_HEADER.unpack_from(data, at)
        assert sequence == first + at
        at += GROUP_HEADER.size
        end = at + length
        while at < end:
            _, size, kind = RECORD_HEADER.unpack_from(data, at)
            yield kind, data[at + RECORD_HEADER.size : at + size]
            at += size


def test_the_folders_have_every_kind_of_record_where_a_start_reads_it():
    *older, last = (list(records_of(path)) for path in sorted(FOLDER.rglob("*.log")))
    assert {payload[0] for kind, payload in last if kind == 1} == {*range(1, 21), *range(64, 73)}
    added = records_of(max(ADMINISTERED.rglob("*.log")))
    assert {payload[0] for kind, payload in added if kind == 1} >= {*range(21, 27)}
    assert {kind for segment in [*older, last] for kind, _ in segment} == {1, 2, 3, 4}


def read_pulsar(app, name):
    broker = app.broker
    assert broker.admin("GET", topic_path(name("parted")) + "/partitions")["partitions"] == 2
    assert sorted(numbers(take(app.subscribe(topic=name("parted")), 2))) == [0, 1]
    assert broker.http("GET", topic_path(name("deleted-partition-0")) + "/stats").status == 404
    app.producer(name("typed"), schema=JsonSchema(Later)).send(Later(n=1))
    typed, later = read_to_end(app.reader(topic=name("typed")))
    assert typed.data() == b"typed"
    assert later.schema_version() > typed.schema_version(), "the stored schema keeps the first version"
    again = [message("again", sequence_id=41), message("next", sequence_id=42)]
    app.publish(again, name("once"), producer_name="only")
    assert texts(read_to_end(app.reader(topic=name("once")))) == ["once", "next"]
    assert read_to_end(app.reader(topic=name("dropped"))) == []
    assert texts(read_to_end(app.reader(topic=name("stale")))) == ["stale"]
    app.expect_settled("workers", name("stale"))

    topic = name("events")
    assert set(broker.stats(topic)["subscriptions"]) == {"odd", "holes", "sifted", "passed"}
    stored = read_to_end(app.reader(topic=topic))
    assert [each.properties() for each in stored] == [{"n": str(n)} for n in range(8)]
    assert [each.partition_key() for each in stored[4:]] == ["key-0", "key-1"] * 2
    for subscription, backlog in [("odd", [1, 3, 5, 7]), ("holes", [0, 1, 2, 3, 5, 7]), ("sifted", [6, 7])]:
        expect(app.subscribe(SHARED, topic=topic, name=subscription), backlog)
        app.expect_settled(subscription, topic)
    expect(app.subscribe(topic=topic, name="passed"), [0, 1, 2, 3, 4, 5, 7])
    app.expect_settled("passed", topic)


def read_jms(app, peer, name, space):
    jobs = name("jobs")
    peer.receiver(jobs).expect(["urgent", "high", "plain", "lasting"])
    app.wait_for(QUEUE, jobs, msgBacklog=1, msgDelayed=1)
    peer.receiver(jobs, "n > 0", "topic", DurableSubscription(), name=space).expect([1])
    stored = ["urgent", "plain", "high", "lasting", "expired", "delayed", "0", "1"]
    assert texts(read_to_end(app.reader(topic=jobs))) == stored
    peer.receiver(name("in")).expect([2])
    peer.receiver(name("out")).expect([10, 11])
    (failed,) = peer.receiver(name("failed")).expect(["failed"])
    assert failed.message.delivery_count == 1

    # It rests for as long as a message can, which the folder will outlive.
    (resting,) = read_to_end(app.reader(topic=name("resting")))
    has_rested = time.time() > resting.publish_timestamp() / 1000 + 365 * 86400
    peer.receiver(name("resting")).expect(["resting"] if has_rested else [], accept=False)
    app.wait_for(QUEUE, name("resting"), msgBacklog=1)


@pytest.mark.parametrize("way", ["as it is", "without its indexes", "after a repair"])
def test_stock_clients_read_all_of_it(new_broker, connect, dial, way):
    broker = new_broker({"retention.time": "unlimited"})
    shutil.copytree(FOLDER, broker.data_dir)
    checked = broker.command("check")
    assert checked.returncode == 0
    assert "note:" not in checked.stdout
    if way == "without its indexes":
        assert [path.unlink() for path in files(broker, "*.index")]
    if way == "after a repair":
        assert broker.command("repair", "--new-ids").returncode == 0

    app, peer = connect(broker.start()), dial(broker, client_id="desk")
    assert texts(read_to_end(app.reader(topic="ballast"))) == ["ballast " * 8192]
    for space in ("old", "new"):

        def name(topic, space=space):
            return f"persistent://format/{space}/{topic}"

        read_pulsar(app, name)
        read_jms(app, peer, name, space)


@pytest.mark.parametrize("is_repaired", [False, True])
def test_what_an_administrator_did_is_read(new_broker, connect, is_repaired):
    policies = runpy.run_path(str(FOLDER.with_name("make_administered.py")))["POLICIES"]
    broker = new_broker()
    shutil.copytree(ADMINISTERED, broker.data_dir)
    assert broker.command(*(["repair", "--new-ids"] if is_repaired else ["check"])).returncode == 0
    app = connect(broker.start())
    assert broker.admin("GET", "/admin/v2/tenants") == ["public", "old", "new"]
    for tenant in ("old", "new"):
        topic = f"persistent://{tenant}/shop/prices"
        assert broker.admin("GET", f"/admin/v2/tenants/{tenant}")["adminRoles"] == ["ops"]
        assert broker.admin("GET", f"/admin/v2/namespaces/{tenant}") == [f"{tenant}/shop"]
        assert broker.admin("GET", f"/admin/v2/namespaces/{tenant}/shop").items() >= policies.items()
        assert broker.admin("GET", f"{topic_path(topic)}/internalStats")["state"] == "Terminated"
        (schema,) = broker.admin("GET", f"/admin/v2/schemas/{tenant}/shop/prices/schemas")[
            "getSchemaResponses"
        ]
        assert (schema["version"], schema["type"]) == (1, "INT32")
        assert numbers(read_to_end(app.reader(topic=topic, is_read_compacted=True))) == [4, 5]
