"""The console in a browser tab, and brokers with something to look at."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect
from proton import Delivery

from support import bulk, frames
from support.qpid import text
from support.stock import SHARED, message, take

ALBUMS = [
    ("Abbey Road", {"releaseYear": 1969, "genre": "rock"}),
    ("Thriller", {"releaseYear": 1982, "genre": "pop", "Label": "Epic"}),
    ("Rumours", {"releaseYear": 1977, "genre": "rock"}),
]
OLDIES = "genre IN ('rock', 'pop') AND (releaseYear < 1980 OR label = 'Epic')"


class Console:
    """Notes every fault of a script, breach of the policy, alert and request to elsewhere in `faults`."""

    def __init__(self, page, broker):
        self.page, self.broker = page, broker
        self.faults = []
        page.on("pageerror", self.faults.append)
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    def _note_message(self, logged):
        is_of_the_api = "/api/v1/" in logged.location["url"]  # The browser logs each refusal.
        if logged.type == "error" and not is_of_the_api:
            self.faults.append(logged.text)

    def _note_request(self, request):
        if not request.url.startswith((f"{self.broker.http_url}/", "data:")):
            self.faults.append(request.url)

    def open(self, name="", **parameters):
        """Returns once the page has drawn all its parts."""
        address = f"{self.broker.http_url}/#/{name}?{urlencode(parameters)}"
        if self.page.url.startswith(self.broker.http_url):
            self.page.evaluate(
                """address => address === location.href || new Promise(changed => {
                    addEventListener("hashchange", () => changed(), {once: true});
                    location.href = address;
                })""",
                address,
            )
        else:
            self.page.goto(address)
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    @property
    def main(self):
        return self.page.locator("main")

    def rows(self, table):
        return self.page.locator(f"table[aria-label='{table}'] tbody tr")

    def tile(self, label):
        return self.page.locator(".tile", has=self.page.get_by_text(label, exact=True)).locator(".tile-value")

    def field(self, label):
        return self.main.get_by_label(label, exact=True).and_(self.page.locator("input, select, textarea"))

    def click(self, name):
        self.main.locator("a, button").filter(has_text=re.compile(f"^{re.escape(name)}$")).first.click()


def stock_albums(app):
    """Ann has had two albums. Nobody selects Thriller."""
    ann = app.subscribe(SHARED, OLDIES, topic="albums", name="classics", consumer_name="ann")
    app.publish([message(title, properties) for title, properties in ALBUMS], topic="albums")
    assert len(take(ann, 2)) == 2
    app.expect_settled("classics", "albums", unmatched=1)
    return ann


def stock_dead_letters(peer, bodies, queue="jobs"):
    peer.send(queue, [text(body, {"n": n}) for n, body in enumerate(bodies)])
    receiver = peer.receiver(queue)
    for each in receiver.take(len(bodies), accept=False):
        each.settle(Delivery.REJECTED)
    receiver.close()
    peer.broker.wait_for_stats(f"DLQ.{queue}", "jms-queue", msgBacklog=len(bodies))


def stock_subscriptions(client, topic, count):
    """`client` is a Bulk. The consumer of the subscription customer-N selects `customer = N`."""
    client.request_all(
        [
            frames.frame(
                "subscribe",
                consumer=n,
                properties=frames.pairs(
                    {"jms.selector": f"customer = {n}", "jms.selector.reject.action": "drop"}
                ),
                **bulk.subscription(topic, SHARED) | {"subscription": f"customer-{n}"},
            )
            for n in range(count)
        ]
    )
