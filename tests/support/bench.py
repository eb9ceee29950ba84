"""Runs `./dev bench`, and `winnow bench` directly or through a relay that spoils frames."""

import contextlib
import json
import os
import select
import shlex
import socket
import socketserver
import subprocess
import sys
import threading

from support.broker import SANITIZER_REPORT
from support.manual import ROOT
from support.waiting import DEADLINE


def bench(winnow, url, options=""):
    command = [winnow, "bench", "--url", url, *shlex.split(options)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * DEADLINE, check=False)
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


def passing(winnow, url, options):
    done = bench(winnow, url, f"--json {options}")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def failing(winnow, url, options=""):
    done = bench(winnow, url, options)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    return done.stderr


def harness(winnow, *arguments, **env):
    """Runs what `./dev bench` does."""
    env = os.environ | {"WINNOW": str(winnow), "PYTHONPATH": str(ROOT / "bench")} | env
    command = [sys.executable, "-m", "harness", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=280, check=False)


def url_of(scheme, address):
    return f"{scheme}://{address[0]}:{address[1]}"


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream, contextlib.suppress(ConnectionError):
            peer = {self.request: upstream, upstream: self.request}
            while True:
                for source in select.select(list(peer), [], [])[0]:
                    start = source.recv(4, socket.MSG_WAITALL)
                    if not start:
                        return
                    peer[source].sendall(self.server.pass_on(start, source, source is upstream))


@contextlib.contextmanager
def relay_to(broker, scheme, pass_on):
    """Yields a URL. `pass_on(start, source, from_broker)` gets the first four bytes of each frame, reads the
    rest from the socket, and returns the bytes to send on."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.upstream, server.pass_on = broker.address(scheme), pass_on
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield url_of(scheme, server.server_address)
        finally:
            server.shutdown()
