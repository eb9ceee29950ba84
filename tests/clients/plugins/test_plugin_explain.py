"""Explain and /metrics tell of a plugin's verdicts."""

import pytest

from support.api import Api
from support.plugins import join
from support.stock import EXCLUSIVE, KEY_SHARED, SHARED, numbered


@pytest.mark.parametrize("kind", [EXCLUSIVE, SHARED, KEY_SHARED])
def test_each_verdict_is_a_reason(start_scripted, kind):
    app = start_scripted(reject="n = 0", leave="n = 1")
    api = Api(app.broker)
    join(app, kind, "ann")
    rejected, left, after = app.publish(numbered(range(3), keys=1))
    api.expect("rejected_by_plugin", rejected)
    assert "the plugin 'scripted' has left it" in api.expect("left_by_plugin", left)["summary"]
    api.expect("in_flight" if kind == SHARED else "behind", after)

    assert api.subscription()["dispatcher"]["rejected"] == api.get("stats")["dispatchers"][0]["rejected"] == 1
    line = 'winnow_plugin_rejected_total{section="dispatcher",factory="scripted"} 1\n'
    assert line in app.broker.admin("GET", "/metrics")


def test_later_pauses_the_consumer(start_scripted):
    app = start_scripted(later_for="ann", later_ms=3_600_000, later="n = 0")
    join(app, SHARED, "ann")
    Api(app.broker).expect("paused_by_plugin", app.publish(numbered([0]))[0])


def test_choice_of_nobody(start_scripted):
    app = start_scripted(route="choose")
    join(app, SHARED, "ann")
    api = Api(app.broker)
    api.expect("left_by_plugin", api.publish(properties={"to": "bob"}))
