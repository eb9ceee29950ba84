"""What a user does in the console, page by page."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import OLDIES, stock_albums, stock_dead_letters, stock_subscriptions
from support.bulk import Bulk
from support.qpid import bodies
from support.stock import SHARED, message, numbered
from support.stock import expect as expect_messages

pytestmark = pytest.mark.xdist_group("console")


def test_a_user_finds_an_unmatched_message_and_reads_why(console, connect):
    app = connect(console.broker)
    stock_albums(app)
    page = console.page
    console.open()
    expect(console.tile("Unmatched")).to_have_text("1")
    page.get_by_role("navigation").get_by_role("link", name="Unmatched 1").click()
    expect(page).to_have_title("Unmatched messages · Winnow")
    expect(console.main).to_contain_text("No attached consumer selects them")
    console.click("Why?")

    expect(page.locator(".explanation .notice")).to_contain_text(re.compile("Not selected.*'ann'"))
    expect(page.get_by_role("region", name="Body")).to_contain_text("Thriller")
    expect(page.locator(".marked")).to_have_text(OLDIES)
    expect(page.locator("li.step")).to_have_text(
        [
            re.compile("^true.*genre is 'pop'"),
            re.compile("^false.*releaseYear is 1982"),
            re.compile("^unknown.*label is absent, but the message has Label.*decisive"),
        ]
    )
    looks = page.locator(".clause").evaluate_all(
        "all => all.map(one => [getComputedStyle(one).color, one.querySelector('path').getAttribute('d')])"
    )
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [3, 3]

    console.field("Selector").fill("'😀' <> genre AND Label = 'Epic'")
    trial = page.get_by_role("region", name="Try a selector")
    expect(trial).to_contain_text("It matches.")
    expect(trial.locator(".clause.true")).to_have_text(["'😀' <> genre", "Label = 'Epic'"])

    bob = app.subscribe(SHARED, "Label = 'Epic'", topic="albums", name="classics", consumer_name="bob")
    expect_messages(bob, ["Thriller"])
    expect(page.locator(".explanation .notice")).to_contain_text("Acknowledged")


def test_topics_subscriptions_and_consumers_follow_the_broker(console, connect):
    app = connect(console.broker)
    stock_albums(app)
    console.open("topics")
    console.click("albums")
    expect(console.tile("Stored")).to_have_text("3")
    console.click("classics")
    expect(console.rows("Consumers")).to_have_text([re.compile(f"^ann.*{re.escape(OLDIES)}")])
    expect(console.main).to_contain_text("1 unmatched message")

    waiting = console.page.get_by_role("region", name="Messages waiting")
    link = console.page.get_by_role("link", name="See them")
    link.focus()
    app.publish(numbered(range(40)), topic="albums")
    expect(waiting.locator(".legend")).to_have_text("Backlog 41Unmatched 41")
    heights = [
        float(y) for y in re.findall(r" ([\d.]+)", waiting.locator(".stroke").first.get_attribute("d"))
    ]
    assert heights[0] > heights[-1] == pytest.approx(100 - 41 / 60 * 100, abs=0.1)
    expect(link).to_be_focused()

    console.open("consumers", search="releaseyear")
    expect(console.rows("Consumers")).to_have_text([re.compile("^ann.*classics")])
    console.open("topic", topic="albumz")
    expect(console.main.get_by_role("alert").filter(has_text="albumz")).to_have_count(1)

    app.close()
    console.broker.stop()
    expect(console.main).to_contain_text("The broker does not answer")
    console.broker.start()
    expect(console.main).not_to_contain_text("The broker does not answer")


def test_the_browser_pages_and_filters(console, connect):
    connect(console.broker).publish(numbered(range(30)), topic="numbers")
    console.open("messages")
    console.click("numbers")
    previews = console.page.locator(".preview")
    expect(previews).to_have_text([str(n) for n in range(29, 4, -1)])
    console.click("Next")
    expect(previews).to_have_text(["4", "3", "2", "1", "0"])
    console.field("Order").select_option("oldest")
    console.field("Selector").fill("n % 10 = 7")
    expect(previews).to_have_text(["7", "17", "27"])

    console.click("Explain")
    expect(console.rows("Properties and headers").first).to_have_text("n7untyped text")
    console.page.go_back()
    expect(previews).to_have_text(["7", "17", "27"])


def test_the_editor_marks_errors_and_counts_matches_as_it_is_typed_in(console, connect):
    stock_albums(connect(console.broker))
    console.broker.create_subscription("albums", "rock", "genre = 'rock'")
    console.open("selector", topic="albums")
    editor, tally = console.field("Selector"), console.page.locator(".tally p")
    editor.fill("genre <> '😀😀' AND AND x")
    expect(console.page.locator(".verdict")).to_contain_text("Column 19: ")
    expect(editor).to_have_attribute("aria-invalid", "true")
    mark = console.page.locator(".editor mark")
    assert mark.evaluate("mark => [mark.textContent, mark.nextSibling.nextSibling.textContent]") == [
        "AND",
        "x",
    ]

    editor.fill("releaseYear > 1970")
    expect(tally).to_have_text("2 of 3 messages match")
    expect(mark).to_have_count(0)
    editor.press_sequentially(" + 10")
    expect(tally).to_have_text("1 of 3 messages matches")

    console.field("Compare with subscription").fill("rock")
    expect(console.rows("It would gain")).to_contain_text(["Thriller"])
    expect(console.rows("It would lose")).to_contain_text(["Abbey Road", "Rumours"])


def test_a_test_message_reaches_a_consumer_with_its_types(console, dial):
    receiver = dial(console.broker).receiver("jobs", "big = 9007199254740993 AND urgent")
    console.open("publish", topic="jobs")
    console.field("Send to").select_option("queue")
    console.field("Body").fill("Grüße\nfrom the console")
    typed = [
        ("big", "integer", "1.5"),
        ("real", "real", "2"),
        ("urgent", "boolean", " True"),
        ("zip", "string", "007"),
    ]
    for name, kind, value in typed:
        console.field("Property name").last.fill(name)
        console.field("Property type").last.select_option(kind)
        console.field("Property value").last.fill(value)
        console.click("Add a property")
    console.click("Publish")
    expect(console.page.locator("input:invalid")).to_be_focused()
    assert console.broker.stats("jobs")["msgInCounter"] == 0

    console.page.locator("input:invalid").fill("9007199254740993")
    console.click("Publish")
    (received,) = receiver.take(1, accept=False)
    assert received.message.body == "Grüße\nfrom the console"
    sent = {"big": 9007199254740993, "real": 2.0, "urgent": True, "zip": "007"}
    assert {name: repr(received.message.properties[name]) for name in sent} == {
        n: repr(v) for n, v in sent.items()
    }
    console.click("See what became of it")
    expect(console.page.locator(".explanation .notice")).to_contain_text("In flight")


def test_dead_letters_move_back_by_choice_by_selector_and_all(console, dial):
    peer = dial(console.broker)
    stock_dead_letters(peer, ["a", "b", "c", "d"])
    jobs = peer.receiver("jobs")
    console.open("dead-letters")
    console.click("DLQ.jobs")
    letters = console.page.locator(".preview")
    expect(console.rows("Dead letters").first).to_contain_text("jms-queue on jobs")
    console.rows("Dead letters").nth(1).get_by_role("checkbox").check()
    console.click("Move chosen back")
    expect(letters).to_have_text(["a", "c", "d"])
    assert bodies(jobs.drain()) == ["b"]

    def answer(name):
        console.page.get_by_role("dialog").get_by_role("button", name=name).click()

    console.field("Only those that match").fill("n = 3")
    console.click("Move all matches back")
    answer("Move back")
    expect(console.main).to_contain_text("None matches the selector")
    assert bodies(jobs.drain()) == ["d"]

    console.field("Only those that match").fill("")
    console.click("Move all back")
    answer("Cancel")
    expect(letters).to_have_text(["a", "c"])
    assert jobs.drain() == []
    console.click("Move all back")
    answer("Move back")
    expect(console.main).to_contain_text("Moved 2 messages back")
    assert bodies(jobs.drain()) == ["a", "c"]


@pytest.mark.heavy
def test_ten_thousand_subscriptions_are_paged_searched_and_sorted_by_the_broker(console, closing, connect):
    stock_subscriptions(closing(Bulk(console.broker)), "orders", 10_000)
    connect(console.broker).publish([message("", {"customer": 8765})], topic="orders")
    sizes = []
    console.page.on("response", lambda response: sizes.append(int(response.headers["content-length"])))
    console.open("subscriptions")
    names, pager = console.rows("Subscriptions").locator(".name"), console.page.locator(".pager")
    expect(names).to_have_count(25)
    console.click("Next")
    expect(pager).to_contain_text("26–50 of 10,000")
    expect(names.first).to_have_text("customer-25")
    console.click("Backlog")
    expect(names.first).to_have_text("customer-8765")
    console.field("Search names and selectors").fill("customer = 4321")
    expect(names).to_have_text(["customer-4321"])
    assert max(sizes) < 32 << 10


def test_it_works_by_keyboard_alone(console, connect):
    stock_albums(connect(console.broker))
    page, keys = console.page, console.page.keyboard

    def tab_to(text):
        for _ in range(30):
            keys.press("Tab")
            if page.evaluate("document.activeElement.textContent") == text:
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
                return keys.press("Enter")
        raise AssertionError(f"Tab does not reach {text}")

    console.open()
    tab_to("Skip to the content")
    expect(page.get_by_role("heading", name="Overview")).to_be_focused()
    keys.type("gs")
    expect(page.get_by_role("heading", name="Subscriptions")).to_be_focused()
    keys.type("/going")
    expect(console.main).to_contain_text("Nothing here holds “going”")
    keys.press("Escape")
    keys.type("?")
    expect(page.get_by_role("dialog")).to_contain_text("Dead letters")
    keys.press("Escape")
    keys.type("gu")
    expect(console.main).to_contain_text("classics")
    tab_to("Why?")
    expect(console.main).to_contain_text("Not selected")
