"""`winnow bench` over Pulsar. Nothing here judges speed."""

import contextlib
import itertools
import json
import re
import signal
import socket
import subprocess

import pulsar
import pytest

from support import frames
from support.bench import bench, failing, passing, relay_to, url_of
from support.broker import topic_path
from support.stock import COMPRESSIONS, take
from support.waiting import DEADLINE, wait_until

TOPIC = "winnow-bench"


# ---- Workloads ----


@pytest.mark.parametrize(
    ("options", "received"),
    [
        ("", [3001]),
        ("--batch 1", [3001]),
        ("--batch 7 --window 1 --queue 1", [3001]),
        ("--batch 1000 --ahead 1 --size 0", [3001]),
        ("--batch 10 --size=20000 --type Exclusive", [3001]),
        ("--type failover --consumers 2", [3001, 0]),
        ("--split", [1501, 1500]),
        ("--split --batch 1 --consumers 3", [1001, 1000, 1000]),
        ("--split --type key_shared", [1501, 1500]),
        ("--split --consumers 3 --connections 2 --selector 'price >= 0'", [1001, 1000, 1000]),
        ("--type exclusive --one-in 100 --compression lz4", [31]),
        ("--type failover --one-in 7 --batch 1 --ahead 30", [429]),
    ],
)
def test_every_message_goes_through_and_the_subscription_is_deleted(winnow, broker, options, received):
    result = passing(winnow, broker.pulsar_url, f"--messages 3001 {options}")
    assert result["received"] == received
    stats = broker.stats(TOPIC)
    assert (stats["msgInCounter"], stats["subscriptions"], stats["publishers"]) == (3001, {}, [])


@pytest.mark.parametrize("kind", ["shared", "key_shared"])
def test_consumers_without_selectors_share_the_load(winnow, broker, kind):
    received = passing(winnow, broker.pulsar_url, f"--messages 5000 --consumers 3 --type {kind}")["received"]
    assert sum(received) == 5000
    assert min(received) > 0


@pytest.mark.parametrize("codec", ["lz4", "zlib", "zstd", "snappy"])
@pytest.mark.parametrize("shape", ["--split", "--batch 100", "--batch 1"])
def test_compression_shrinks_what_the_broker_takes_in(winnow, broker, codec, shape):
    passing(winnow, broker.pulsar_url, f"--messages 300 --size 4000 --compression {codec} {shape}")
    assert 0 < broker.stats(TOPIC)["bytesInCounter"] < 300 * 4000 * 0.9


@pytest.mark.parametrize("codec", [codec.name.lower() for codec in COMPRESSIONS])
@pytest.mark.parametrize("batch", [1, 10])
def test_a_stock_client_reads_what_it_sends(winnow, broker, codec, batch):
    with contextlib.closing(pulsar.Client(broker.pulsar_url)) as client:
        witness = client.subscribe(TOPIC, "witness")
        passing(
            winnow,
            broker.pulsar_url,
            f"--messages 25 --batch {batch} --compression {codec} --type key_shared",
        )
        messages = take(witness, 25)
    assert [(each.partition_key(), each.properties()["side"], len(each.data())) for each in messages] == [
        (f"key-{n}", "xy"[n % 2], 100) for n in range(25)
    ]
    assert set(messages[-1].properties()) == {"side", "region", "price", "run"}


def test_reports_the_rate_and_latencies_and_can_run_again(winnow, broker):
    result = passing(winnow, broker.pulsar_url, "--messages 500")
    assert result["messages_per_second"] == pytest.approx(500 / result["seconds"])
    for times in (result["confirm_ms"], result["delivery_ms"]):
        assert 0 < times["p50"] <= times["p99"] <= times["p99.9"] <= times["max"] <= result["seconds"] * 1000
    text = bench(winnow, broker.pulsar_url, "--messages 500").stdout
    assert re.search(r"^500 messages of 100 bytes .*\n\d+ messages/s", text)
    assert re.search(r"send to delivery( +\d+\.\d\d){4}\n", text)


@pytest.mark.parametrize(("protocol", "kind"), [("pulsar", "exclusive"), ("amqp", "topic")])
def test_each_round_is_reported_with_its_own_cpu_and_bytes(winnow, broker, protocol, kind):
    options = f"--json --rounds 3 --messages 250 --size 1000 --type {kind} --one-in 100"
    options += f" --pid {broker.process.pid}"
    before = broker.cpu_seconds()
    rounds = [json.loads(line) for line in bench(winnow, broker.urls[protocol], options).stdout.splitlines()]
    assert [(each["messages"], each["received"]) for each in rounds] == [(250, [3]), (250, [2]), (250, [3])]
    assert all(1000 < each["bytes_received"] / each["received"][0] < 1450 for each in rounds)
    assert all(0 < each["delivery_ms"]["max"] <= each["seconds"] * 1000 for each in rounds)
    assert 0 < sum(each["broker_cpu_seconds"] for each in rounds) < broker.cpu_seconds() - before + 0.05


