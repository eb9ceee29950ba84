"""`./dev bench`, at a tiny scale and without its rivals. Nothing here judges speed."""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import socket
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import command, install, machine, publish, results, tables
from harness.clients import Run
from harness.compilers import Compilers
from harness.contenders import RIVALS
from harness.process import BenchError, Broker
from harness.results import Result
from harness.rows import ROWS, TARGETS, evaluation, fan_out, throughput
from harness.session import Session
from support.bench import harness
from support.manual import ROOT
from support.waiting import DEADLINE


def run(winnow, tmp_path, *arguments, **env):
    return harness(winnow, "--runs", "1", "--json", tmp_path / "out.json", *arguments, **env)


# ---- Measuring ----


@pytest.mark.heavy
def test_every_row_measures_winnow(winnow, tmp_path):
    names = [name for name in ROWS if name != "fan-out"]  # That one takes long at any scale.
    done = run(winnow, tmp_path, *names, "--rivals", "none", "--scale", "0.002")
    assert done.returncode == 0, done.stderr
    assert "The targets are not judged" in done.stdout
    found = results.read(tmp_path / "out.json")
    assert list(found) == names
    for name, result in found.items():
        assert "Winnow" in {figure.broker for figure in result.figures}, name
        assert all(figure.median > 0 for figure in result.figures), name
        assert result.checks or ROWS[name].rivals, name
    assert found["batched"].find("Bare relay", throughput.CPU)
    assert found["amqp-replay"].notes == ["Winnow replayed 20,000 events."]
    assert "RabbitMQ was left out." in done.stdout
    assert 1 < found["sparse"].checks[1].spread[0] < 10  # Per cent of the bytes.


@pytest.mark.heavy
def test_cpu_is_the_brokers_even_under_a_prefix(winnow, tmp_path):
    done = run(winnow, tmp_path, "split", "--scale", "0.01", "--prefix", "timeout --foreground 100")
    assert done.returncode == 0, done.stderr
    assert re.search(
        r"\| Selectors split every batch in two \| 700,000 .* \| [1-9][\d,]+ a second", done.stdout
    )


def test_a_missed_target_is_named(winnow, tmp_path):
    slow = tmp_path / "slow-to-start"
    slow.write_text(f'#!/bin/sh\nsleep 0.2\nexec "{winnow}" "$@"\n')
    slow.chmod(0o755)
    done = run(slow, tmp_path, "idle")
    assert done.returncode == 1, done.stderr
    assert "| **Missed** |" in done.stdout
    assert "Targets missed: idle." in done.stdout
    assert not results.read(tmp_path / "out.json")["idle"].checks[1].holds


def test_it_shows_why_a_broker_did_not_start(winnow, tmp_path):
    done = run(winnow, tmp_path, "idle", "--prefix", "env WINNOW_LIMITS_MEMORY=plenty")
    assert done.returncode == 2
    assert "**Winnow failed: the broker printed no ready line**" in done.stdout
    assert "plenty" in done.stderr


def test_a_rival_that_cannot_be_installed_is_reported_and_the_row_goes_on(winnow, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "RIVALS", tmp_path / "rivals")
    monkeypatch.setenv("PATH", str(tmp_path))
    result = command.measure(Session(winnow, tmp_path, scale=0.0001, rivals=RIVALS), "amqp-queue")
    assert result.failures == [
        "RabbitMQ failed: could not install it from conda-forge: micromamba is not installed",
        "ActiveMQ failed: could not install it from Maven: mvn is not installed",
        "Artemis failed: could not install it from Maven: mvn is not installed",
    ]
    assert result.find("Winnow", throughput.CPU)
    assert tables.verdict(dataclasses.replace(result, is_judged=True)) == "Not judged"
    assert command.report({"amqp-queue": result}) == 2


def test_the_time_of_a_jvms_compilers_is_read_for_each_run():
    def compile_for_a_while():
        Path("/proc/thread-self/comm").write_text("C2 CompilerThread0")
        steps.wait()
        steps.wait()
        end = time.thread_time() + 0.2
        while time.thread_time() < end:
            pass
        steps.wait()
        steps.wait()

    steps = threading.Barrier(2, timeout=DEADLINE)
    threading.Thread(target=compile_for_a_while).start()
    steps.wait()
    with Compilers(os.getpid()).watched() as compiling:
        started = time.time()
        steps.wait()
        steps.wait()
    steps.wait()
    assert compiling(started, time.time() - started) == pytest.approx(0.2, abs=0.05)
    assert compiling(started - 10, 5) == compiling(time.time(), 5) == 0


