"""Text stays text, other sites get nowhere, and every page can be read by everyone."""

import functools
import http.server
import threading
import urllib.request

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.broker import topic_path
from support.browser import stock_albums, stock_dead_letters
from support.manual import ROOT
from support.stock import SHARED, message

pytestmark = pytest.mark.xdist_group("console")

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>&amp;#%41+'


def test_the_program_serves_each_file_under_the_policy_and_nothing_else(broker):
    folder = ROOT / "console"
    files = [path for path in folder.rglob("*") if path.suffix in (".js", ".css", ".svg")]
    addresses = {f"/console/{path.relative_to(folder)}": path for path in files} | {
        "/": folder / "index.html"
    }
    for address, path in addresses.items():
        with urllib.request.urlopen(broker.http_url + address) as response:
            assert response.read() == path.read_bytes()
            assert response.headers["Content-Security-Policy"].startswith(
                "default-src 'none'; script-src 'self';"
            )
    for address in [
        "",
        "core",
        "package.json",
        "index.html",
        "main.js/x",
        "../dev",
        "core%2Fapi.js",
        "a/b/c",
    ]:
        assert broker.refusal("GET", f"/console/{address}") == 404


def test_the_browser_refuses_markup_and_inline_script(broker, page):
    page.goto(broker.http_url)
    for attempt in ["document.body.innerHTML = '<b>'", "document.createElement('script').text = '1'"]:
        assert (
            page.evaluate(f"() => {{ try {{ {attempt} }} catch (error) {{ return error.name }} }}")
            == "TypeError"
        )


def test_hostile_text_is_shown_as_it_is(console, connect, dial):
    app = connect(console.broker)
    topic = "<b onclick=alert(3)>&x=#"
    names = {"topic": topic, "subscription": MARKUP}
    app.subscribe(SHARED, f"note <> '{MARKUP}'", topic=topic, name=MARKUP, consumer_name=MARKUP)
    hostile = message(
        f"{MARKUP}\u202egpj.exe", {"note": MARKUP, MARKUP: "1", "bell": "\a"}, partition_key=MARKUP
    )
    app.publish([hostile, message(b"\xff<b>\n")], topic=topic, producer_name=MARKUP)
    app.expect_settled(MARKUP, topic, unmatched=2)
    stock_dead_letters(dial(console.broker), [MARKUP])

    for name, parameters in [
        ("", {}),
        ("consumers", {}),
        ("topics", {"search": MARKUP}),
        ("topic", {"topic": topic}),
        ("subscription", names),
        ("selector", {"topic": topic, "selector": f"note = '{MARKUP}'"}),
        ("dead-letters", {"topic": "DLQ.jobs"}),
        ("messages", names),
        ("message", names),
    ]:
        console.open(name, **parameters)
        expect(console.main).to_contain_text(MARKUP)
        expect(console.main.locator("img, script, [onclick], .failure")).to_have_count(0)
    expect(console.page.locator(".body")).to_have_text(rf"{MARKUP}\u202egpj.exe")
    expect(console.rows("Properties and headers").filter(has_text="bell")).to_contain_text(r"\u0007")

    console.open("subscriptions", topic=topic)
    console.click(MARKUP)
    expect(console.tile("Unmatched")).to_have_text("2")
    console.click("See them")
    console.click("Explain")
    expect(console.page.locator(".body")).to_have_text("000000 ff3c 623e 0a .<b>.")


@pytest.fixture
def other_site(tmp_path):
    """The port of a server with one blank page."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("<!doctype html><title>Elsewhere</title><body>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server.server_port
        server.shutdown()


PUBLISH = """url => fetch(url + "/api/v1/messages", {method: "POST", mode: "no-cors", body: '{"topic": "t"}'})
    .then(response => response.status, () => "failed")"""
READ = "url => fetch(url + '/api/v1/topics').then(response => response.status, () => 'failed')"
SUBMIT = """action => document.body
    .appendChild(Object.assign(document.createElement("form"), {action, method: "POST"})).submit()"""
FRAME = """src => new Promise(onload =>
    document.body.append(Object.assign(document.createElement("iframe"), {src, onload})))"""


def test_a_page_of_another_origin_cannot_drive_the_api(broker, page, other_site):
    broker.create_subscription("t", "s")
    page.goto(broker.http_url)
    assert page.evaluate(PUBLISH, broker.http_url) == page.evaluate(READ, broker.http_url) == 200

    for host in ["127.0.0.1", "elsewhere.test"]:
        page.goto(f"http://{host}:{other_site}")
        page.evaluate(PUBLISH, broker.http_url)
        assert page.evaluate(READ, broker.http_url) == "failed"
        page.evaluate(FRAME, broker.http_url)
        assert page.frames[1].url.startswith("chrome-error:")
        with page.expect_navigation() as submitted:
            page.evaluate(SUBMIT, f"{broker.http_url}{topic_path('t')}/subscription/s/skip_all")
        assert submitted.value.status == 403

    # A site that has pointed its own name at the broker is the broker's origin to the browser.
    rebound = broker.http_url.replace("127.0.0.1", "elsewhere.test")
    assert page.goto(rebound).status == 403
    assert page.evaluate(PUBLISH, rebound) == page.evaluate(READ, rebound) == 403
    assert broker.stats("t", "s")["msgBacklog"] == broker.stats("t")["msgInCounter"] == 1


ALBUM_PAGES = {
    "topic": "Messages a second",
    "subscription": "Set-up",
    "messages": "Thriller",
    "message": "Not selected",
    "selector": "3 of 3",
}
EMPTY_PAGES = {
    "": "No topics yet",
    "topics": "No topics yet",
    "subscriptions": "No subscriptions yet",
    "consumers": "No consumers are attached",
    "unmatched": "Nothing is unmatched",
    "dead-letters": "No dead letters",
    "messages": "No topics yet",
    "selector": "No topics yet",
    "publish": "Add a property",
    "nowhere": "There is no such page",
}


def test_every_page_says_when_it_is_empty_and_fits_a_phone_when_it_is_not(console, connect):
    page = console.page
    page.set_viewport_size({"width": 375, "height": 700})
    for name, words in EMPTY_PAGES.items():
        console.open(name)
        expect(console.main).to_contain_text(words)

    stock_albums(connect(console.broker))
    for name, words in (dict.fromkeys(["", "topics", "unmatched"], "albums") | ALBUM_PAGES).items():
        console.open(name, topic="albums", subscription="classics")
        expect(console.main).to_contain_text(words)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, name
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Consumers").click()
    expect(console.rows("Consumers")).to_contain_text(["ann"])


def test_both_themes_pass_the_accessibility_rules_and_the_choice_is_kept(console, connect):
    stock_albums(connect(console.broker))
    page, backgrounds = console.page, {}
    for theme, names in {"light": ["message", "publish"], "dark": ["message", ""]}.items():
        page.emulate_media(color_scheme=theme)
        for name in names:
            console.open(name, topic="albums", subscription="classics")
            results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
            assert results.violations_count == 0, results.generate_report()
        backgrounds[theme] = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert backgrounds["light"] != backgrounds["dark"]

    page.get_by_label("Theme").select_option("light")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", backgrounds["light"])
    page.get_by_label("Theme").select_option("system")
    expect(page.locator("body")).to_have_css("background-color", backgrounds["dark"])
