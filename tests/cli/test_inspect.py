"""`winnow browse`, `stats` and `explain`, on a broker that stock clients use."""

import json
import re

import pytest

from support.commands import ALBUMS, HOSTILE, HOSTILE_SHOWN, assert_harmless, json_lines
from support.manual import code_block
from support.stock import SHARED, message, numbered, take


@pytest.fixture
def shop(cli, broker, connect):
    """Of the four albums, the consumer `ann` holds the two older ones, and nobody selects the others."""
    app = connect(broker)
    consumer = app.subscribe(SHARED, "releaseYear < 1980", topic="albums", name="shop", consumer_name="ann")
    cli.publish("albums", ALBUMS)
    assert len(take(consumer, 2, ack=False)) == 2
    return {each["properties"]["title"]: each["id"] for each in cli("browse", "albums", "--json").objects}


def titles(outcome):
    return [each["title"] for each in outcome.objects]


def cells(line):
    return re.split(" {2,}", line.strip())


def test_browse_picks_by_selector_backlog_and_age_and_changes_nothing(cli, broker, shop):
    def browse(*options):
        return titles(cli("browse", "albums", "--bodies", *options))

    assert browse("--selector", "artist LIKE '%ö%' OR releaseYear % 2 = 0") == ["Thriller", "Homogenic"]
    assert browse("-s", "shop", "--unmatched", "-n", "1") == ["Thriller"]
    assert browse("--newest", "-n", "2") == ["Homogenic", "Rumours"]
    assert cli("browse", "albums", "--selector", "releaseYear > 2000", status=1)[1:] == (b"", "")
    assert "nothing" in cli("browse", "nothing", status=5).errors
    assert "nobody" in cli("browse", "albums", "-s", "nobody", status=5).errors
    assert broker.stats("albums", "shop")["msgOutCounter"] == 2


def test_browse_goes_through_pages_and_partitions_and_says_when_it_stops_short(cli, broker):
    broker.create_partitioned_topic("events", 2)
    cli.publish("events", [{"n": n} for n in range(2100)])
    assert sorted(each["n"] for each in cli("browse", "events", "--all", "--bodies").objects) == list(
        range(2100)
    )
    assert len(cli("browse", "events", "-n", "1001").lines) == 1001
    first = cli("browse", "events")
    assert (len(first.lines), first.errors) == (
        20,
        "winnow browse: stopped after 20 messages; --count or --all looks further\n",
    )


def test_a_bad_topic_name_is_a_wrong_argument_to_every_command(cli):
    for command in (["publish"], ["consume"], ["browse"], ["stats"], ["explain", "-s", "s"]):
        assert "the topic 'a/b' must be NAME" in cli(*command, "a/b", status=2).errors


def test_browse_and_consume_print_a_message_alike(cli, broker, connect):
    properties = {
        "year": "1979",
        "zip": "007",
        "zip_jsmtype": "string",
        "real": "0.1",
        "real_jsmtype": "double",
    }
    connect(broker).publish(
        [message(b"\xff" * 100_000, properties, partition_key="k"), *numbered([1])], batch=2
    )
    browsed = cli("browse", "events", "--json").objects
    for stored, consumed in zip(browsed, cli.stored("events", 2), strict=True):
        assert stored.pop("headers")["JMSTimestamp"] == consumed.pop("timeMs")
        assert stored.pop("timeMs") > 0
        assert stored == consumed


def test_a_table_fits_its_terminal_whatever_the_characters(cli):
    cli("publish", "events", "短い", "長い本文" * 30, "-k", "é")
    heading, short, long = cli.on_terminal("browse", "events", columns=60).lines
    assert heading.split() == ["ID", "TIME", "KEY", "PROPERTIES", "BODY"]
    assert short.index("短") == long.index("長") == heading.index("BODY")
    assert long.endswith("…")
    assert len(long) + len(re.findall("[長い本文]", long)) in (59, 60)


def test_stats_lists_topics_subscriptions_and_consumers(cli, broker, shop):
    broker.create_subscription("albums", "all")
    cli("publish", "zebra", "x")
    topics = [line.split("\t") for line in cli("stats").lines]
    assert [row[:2] + row[5:] for row in topics] == [
        ["albums", "4", "2", "1", "4", "2"],
        ["zebra", "1", "0", "0", "0", "0"],
    ]
    assert [line.split("\t")[0] for line in cli("stats", "albums").lines] == ["all", "shop"]
    (busiest,) = cli("stats", "albums", "--sort", "backlog", "-n", "1", "--json").objects
    assert busiest["topic"]["msgStored"] == 4
    assert [(each["name"], each["msgUnmatched"]) for each in busiest["subscriptions"]] == [("shop", 2)]
    facts, subscription, _, heading, consumer = cli.on_terminal("stats", "albums", "-s", "shop").lines
    assert dict(zip(cells(facts), cells(subscription), strict=False))["UNMATCHED"] == "2"
    row = dict(zip(cells(heading), cells(consumer), strict=True))
    assert (row["CONSUMER"], row["UNACKED"], row["SELECTOR"]) == ("ann", "2", "releaseYear < 1980")
    assert cli("stats", "zebra", "--unmatched", status=1).output == ""
    cli("stats", "nothing", status=5)


def test_stats_points_at_a_misspelt_property_and_a_wrong_type(cli, broker):
    broker.create_subscription("albums", "typo", "releaseyear < 1980")
    broker.create_subscription("albums", "types", "title > 3")
    cli.publish("albums", ALBUMS)
    screen = cli.on_terminal("stats", "albums").output
    assert "typo: a selector names 'releaseyear', which no message has carried\n" in screen
    assert "types: misses on a value of the wrong type: 4\n" in screen


