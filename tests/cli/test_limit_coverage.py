"""Every limit has a test on each protocol where it applies, under a cap on the broker's CPU and memory."""

import ast
import re

import pytest

from support.manual import ROOT

PULSAR = "python/test_limits.py::"
BOMBS = "python/test_bombs.py::"
SPACE = "python/test_space.py::"
AMQP = "amqp/test_amqp_limits.py::"
FRAMES = "amqp/test_frames_limits.py::"
METRICS = "api/test_metrics.py::"
EVERY_PROTOCOL = "test_connection_limits.py::"

# The tests under PULSAR try the admin API too, where it can reach the limit.
TESTS = {
    "limits.message_size": [
        PULSAR + "test_message_size",
        FRAMES + "test_a_message_may_be_just_as_large_as_its_limit",
    ],
    "limits.batch_size": [
        BOMBS + "test_a_batch_may_inflate_to_just_the_limit",
        BOMBS + "test_a_bomb_is_never_inflated_past_the_limit_whatever_size_it_states",
    ],
    "limits.properties": [PULSAR + "test_properties", PULSAR + "test_admin_bodies", AMQP + "test_properties"],
    "limits.memory": [
        EVERY_PROTOCOL + "test_pulsar_clients_that_never_read_long_replies_are_closed",
        EVERY_PROTOCOL + "test_urls_that_never_end_share_the_memory_for_input",
        FRAMES + "test_messages_that_are_never_finished_stay_within_the_memory_limit",
        FRAMES + "test_a_consumer_that_takes_nothing_is_sent_little",
    ],
    "limits.state": [
        PULSAR + "test_state",
        FRAMES + "test_links_and_sessions_count_as_state_yet_a_newcomer_can_consume",
    ],
    "limits.disk_free": [
        SPACE
        + "test_short_disk_refuses_sends_by_name_while_acknowledgements_go_on_and_retained_messages_give_way",
        AMQP + "test_short_disk_refuses_sends_while_consumers_go_on",
    ],
    "limits.backlog": [
        SPACE + "test_full_backlog_refuses_sends_by_name_until_it_is_consumed",
        AMQP + "test_backlog",
    ],
    "limits.topics": [PULSAR + "test_topics", AMQP + "test_topics"],
    "limits.subscriptions": [PULSAR + "test_subscriptions", AMQP + "test_subscriptions"],
    "limits.selector_size": [PULSAR + "test_selectors", AMQP + "test_selectors"],
    "limits.selector_depth": [PULSAR + "test_selectors", AMQP + "test_selectors"],
    "limits.connections": [EVERY_PROTOCOL + "test_one_connection_too_many_is_closed_until_another_goes"],
    "limits.consumers": [PULSAR + "test_consumers_of_a_connection", AMQP + "test_links_of_a_connection"],
    "limits.producers": [PULSAR + "test_producers_of_a_connection", AMQP + "test_links_of_a_connection"],
    "limits.unacked": [
        PULSAR + "test_consumer_at_the_limit_of_unacknowledged_messages_gets_more_as_it_acknowledges",
        AMQP + "test_unacknowledged_messages",
    ],
    "limits.transaction_size": [FRAMES + "test_a_transaction_may_be_just_as_large_as_its_limit"],
    "limits.metrics_topics": [METRICS + "test_series_are_bounded_and_the_totals_still_count_everything"],
    "limits.metrics_subscriptions": [
        METRICS + "test_series_are_bounded_and_the_totals_still_count_everything"
    ],
    "limits.handshake_time": [EVERY_PROTOCOL + "test_a_handshake_must_end_in_time_however_it_trickles"],
}


def test_no_limit_lacks_a_test_or_a_place_in_the_manual():
    settings = re.findall(r"^\| `(limits\.\w+)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(TESTS) == sorted(settings)
    page = (ROOT / "docs/running.md").read_text().partition("\n## Limits\n")[2]
    assert [setting for setting in settings if f"`{setting}`" not in page] == []


@pytest.mark.parametrize("setting", TESTS)
def test_its_tests_exist_and_name_it_and_are_capped(setting):
    assert TESTS[setting]
    for path, name in (test.split("::") for test in TESTS[setting]):
        module = (ROOT / "tests/clients" / path).read_text()
        (test,) = [ast.unparse(node) for node in ast.parse(module).body if getattr(node, "name", "") == name]
        assert setting in test, name
        assert "mark.capped" in test or re.search(r"^pytestmark = .*mark\.capped", module, re.MULTILINE), name