def test_a_rate_spaces_the_sends_and_seconds_end_them(winnow, broker):
    result = passing(winnow, broker.pulsar_url, "--batch 1 --rate 50 --seconds 1")
    assert result["seconds"] >= 0.99
    assert 1 <= result["messages"] == broker.stats(TOPIC)["msgInCounter"] <= 50 * result["seconds"] + 1


def test_at_a_rate_latency_counts_the_wait_to_be_sent(winnow, broker):
    result = passing(winnow, broker.pulsar_url, "--batch 1 --window 1 --rate 100000000 --messages 200")
    assert result["confirm_ms"]["max"] > result["seconds"] * 1000 / 2  # All were due at the start.


def test_a_process_that_does_not_exist_is_named(winnow, broker):
    assert "cannot read the CPU time of process 99999999" in failing(
        winnow, broker.pulsar_url, "--pid 99999999"
    )


def test_one_in_notices_a_broker_that_sends_everything(winnow, broker):
    def hide_the_selector(_frame, data):
        return [data.replace(b"jms.selector", b"just-a-label")]

    with relay(broker, on_nth("subscribe", 0, hide_the_selector)) as url:
        complaint = failing(winnow, url, "--type exclusive --one-in 10 --messages 100")
    assert "message 1 which its selector does not match" in complaint


def test_an_interrupted_run_deletes_its_subscription(winnow, broker):
    command = [winnow, "bench", "--url", broker.pulsar_url, "--batch=1", "--ahead=1", "--split"]
    broker.admin("PUT", topic_path(TOPIC))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: broker.stats(TOPIC)["msgInCounter"], "the first message")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=DEADLINE)[1] == "winnow bench: interrupted\n"
    assert process.returncode == 1
    assert broker.stats(TOPIC)["subscriptions"] == {}


# ---- The checks can fail ----


def relay(broker, alter):
    """Each frame goes through `alter`, which returns those to pass on."""

    def pass_on(size, source, _from_broker):
        data = source.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL)
        return b"".join(map(frames.sized, alter(frames.read_frame(data), data)))

    return relay_to(broker, "pulsar", pass_on)


def on_nth(command, index, change):
    """Replaces one frame of that command, counted from 0, with the frames that `change` makes of it."""
    counter = itertools.count()
    return lambda frame, data: (
        change(frame, data) if frame.command == command and next(counter) == index else [data]
    )


def drop(_frame, _data):
    return []


def repeat(_frame, data):
    return [data, data]


def spoil_checksum(_frame, data):
    return [data[:-1] + b"!"]


def rewrite(pattern, replacement):
    """Changes a message and mends its checksum, as a faulty broker would."""

    def change(frame, data):
        return [
            data.removesuffix(frame.section)
            + frames.checksummed(re.sub(pattern, replacement, frame.section[6:]))
        ]

    return change


def test_the_relay_alone_changes_nothing(winnow, broker):
    seen = []
    with relay(broker, lambda frame, data: seen.append(frame) or [data]) as url:
        passing(winnow, url, "--messages 20 --batch 1 --queue 8")
    assert sum(frame.command == "message" for frame in seen) == 20
    assert [frame.permits for frame in seen if frame.command == "flow"] == [8, 4, 4, 4, 4, 4]
    assert [frame for frame in seen if frame.command == "ack"][-1].request is not None


@pytest.mark.parametrize(
    ("command", "index", "change", "options", "complaint"),
    [
        (
            "message",
            5,
            drop,
            "--timeout 3",
            "20 sent, 20 confirmed and 19 received: message 5 was not delivered",
        ),
        ("message", 5, drop, "--type exclusive", "message 6 out of order"),
        ("message", 5, drop, "--type key_shared --messages 600", "message 505 out of order"),
        ("message", 5, repeat, "", "message 5 which had been delivered already"),
        ("message", 19, repeat, "", "message 19 which had been delivered already"),
        ("message", 5, rewrite(rb".\Z", b"!"), "", "message 5 with a changed body"),
        ("message", 5, rewrite(rb"price", b"prize"), "", "message 5 with changed properties"),
        ("message", 5, rewrite(rb"key-", b"kex-"), "--type key_shared", "message 5 with a changed key"),
        (
            "message",
            5,
            rewrite(rb"(run\x12\x08).{8}", rb"\1stranger"),
            "",
            "message 5 which this run did not send",
        ),
        ("message", 5, spoil_checksum, "", "its checksum is wrong"),
        ("send", 5, spoil_checksum, "", "the broker refused message 5"),
        ("send_receipt", 5, drop, "", "confirmed message 6 out of turn"),
        ("send_receipt", 19, drop, "--timeout 3", "message 19 was not confirmed"),
        ("ack_response", 0, drop, "--timeout 3", "to the request to confirm the acknowledgements"),
    ],
)
def test_a_fault_fails_the_run(winnow, broker, command, index, change, options, complaint):
    with relay(broker, on_nth(command, index, change)) as url:
        assert complaint in failing(winnow, url, f"--messages 20 --batch 1 {options}")


