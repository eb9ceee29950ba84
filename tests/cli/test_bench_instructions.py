"""The guard on the hot paths' instructions, and the count of what a plugin costs."""

import json
import re

import pytest

from harness.counting import callgrind, guard, paths, plugin_cost
from harness.process import BenchError, Broker
from harness.session import Session
from support.bench import harness


@pytest.mark.heavy
def test_no_hot_path_takes_over_a_tenth_more_instructions_than_its_kept_figure(winnow):
    done = harness(winnow, "instructions")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"^\| ([a-z-]+) \| \d", done.stdout, re.MULTILINE) == paths.NAMES


@pytest.mark.heavy
def test_the_guard_names_a_path_that_has_risen(winnow, tmp_path):
    figures = dict.fromkeys(paths.NAMES, 1e9) | {"split": 100}
    kept = tmp_path / "kept.json"
    kept.write_text(json.dumps({"toolchain": guard.toolchain(winnow), "instructions": figures}))
    done = harness(winnow, "instructions", "split", "evaluation", "--runs", "1", "--kept", kept)
    assert done.returncode == 1, done.stderr
    assert "Over 10% more: split. " in done.stdout


@pytest.mark.parametrize(("counts", "over"), [([109.9], []), ([150, 111, 109], []), ([110.1] * 3, ["split"])])
def test_a_rise_must_show_in_every_count(monkeypatch, tmp_path, counts, over):
    left = iter(counts)
    monkeypatch.setattr(paths, "count", lambda _, names: {name: next(left) for name in names})
    least = guard.least_counts(Session(tmp_path, tmp_path, runs=3), ["split"], {"split": 100})
    assert (guard.risen(least, {"split": 100}), list(left)) == (over, [])


def test_on_another_toolchain_the_commit_of_the_figures_is_counted(monkeypatch, winnow, tmp_path):
    kept = tmp_path / "kept.json"
    kept.write_text(json.dumps({"toolchain": "a loom", "instructions": dict.fromkeys(paths.NAMES, 1)}))
    monkeypatch.setattr(callgrind, "git", lambda *_, what: "c0ffee")
    monkeypatch.setattr(callgrind, "build_revision", lambda revision, _: (revision, tmp_path / revision))
    monkeypatch.setattr(paths, "count", lambda session, _: {"split": len(session.program.name) * 100})
    assert guard.baseline(Session(winnow, tmp_path), ["split"], kept, None) == ("c0ffee", {"split": 600})


def test_a_profile_is_summed_without_calls_and_without_libuv(tmp_path):
    profile = tmp_path / "profile"
    profile.write_text(
        "summary: 1023\n"
        "ob=/bin/winnow\nfn=main\n10 1\ncob=/lib/libuv.so.1\ncfn=uv_run\ncalls=1 0\n11 1020\n12 2\n"
        "ob=/lib/libuv.so.1\nfn=uv_run\n0 1000\n"
        "ob=/lib/libc.so.6\nfn=read\n5 20\n"
    )
    assert callgrind.instructions_in(profile) == 23


@pytest.mark.parametrize("workload", ["batched", "unbatched"])
def test_the_client_passes_its_messages_through_the_accept_all_plugin(
    start_broker, closing, winnow, workload
):
    plugin = {"dispatcher.factory": "accept_all", "dispatcher.path": winnow.parent / "bench/accept_all.so"}
    broker = Broker(0, start_broker(plugin).urls)
    setup = plugin_cost.Setup("", winnow, "counted")
    client = closing(plugin_cost.Client(broker, "counted", plugin_cost.WORKLOADS[workload]))
    client.fill(plugin_cost.WARM_UP_MESSAGES)
    with pytest.raises(BenchError, match="left in the backlog"):
        plugin_cost.check_outcome(broker, setup, 0)
    client.empty(plugin_cost.WARM_UP_MESSAGES)
    plugin_cost.check_outcome(broker, setup, 0)
    with pytest.raises(BenchError, match="accepted 2000 messages instead of 2001"):
        plugin_cost.check_outcome(broker, setup, 1)


@pytest.mark.parametrize(
    ("totals", "missed"),
    [
        ((1009, 1009, 1048), [False, False, False]),
        ((1011, 1000, 1011), [True, False, False]),
        ((1000, 1011, 1000), [False, True, False]),
        ((1000, 1000, 1040), [False, False, True]),
    ],
)
def test_each_target_for_plugins_can_be_missed(monkeypatch, tmp_path, totals, missed):
    counts = (plugin_cost.Count(400, total - 400) for total in (*totals, 1000))
    monkeypatch.setattr(plugin_cost, "count_run", lambda *_: next(counts))
    lines = plugin_cost.workload_lines(
        Session(tmp_path, tmp_path), "batched", plugin_cost.Setup("Before", None)
    )
    assert [line.missed for line in lines] == [False, *missed]