def test_explain_finds_the_unmatched_message_and_the_clause(cli, shop):
    told = cli("explain", "albums", "-s", "shop", status=1)
    assert told.lines[0].startswith("not_selected: ")
    assert told.lines[2].startswith(shop["Thriller"] + "\t")
    assert told.lines[-2:] == [
        "Consumer ann: not_selected",
        "  false    releaseYear < 1980    (releaseYear is 1982)",
    ]
    assert cli("explain", "albums", shop["Thriller"], "-s", "shop", "--consumer", "ann", status=1) == told
    assert (
        cli("explain", "albums", shop["Rumours"], "-s", "shop", "--json").objects[0]["state"] == "in_flight"
    )
    cli("explain", "albums", shop["Rumours"], "-s", "shop", "--consumer", "bob", status=5)
    cli("explain", "albums", "junk", "-s", "shop", status=2)


def test_explain_answers_for_each_subscription(cli, broker, shop):
    assert cli("explain", "albums", shop["Rumours"]).lines[0].startswith("shop\tin_flight\t")
    broker.create_subscription("albums", "late")
    rows = [line.split("\t")[:2] for line in cli("explain", "albums", shop["Rumours"], status=1).lines]
    assert rows == [["late", "before_start"], ["shop", "in_flight"]]
    assert "has no backlog" in cli("explain", "albums", "-s", "late", status=5).errors


def test_explain_shows_each_clause_of_any_selector(cli, shop):
    arguments = ["explain", "albums", shop["Thriller"], "--selector"]
    selector = "releaseYear > 1980 AND (Artist = 'x' OR title > 3)"
    assert cli(*arguments, selector, status=1).lines[2:] == [
        "  unknown  AND",
        "  true       releaseYear > 1980    (releaseYear is 1982)",
        "  unknown    OR",
        "  unknown      Artist = 'x'    (Artist is absent, but there is artist)",
        "  false        title > 3    (title is 'Thriller'; the wrong type)",
    ]
    assert "\x1b[32mtrue" in cli.on_terminal(*arguments, "releaseYear > 1980").output
    cli.env["NO_COLOR"] = "1"
    assert_harmless(cli.on_terminal(*arguments, "releaseYear > 1980").output)


def test_a_dry_run_counts_matches_gains_and_losses(cli, broker, shop):
    alone = cli("explain", "albums", "--selector", "releaseYear > 1970", "--samples", "1").lines
    assert alone[:3] == ["It matches 3 of 4 messages.", "", "The first matches:"]
    assert [line.split("\t")[0] for line in alone[3:]] == [shop["Thriller"]]

    broker.create_subscription("albums", "oldies", "releaseYear < 1980")
    change = cli("explain", "albums", "--selector", "releaseYear > 1970", "-s", "oldies")
    assert change.lines[2] == "The change would keep 1, gain 2 and lose 1."
    gains, losses = change.output.split("The first losses:")
    assert [title for title in shop if title in gains] == ["Thriller", "Homogenic"]
    assert [title for title in shop if title in losses] == ["Abbey Road"]
    assert (
        cli("explain", "albums", "--selector", "releaseYear > 1970", "--current", "releaseYear < 1980")
        == change
    )
    scoped = ["--selector", "releaseYear < 1980", "-s", "shop", "--scope", "unmatched", "--json"]
    assert cli("explain", "albums", *scoped, status=1).objects[0]["total"] == 2


def test_no_text_of_a_message_or_a_selector_can_drive_a_terminal(cli, broker, connect):
    cli.env["NO_COLOR"] = "1"
    selector = f"v <> '{HOSTILE}'"
    app = connect(broker)
    app.subscribe(SHARED, selector, name="s\u202e", consumer_name="c\u202e")
    app.publish([message(HOSTILE, {"v": HOSTILE}, partition_key=HOSTILE)])
    app.wait_for("s\u202e", msgUnmatched=1)
    for arguments, status in [
        (["browse", "events"], 0),
        (["stats", "events", "-s", "s\u202e"], 0),
        (["explain", "events", "-s", "s\u202e"], 1),
        (["explain", "events", "--selector", "", "--current", selector], 0),
    ]:
        screen = cli.on_terminal(*arguments, status=status, columns=400).output
        assert_harmless(screen)
        assert HOSTILE_SHOWN[:20] in screen
        assert_harmless(cli.on_terminal(*arguments, "--json", status=status).output)
    assert_harmless(cli("stats", "x\u202e", status=5).errors)


@pytest.mark.parametrize("command", ["publish", "consume", "browse", "stats", "explain"])
def test_the_examples_in_the_help_work(cli, broker, tmp_path, command):
    broker.create_subscription("albums", "shop")
    cli.publish("albums", ALBUMS)
    (tmp_path / "albums.jsonl").write_text(json_lines(ALBUMS))
    examples = re.findall(r"^  (winnow .*)", cli(command, "--help").output, re.MULTILINE)
    assert len(examples) >= 2
    for example in examples:
        outcome = cli.shell(example)
        assert outcome.output, example
        assert outcome.status in ((0, 1) if command == "explain" else (0,)), (example, outcome)


def test_the_examples_on_the_page_work(cli):
    outcome = cli.shell(code_block("docs/commands.md", "sh", "<<'END'"))
    assert outcome.status == 0, outcome
    assert "keep 1, gain 1 and lose 0" in outcome.output
    envelope = code_block("docs/commands.md", "json", "timeMs")
    cli("publish", "copy", "--envelopes", given=envelope)
    assert cli.stored("copy", 1)[0]["properties"] == json.loads(envelope)["properties"]