def test_a_message_at_the_wrong_consumer_fails_the_run(winnow, broker):
    def swap_selectors(_frame, data):
        return [
            re.sub(rb"side = '(.)'", lambda side: b"side = 'y'" if side[1] == b"x" else b"side = 'x'", data)
        ]

    with relay(broker, swap_selectors) as url:
        assert "which its selector does not match" in failing(winnow, url, "--messages 200 --split")
    assert broker.stats(TOPIC)["subscriptions"] == {}


def test_acknowledgements_that_do_not_take_effect_fail_the_run(winnow, broker):
    def keep_only_the_last(frame, data):
        if frame.command != "ack":
            return [data]
        last = frames.frame(
            "ack", consumer=frame.consumer, cumulative=0, ids=frame.ids, request=frame.request
        )
        return [last[4:]] if frame.request else []

    with relay(broker, keep_only_the_last) as url:
        assert "the broker counts a backlog of" in failing(winnow, url, "--messages 1500 --batch 1")


# ---- Errors ----


def test_a_refused_connection_names_the_address(winnow):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = url_of("pulsar", unused.getsockname())
        assert failing(winnow, url) == f"winnow bench: {url}: cannot connect: connection refused\n"


def test_a_silent_server_times_out(winnow):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        complaint = failing(winnow, url_of("pulsar", silent.getsockname()), "--timeout 1")
    assert "no answer in 1000 ms to the request to connect" in complaint


def test_what_the_broker_cannot_take_is_explained(winnow, broker):
    assert "is over the broker's limit of 5242880" in failing(winnow, broker.pulsar_url, "--size 60000")
    assert broker.stats(TOPIC)["subscriptions"] == {}
    assert "the broker refused to" in failing(winnow, broker.pulsar_url, "--topic nonsense://a/b/c")
    broker.create_partitioned_topic("wide", 2)
    assert "--topic wide-partition-0" in failing(winnow, broker.pulsar_url, "--topic wide")
    passing(winnow, broker.pulsar_url, "--topic wide-partition-0 --messages 10")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--mesages 5", "there is no option '--mesages'"),
        ("--messages", "--messages needs a value"),
        ("--topic --json", "--topic needs a value"),
        ("--messages 0", "--messages takes a whole number from 1 to 2000000000, not '0'"),
        ("--size -1", "not '-1'"),
        ("--batch 1e3", "not '1e3'"),
        ("--window 99999999999999999999999", "--window takes a whole number"),
        ("--compression gzip", "--compression takes none, lz4, zlib, zstd or snappy, not 'gzip'"),
        ("--json=yes", "--json takes no value"),
        ("--split --type failover", "--split needs --type shared or key_shared"),
        ("--split --consumers 1", "--split needs at least 2 consumers"),
        ("--type exclusive --consumers 2", "--type exclusive allows only 1 consumer"),
        ("--one-in 5", "--one-in needs a single consumer, and --type exclusive"),
        ("--one-in 5 --type failover --consumers 2", "--one-in needs a single consumer"),
        ("--messages 2000000000 --rounds 2", "--messages times --rounds is over 2000000000"),
        ("--rate 0", "--rate takes a whole number from 1"),
        ("--size 1000000 --batch 1000", "--size times --batch is over 256 MiB"),
        ("--url http://127.0.0.1:1", "does not start with pulsar://"),
        ("--url pulsar://:1", "names no valid host"),
        ("--url pulsar://[::1", "names no valid host"),
        ("--url pulsar://127.0.0.1:65536", "a port from 1 to 65535"),
    ],
)
def test_a_bad_option_is_named(winnow, broker, options, complaint):
    done = bench(winnow, broker.pulsar_url, options)
    assert done.returncode == 2
    assert complaint in done.stderr


def test_the_examples_in_the_help_work(winnow, broker):
    text = subprocess.run([winnow, "bench", "--help"], capture_output=True, text=True, check=True).stdout
    examples = re.findall(r"^  winnow bench([^#\n]*)", text, re.MULTILINE)
    assert len(examples) >= 3
    for example in examples:
        options = example.replace("amqp://127.0.0.1:5672", broker.amqp_url)
        passing(winnow, broker.pulsar_url, f"{options} --messages 20")
