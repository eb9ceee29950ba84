"""`winnow publish`, as stock clients then see its messages."""

import json
import signal
import subprocess
import time

import pytest

from support.broker import in_one_turn
from support.commands import ALBUMS, HOSTILE, assert_harmless, json_lines
from support.qpid import bodies
from support.stock import read_to_end, texts
from support.waiting import DEADLINE, wait_for_value


def count_in(broker, topic):
    reply = broker.http("GET", f"/admin/v2/persistent/public/default/{topic}/stats")
    return 0 if reply.status == 404 else reply.body["msgInCounter"]


def test_each_argument_is_a_message(cli, broker, connect):
    options = ["-p", "releaseYear=1979", "--property=rule=a=b", "-kpop"]
    assert (
        cli("publish", "events", "Off the Wall", *options, "", "--", "-7").output == "published 3 messages\n"
    )
    messages = read_to_end(connect(broker).reader())
    assert texts(messages) == ["Off the Wall", "", "-7"]
    assert [(each.partition_key(), each.properties()) for each in messages] == [
        ("pop", {"releaseYear": "1979", "rule": "a=b"})
    ] * 3


def test_a_line_is_the_body_and_its_fields_reach_a_jms_queue_with_their_types(cli, broker, dial):
    receiver = dial(broker).receiver("jobs")
    row = {
        "n": 7,
        "big": 2**40,
        "real": 0.1,
        "yes": True,
        "zip": "007",
        "name": "é",
        "none": None,
        "list": [1],
    }
    cli.publish("jobs", [row], "--key-field", "n", "-p", "name=other")
    (received,) = receiver.take(1)
    assert json.loads(bodies([received])[0]) == row
    assert received.message.group_id == "7"
    properties = received.message.properties
    assert properties == {"n": 7, "big": 2**40, "real": 0.1, "yes": True, "zip": "007", "name": "other"}
    assert [type(properties[name]).__name__ for name in ("n", "yes")] == ["int32", "bool"]


@pytest.mark.parametrize("selector", ["v = 7", "v = '7'", "v", "v IS NULL", "v > 0.1", "v = 'true'"])
def test_a_selector_picks_the_same_lines_as_in_match(cli, selector):
    rows = [{"v": v} for v in (7, "7", 7.0, 0.1, 0.1 + 2**-56, True, "true", None, [7], 10**30)]
    cli.publish("events", rows)
    matched = cli("match", selector, given=json_lines(rows)).objects
    read = cli(
        "consume", "events", "--from=earliest", "--selector", selector, "--bodies", "-n", str(len(matched))
    )
    assert read.objects == matched


@pytest.mark.parametrize("through_pipe", [False, True])
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("cp1252", " \n\n\t"), ("utf-8", "\r")],
)
def test_lines_read_the_same_however_they_were_saved(cli, tmp_path, encoding, line_end, through_pipe):
    lines = json_lines(ALBUMS).splitlines()
    saved = line_end.join(["", *lines]).encode(encoding)
    (tmp_path / "albums.jsonl").write_bytes(saved)
    source = [] if through_pipe else ["--file", "albums.jsonl"]
    report = cli("publish", "albums", "--json", *source, given=saved if through_pipe else None)
    assert report.objects == [{"published": 4, "unconfirmed": 0, "skipped": 0}]
    stored = cli.stored("albums", 4)
    assert [each["body"] for each in stored] == lines
    assert [each["properties"] for each in stored] == ALBUMS