def test_an_engine_that_selects_wrongly_is_not_timed():
    with pytest.raises(BenchError, match=r"releaseYear < 1980 matched 0 albums instead of 3\d\d"):
        evaluation.time_engine(["sh", "-c", "cat >/dev/null; echo 1 0; echo 1 0; echo 1 0"], 1, 1)


def test_a_listener_on_loopback_is_not_exposed(monkeypatch):
    assert [machine._is_loopback(each) for each in ("0100007F", "00000000", "0" * 32)] == [True, False, False]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert port not in machine.exposed_ports(os.getpid())
        monkeypatch.setattr(machine, "_is_loopback", lambda _: False)
        assert port in machine.exposed_ports(os.getpid())


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("fanout", "there is no workload 'fanout'"),
        ("idle --rivals kafka", "there is no rival 'kafka'"),
        ("idle --write --scale 0.5", "--write takes only figures at full size"),
        ("idle --runs 0", "--runs must be from 1"),
        ("--from README.md", "README.md does not hold results"),
    ],
)
def test_a_bad_argument_is_named(winnow, tmp_path, monkeypatch, arguments, complaint):
    monkeypatch.chdir(ROOT)
    done = run(winnow, tmp_path, *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


# ---- Judging and publishing ----


def fan_out_result(monkeypatch, tmp_path, **costs):
    """Each broker costs that much with 10,000 selectors, and 2 with fewer."""

    def start(_session, _result, contender, _traffic):
        return contextlib.nullcontext(Broker(0, {}, contender.name))

    def drive(_session, broker, traffic):
        cost = costs[broker.queue] if "--consumers 10000" in traffic.options else 2
        return [Run(cost * noise, 0, 0, 0, 0, 0) for noise in (0.5, 1, 2)]

    monkeypatch.setattr(fan_out, "warmed_up", start)
    monkeypatch.setattr(fan_out, "drive", drive)
    return command.measure(Session(tmp_path, tmp_path, runs=3, rivals=RIVALS), "amqp-fan-out")


@pytest.mark.parametrize(
    ("activemq", "artemis", "ending"),
    [
        (400, 900, "| 100x ActiveMQ (25 to 400) | Holds |"),
        (900, 396, "| 99x Artemis (24.8 to 396) | **Missed** |"),
    ],
)
def test_a_ratio_is_against_the_better_rival(monkeypatch, tmp_path, activemq, artemis, ending):
    result = fan_out_result(monkeypatch, tmp_path, winnow=4, activemq=activemq, artemis=artemis)
    assert tables.summary(["amqp-fan-out"], {"amqp-fan-out": result}).endswith(ending)


@pytest.fixture
def manual(tmp_path):
    """A copy, with no results yet."""
    (tmp_path / "docs").mkdir()
    for page in ("README.md", "docs/performance.md"):
        shutil.copy(ROOT / page, tmp_path / page)
    (tmp_path / publish.KEPT).write_text("{}")
    return tmp_path


def test_a_later_run_replaces_only_its_own_rows(monkeypatch, manual):
    first = fan_out_result(monkeypatch, manual, winnow=4, activemq=3, artemis=900)
    publish.update(manual, {"amqp-fan-out": first})
    for ratio in (7.0, 2.5):
        later = Result("another machine", "2030-01-02", 1, is_judged=True)
        later.check("{}x", [ratio] * 3, below=3)
        publish.update(manual, {"take": later})

    page = (manual / "docs/performance.md").read_text()
    assert "| 0.75x ActiveMQ (0.188 to 3) | **Missed** |" in page
    assert "| Within 3x of depth 1,000 | 2.5x | Holds |" in page
    assert "`take`: measured 2030-01-02, on another machine" in page
    assert "| `amqp-fan-out` | 10,000 selectors: CPU a message, µs | ActiveMQ: 3 | 4 |" in page
    assert page.count("Not measured") == len(ROWS) - 2
    assert "(docs/charts/amqp-fan-out.svg)" in (manual / "README.md").read_text()
    words = set(ElementTree.parse(manual / "docs/charts/amqp-fan-out.svg").getroot().itertext())
    assert {"Winnow 4 µs", "ActiveMQ 3 µs", "Artemis 900 µs", "10,000"} <= words


def test_figures_from_a_reduced_run_stay_out_of_the_manual(manual):
    with pytest.raises(BenchError, match="take was not measured at full size"):
        publish.update(manual, {"take": Result("", "", 1, is_judged=False)})
    assert json.loads((manual / publish.KEPT).read_text()) == {}


def test_the_manual_shows_the_kept_results():
    """If this fails, run ./dev bench --from docs/performance.json --write."""
    for path, text in publish.pages(ROOT, results.read(ROOT / publish.KEPT)).items():
        assert path.read_text() == text, path
    assert all(f"| `{name}` |" in (ROOT / "docs/performance.md").read_text() for name in TARGETS)
