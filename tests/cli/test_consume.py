"""`winnow consume`, on what stock clients have sent."""

import base64
import random
import re
import signal

import pulsar
import pytest

from support.commands import ALBUMS, HOSTILE, HOSTILE_SHOWN, assert_harmless
from support.qpid import text
from support.stock import COMPRESSIONS, SHARED, expect, message, numbered, read_to_end
from support.waiting import wait_until

EARLIEST = ["--from", "earliest"]
WORKERS = ["events", "-s", "workers", *EARLIEST, "--bodies"]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_it_acknowledges_exactly_what_it_prints_even_of_a_batch(cli, broker, connect, compression):
    app = connect(broker)
    app.publish(numbered(range(10)), batch=10, compression_type=compression)
    assert cli("consume", *WORKERS, "-n", "3", "--type", "exclusive").lines == ["0", "1", "2"]
    assert app.stats()["msgBacklog"] == 7
    rest = expect(app.subscribe(SHARED), range(3, 10))
    assert {each.redelivery_count() for each in rest} == {0}


def test_what_its_selector_misses_stays_for_another(cli, broker, connect):
    connect(broker).publish(numbered(range(2500)), batch=100)
    assert cli("consume", *WORKERS, "--selector", "n % 2 = 1", "-n", "1250").objects == list(
        range(1, 2500, 2)
    )
    assert cli("consume", *WORKERS, "-n", "1250").objects == list(range(0, 2500, 2))
    assert broker.stats("events", "workers")["msgBacklog"] == 0


def test_without_a_subscription_it_takes_nothing_and_leaves_nothing(cli, broker):
    broker.create_subscription("albums", "shop")
    cli.publish("albums", ALBUMS)
    older = cli.stored("albums", 2, "--selector", "releaseYear < 1980")
    assert [each["properties"]["title"] for each in older] == ["Abbey Road", "Rumours"]
    subscriptions = broker.stats("albums")["subscriptions"]
    assert {name: each["msgBacklog"] for name, each in subscriptions.items()} == {"shop": 4}


def test_it_follows_new_messages_until_it_is_interrupted(cli, broker):
    cli("publish", "events", "old")
    process = cli.start("consume", "events", "--bodies")
    wait_until(lambda: broker.stats("events")["subscriptions"], "the reader")
    cli("publish", "events", "new")
    assert process.stdout.readline() == b"new\n"
    process.send_signal(signal.SIGINT)
    assert cli.finish(process) == (0, b"", "")


def test_too_few_messages_and_a_lost_broker_have_their_statuses(cli, broker):
    assert cli("consume", *WORKERS, "--idle", "50ms", status=1).output == ""
    cli("publish", "events", "one")
    assert cli("consume", *WORKERS, "--idle", "500ms", "-n", "2", status=1).lines == ["one"]
    process = cli.start("consume", *WORKERS)
    wait_until(lambda: broker.stats("events", "workers")["consumers"], "the consumer")
    assert "refused to subscribe" in cli("consume", *WORKERS, "--type", "exclusive", status=4).errors
    broker.kill()
    assert cli.finish(process).status == 3


def test_a_message_that_cannot_be_written_is_not_acknowledged(cli, broker):
    cli("publish", "events", "one")
    with open("/dev/full", "wb") as full:
        assert "No space left" in cli("consume", *WORKERS, stdout=full, status=2).errors
    assert cli("consume", *WORKERS, "-n", "1").lines == ["one"]


def test_it_takes_from_a_jms_queue_and_keeps_the_types(cli, broker, dial):
    properties = {"n": 7, "real": 0.1, "yes": True, "zip": "007", "nan": float("inf")}
    dial(broker).send("jobs", [text("héllo", properties, group_id="g")])
    (taken,) = cli("consume", "jobs", "-s", "jms-queue", "-n", "1", "--json").objects
    assert (taken["body"], taken["key"]) == ("héllo", "g")
    assert {name: value for name, value in taken["properties"].items() if not name.startswith("JMS")} == {
        "n": 7,
        "real": 0.1,
        "yes": True,
        "zip": "007",
        "zip_jsmtype": "string",
        "nan": "Infinity",
        "nan_jsmtype": "double",
    }
    assert broker.stats("jobs", "jms-queue")["msgBacklog"] == 0


def test_chunks_are_joined_and_all_acknowledged(start_broker, commands_for, connect):
    broker = start_broker({"limits.message_size": "4KiB"})
    body = random.Random(1).randbytes(20_000)
    connect(broker).publish(
        [message(body)], chunking_enabled=True, compression_type=pulsar.CompressionType.LZ4
    )
    assert commands_for(broker)("consume", *WORKERS, "-n", "1").raw == body + b"\n"
    assert broker.stats("events", "workers")["msgBacklog"] == 0


def test_an_encrypted_message_is_named_and_left(cli, broker, connect, tmp_path):
    cli.shell("openssl genrsa -out private.pem 2048; openssl rsa -in private.pem -pubout -out public.pem")
    keys = pulsar.CryptoKeyReader(str(tmp_path / "public.pem"), str(tmp_path / "private.pem"))
    connect(broker).publish([message("secret")], encryption_key="key", crypto_key_reader=keys)
    cli("publish", "events", "plain")
    outcome = cli("consume", *WORKERS, "-n", "1", status=1)
    assert outcome.lines == ["plain"]
    assert re.fullmatch(r"winnow consume: \d+:3 is encrypted .*\n", outcome.errors)
    assert broker.stats("events", "workers")["msgBacklog"] == 1


def test_envelopes_copy_a_message_whole(cli, broker, connect):
    properties = {"year": "1979", "zip": "007", "zip_jsmtype": "string", "n": "7", "n_jsmtype": "int"}
    app = connect(broker)
    app.publish([message(b"\xff\x00\n", properties, partition_key="k"), message(HOSTILE + "\0")])
    printed = cli("consume", "events", *EARLIEST, "-n", "2", "--json")
    assert base64.b64decode(printed.objects[0]["bodyBase64"]) == b"\xff\x00\n"
    cli("publish", "copy", "--envelopes", given=printed.raw)
    copies = read_to_end(app.reader(topic="copy"))
    assert [(each.data(), each.properties(), each.partition_key()) for each in copies] == [
        (b"\xff\x00\n", properties, "k"),
        (HOSTILE.encode() + b"\0", {}, ""),
    ]


def test_message_text_cannot_drive_a_terminal(cli, broker, connect):
    connect(broker).publish([message(HOSTILE.encode() + b"\x9b", {HOSTILE: HOSTILE}, partition_key=HOSTILE)])
    arguments = ["consume", "events", *EARLIEST, "-n", "1"]
    heading, row = cli.on_terminal(*arguments, columns=40).lines
    assert heading.split() == ["ID", "TIME", "KEY", "PROPERTIES", "BODY"]
    cells = [HOSTILE_SHOWN, f"{HOSTILE_SHOWN}={HOSTILE_SHOWN}", HOSTILE_SHOWN + r"\x9b"]
    assert row.split()[3:] == cells
    assert cli(*arguments).lines[0].split("\t")[2:] == cells
    assert cli.on_terminal(*arguments, "--bodies").lines == cells[2:]
    as_json = cli.on_terminal(*arguments, "--json")
    assert_harmless(as_json.output)
    assert as_json.objects[0]["properties"] == {HOSTILE: HOSTILE}


def test_nor_can_a_line_that_match_prints(offline, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"a":\r"\x9b2J\u202e\x7f"}\r\n')
    assert offline.on_terminal("match", "a IS NOT NULL", "in.jsonl").lines == [
        r'{"a": "\u009b2J\u202e\u007f"}'
    ]
