"""/metrics, the example alerts, and logs as JSON."""

import datetime
import json
import re
import subprocess

import pytest

from support.api import Api
from support.broker import full_name
from support.manual import ROOT
from support.stock import LATEST, SHARED, SUBSCRIPTION, TOPIC, expect, numbered

EXAMPLES = ROOT / "examples" / "prometheus"


def promtool(*arguments, given=None):
    result = subprocess.run(["promtool", *arguments], input=given, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def scrape(broker):
    text = broker.admin("GET", "/metrics")
    assert promtool("check", "metrics", given=text) == ""
    pairs = [line.rsplit(" ", 1) for line in text.split("\n")[:-1] if not line.startswith("#")]
    series = {name: float(value) for name, value in pairs}
    assert len(series) == len(pairs)
    return series


def test_figures_are_those_of_the_stats(app, api):
    assert scrape(app.broker)["winnow_topics"] == 0
    app.broker.create_partitioned_topic(TOPIC, 2)
    consumer = app.subscribe(SHARED, "n < 4 OR colour = 'red' OR n = TRUE")
    app.broker.create_subscription(TOPIC, "away")
    app.publish(numbered(range(10), keys=10))
    expect(consumer, range(4), ordered=False, ack=False)
    row = api.subscription()

    series = scrape(app.broker)
    topic = f'{{topic="{full_name(TOPIC)}"}}'
    subscription = f'{topic[:-1]},subscription="{SUBSCRIPTION}"}}'
    expected = {
        "winnow_healthy": 1,
        "winnow_messages_in_total": 10,
        "winnow_messages_out_total": 4,
        "winnow_backlog_messages": 20,
        "winnow_unmatched_messages": 16,
        "winnow_unselected_messages": 6,
        f"winnow_topic_messages_in_total{topic}": 10,
        f"winnow_topic_subscriptions{topic}": 2,
        f"winnow_subscription_backlog_messages{subscription}": 10,
        f"winnow_subscription_unacked_messages{subscription}": 4,
        f"winnow_subscription_unmatched_messages{subscription}": 6,
        f"winnow_subscription_missing_properties{subscription}": 1,
        f"winnow_subscription_type_misses_total{subscription}": row["typeMisses"],
    }
    assert {name: series[name] for name in expected} == expected
    age = series[f"winnow_subscription_oldest_unmatched_age_seconds{subscription}"]
    assert (
        0
        < row["oldestUnmatchedAgeMs"] / 1000
        <= age + 0.001
        <= series["winnow_oldest_unmatched_age_seconds"] + 0.01
    )
    assert (
        0 < series[f"winnow_subscription_busy_seconds_total{subscription}"] < series["winnow_uptime_seconds"]
    )


def test_names_stay_text_in_labels(broker):
    broker.create_subscription('t"} 1 #ü', 'a\\",b="c')
    label = r'{topic="persistent://public/default/t\"} 1 #ü",subscription="a\\\",b=\"c"}'
    assert scrape(broker)[f"winnow_subscription_backlog_messages{label}"] == 0


@pytest.mark.capped
def test_series_are_bounded_and_the_totals_still_count_everything(start_app, dial):
    app = start_app({"limits.metrics_topics": 2, "limits.metrics_subscriptions": 3})
    for topic in "abcd":
        for name in "xy":
            app.broker.create_subscription(topic, name)
        Api(app.broker).publish(topic=topic)
    app.broker.create_subscription("a", "latest")
    app.restart()
    app.reader(topic="a", start=LATEST)
    dial(app.broker).temporary()

    series = scrape(app.broker)
    labels = {tuple(re.findall(r'(\w+)"[,}]', name)) for name in series if "topic=" in name}
    assert labels == {("a",), ("b",), ("a", "x"), ("a", "y"), ("b", "x")}
    assert [series[f"winnow_metrics_omitted_{kind}"] for kind in ("topics", "subscriptions")] == [2, 6]
    assert (series["winnow_backlog_messages"], series["winnow_oldest_unmatched_age_seconds"] > 0) == (8, True)


def test_example_alerts_are_valid_fire_and_name_only_real_metrics(broker):
    assert "SUCCESS" in promtool("check", "rules", EXAMPLES / "alerts.yml")
    assert "SUCCESS" in promtool("test", "rules", ROOT / "tests" / "clients" / "api" / "alerts_test.yml")
    broker.create_subscription(TOPIC, SUBSCRIPTION)
    served = {name.partition("{")[0] for name in scrape(broker)}
    for page in (EXAMPLES / "alerts.yml", ROOT / "docs" / "operations.md"):
        assert set(re.findall(r"\bwinnow_\w+[a-z]\b", page.read_text())) <= served


def test_log_as_json_has_an_object_a_line_whatever_a_client_sends(start_broker, speak):
    broker = start_broker({"log.format": "JSON"})
    speak(broker).try_subscribe(selector="a = = 1", subscription='s"\\')
    speak(broker).try_subscribe(topic="t", subscription=b"\xff\n{}")
    assert broker.http("GET", "/healthz").status == 200
    broker.stop()

    events = [json.loads(line) for line in (broker.folder / "stderr").read_text().splitlines()]
    assert {tuple(each) for each in events} == {("time", "level", "message")}
    assert (events[-1]["level"], events[-1]["message"]) == ("info", "stopped")
    assert any('s"\\' in each["message"] and each["level"] == "warn" for each in events)
    written = datetime.datetime.strptime(events[0]["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(datetime.datetime.now(datetime.timezone.utc) - written) < datetime.timedelta(minutes=5)
