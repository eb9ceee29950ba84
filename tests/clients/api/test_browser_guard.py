"""No other web site can drive or read the broker through a browser.

Every request goes to the test's own broker: the names stand only in its headers.
"""

import socket

import pytest

from support.broker import topic_path
from support.stock import TOPIC
from support.waiting import DEADLINE

OWN = "127.0.0.1:8080"
READ, CHANGE = ("GET", "/api/v1/topics"), ("PUT", topic_path(TOPIC))


def head_of(broker, request, *headers):
    with socket.create_connection(broker.address("http"), DEADLINE) as connection:
        lines = ["{} {} HTTP/1.1".format(*request), *headers, "Connection: close", "", ""]
        connection.sendall("\r\n".join(lines).encode())
        return connection.makefile("rb").read().decode().partition("\r\n\r\n")[0]


def status_of(broker, request, *headers):
    return int(head_of(broker, request, *headers).split()[1])


def test_foreign_host_is_refused_on_every_kind_of_route(start_broker):
    broker = start_broker({"listen.http_hosts": "broker.example, Second.example"})
    ours = [
        OWN,
        "localhost",
        "LOCALHOST:1",
        "app.localhost:80",
        "[::1]:8080",
        "broker.example:443",
        "second.EXAMPLE",
    ]
    assert {status_of(broker, READ, f"Host: {host}") for host in ours} == {200}
    foreign = [
        "rebound.example:8080",
        "localhost.example",
        "127.0.0.1.example",
        "notlocalhost",
        "a.broker.example",
    ]
    foreign += ["localhost:80@rebound.example", "rebound.example/.localhost", "1" * 400 + ".example"]
    for request in (READ, CHANGE, ("GET", "/metrics"), ("GET", "/")):
        for host in foreign:
            assert status_of(broker, request, f"Host: {host}", f"Origin: http://{host}") == 403, host
            assert status_of(broker, request, f"host: {host}") == 403, host
    assert status_of(broker, READ, f"Host: {OWN}", "Host: rebound.example") == 400
    assert broker.admin(*READ)["total"] == 0


def test_only_our_own_pages_may_read_or_change(broker):
    foreign = ["Origin: http://site.example", "Origin: null", "origin: http://127.0.0.1:3000", "Origin:"]
    foreign += [
        f"Origin: http://{OWN}.site.example",
        "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site",
    ]
    for request in (READ, CHANGE, ("OPTIONS", READ[1])):
        assert {status_of(broker, request, f"Host: {OWN}", header) for header in foreign} == {403}
    assert status_of(broker, READ, "Origin: http://") == 403
    assert broker.admin(*READ)["total"] == 0

    own = [f"Host: {OWN}", f"Origin: http://{OWN}", "Sec-Fetch-Site: same-origin"]
    assert [status_of(broker, request, *own) for request in (READ, CHANGE)] == [200, 204]


def test_another_site_may_link_to_a_page_but_not_embed_it(broker):
    link = [f"Host: {OWN}", "Sec-Fetch-Site: cross-site"]
    assert status_of(broker, READ, *link, "Sec-Fetch-Dest: document") == 200
    assert status_of(broker, CHANGE, *link, "Sec-Fetch-Dest: document") == 403
    assert status_of(broker, READ, *link, "Sec-Fetch-Dest: iframe") == 403
    head = head_of(broker, READ, f"Host: {OWN}")
    for header in ("X-Frame-Options: DENY", "Cross-Origin-Resource-Policy: same-origin", "nosniff"):
        assert header in head
    assert "Access-Control" not in head


@pytest.mark.parametrize("hosts", ["broker.example:8080", "http://broker.example", "*", "a,,b"])
def test_setting_takes_only_names(new_broker, hosts):
    assert "host names without ports" in new_broker({"listen.http_hosts": hosts}).start_expecting_refusal()