@pytest.mark.parametrize(
    ("bad", "options", "says"),
    [
        ("[", [], "if the file is one array, jq -c '.[]'"),
        ("{", [], "jq -c . puts each object on one line"),
        ("{oops", [], "not a JSON object on one line"),
        ('[{"body": "a"}]', [], "but an array"),
        ('{"body": "' + "x" * 3000 + '"}', [], "limits.message_size is 2048"),
        ("{}", ["--key-field", "body"], "there is no field 'body' to be the key"),
        ('{"body": "a", "propertes": {}}', ["--envelopes"], "but no 'propertes'"),
        ('{"body": "a", "isCut": true}', ["--envelopes"], "was cut short"),
        ('{"bodyBase64": "?"}', ["--envelopes"], "is not base64"),
        ('{"key": "a"}', ["--envelopes"], "needs either body or bodyBase64"),
        (HOSTILE.split()[0], [], "not a JSON object"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_line_stops_a_file_before_it_begins_and_a_pipe_where_it_is(
    start_broker, commands_for, tmp_path, bad, options, says
):
    broker = start_broker({"limits.message_size": "2KiB"})
    cli = commands_for(broker)
    text = f'{{"body": "1"}}\n\n{bad}\n{{"body": "2"}}\n'
    (tmp_path / "in.jsonl").write_text(text)

    refused = cli("publish", "file", "-f", "in.jsonl", *options, status=2)
    assert refused.errors.startswith("winnow publish: in.jsonl: line 3: ")
    assert says in refused.errors
    assert "nothing was published" in refused.errors
    assert_harmless(refused.errors)
    assert cli("publish", "pipe", *options, given=text, status=2).output == "published 1 message\n"
    skipping = cli("publish", "rest", "-f", "in.jsonl", "--skip-bad-lines", *options, status=1)
    assert skipping.output == "published 2 messages, and skipped 1 bad line\n"
    assert [count_in(broker, topic) for topic in ("file", "pipe", "rest")] == [0, 1, 2]


def test_batches_stay_under_the_limit_and_in_order(start_broker, commands_for, connect):
    broker = start_broker({"limits.message_size": "1KiB"})
    rows = [{"n": n, "pad": "x" * (n % 350)} for n in range(1500)]
    assert commands_for(broker).publish("events", rows).output == "published 1,500 messages\n"
    assert [json.loads(each.data()) for each in read_to_end(connect(broker).reader())] == rows


def test_a_key_goes_where_java_sends_it(cli, broker):
    java_hashes = {"hello": 99162322, "polygenelubricants": -(2**31), "é": 233, "😀": 1772899}
    broker.create_partitioned_topic("events", 7)
    cli.publish("events", [{"k": key} for key in java_hashes], "--key-field", "k")
    assert {each["key"]: each["topic"][-1] for each in cli.stored("events", 4)} == {
        key: str((code & 0x7FFFFFFF) % 7) for key, code in java_hashes.items()
    }
    broker.create_partitioned_topic("even", 3)
    cli.publish("even", [{}] * 6)
    assert [count_in(broker, f"even-partition-{i}") for i in range(3)] == [2, 2, 2]


def test_a_slow_pipe_is_sent_as_it_comes_and_outlasts_the_keep_alive(start_broker, commands_for):
    broker = start_broker({"pulsar.keep_alive": "300ms"})
    cli = commands_for(broker)
    terminal = cli.terminal(cli.program, "publish", "events", stdin=subprocess.PIPE)
    terminal.process.stdin.write(b"{}\n{}\n")
    terminal.process.stdin.flush()
    terminal.wait_for("2 published")
    time.sleep(0.9)
    terminal.process.stdin.write(b"{}\n")
    terminal.process.stdin.close()
    outcome = terminal.finish()
    assert (outcome.status, outcome.output.split("\r\x1b[K")[-1]) == (0, "published 3 messages\n")


def start_with_one_line(cli, broker, *options):
    process = cli.start("publish", "events", *options)
    process.stdin.write(b"{}\n")
    process.stdin.flush()
    wait_for_value(lambda: count_in(broker, "events"), 1)
    return process


def test_an_interruption_says_how_far_it_came(cli, broker):
    process = start_with_one_line(cli, broker)
    process.send_signal(signal.SIGINT)
    assert process.wait(DEADLINE) == -signal.SIGINT
    assert cli.finish(process)[1:] == (b"published 1 message\n", "winnow publish: interrupted after line 1\n")


def test_what_a_silent_broker_has_not_confirmed_is_not_called_published(cli, broker):
    process = start_with_one_line(cli, broker, "--timeout", "1s", "--json")
    cli.stored("events", 1)  # So it is durable, and its receipt has left.
    with in_one_turn(broker):
        outcome = cli.finish(process, "{}\n{}\n")
    assert (outcome.status, outcome.objects) == (3, [{"published": 1, "unconfirmed": 2, "skipped": 0}])
    assert "confirmed nothing for 1000 ms" in outcome.errors


def test_a_refusal_gives_the_brokers_reason(start_broker, commands_for):
    cli = commands_for(start_broker({"limits.properties": 1}))
    refused = cli("publish", "events", "x", "-p", "a=1", "-p", "b=2", status=4)
    assert "limits.properties" in refused.errors
    assert refused.output.startswith("published 0 messages")
