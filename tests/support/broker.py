"""A `winnow serve` process on loopback, and its admin API."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from support.waiting import DEADLINE, wait_for_value, wait_until

MIB = 1 << 20
SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: ")


class Reply(NamedTuple):
    status: int
    body: Any  # Decoded if it is JSON, else text.


DEFAULT_NAMESPACE = "/admin/v2/namespaces/public/default"


def full_name(topic):
    return topic if "://" in topic else f"persistent://public/default/{topic}"


def topic_path(topic):
    return "/admin/v2/" + quote(full_name(topic).replace("://", "/"))


def subscription_path(topic, subscription):
    return f"{topic_path(topic)}/subscription/{quote(subscription, safe='')}"


@contextlib.contextmanager
def in_one_turn(broker):
    """What is sent meanwhile is all there when the broker next looks."""
    broker.process.send_signal(signal.SIGSTOP)
    try:
        status = Path(f"/proc/{broker.process.pid}/status")
        wait_until(lambda: "(stopped)" in status.read_text(), "the broker to stop")
        yield
    finally:
        broker.process.send_signal(signal.SIGCONT)


def _reserve_port():
    """A bound socket that never listens keeps strangers off the port while the broker is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def _inherited():
    return {name: value for name, value in os.environ.items() if not name.startswith("WINNOW_")}


class Broker:
    """Keeps its data, output and log in `folder`, and its ports, across restarts.

    `settings` maps SECTION.KEY to a value (None leaves it unset), `config` is the text of an INI file,
    and `env` adds environment variables. All three may be changed between runs.
    """

    def __init__(self, program, folder, settings=None, config=None, env=None):
        self.program = program
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self._holders = {name: _reserve_port() for name in ("listen.pulsar", "listen.amqp", "listen.http")}
        listeners = {name: f"127.0.0.1:{holder.getsockname()[1]}" for name, holder in self._holders.items()}
        self.settings = listeners | (settings or {})
        self.config = config
        self.env = env or {}
        self.process = None
        self.urls = {}

    # ---- The process ----

    def _spawn(self):
        assert self.process is None, "the broker is already running"
        command = [self.program, "serve", "--data-dir", self.data_dir]
        if self.config is not None:
            (self.folder / "winnow.ini").write_bytes(self.config.encode())
            command += ["--config", self.folder / "winnow.ini"]
        for name, value in self.settings.items():
            if value is not None:
                command += ["--set", f"{name}={value}"]
        with open(self.folder / "stdout", "wb") as out, open(self.folder / "stderr", "ab") as err:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=_inherited() | self.env
            )
        wait_until(lambda: self.output.endswith("\n") or self.process.poll() is not None, "the ready line")

    def _reap(self):
        process, self.process = self.process, None
        try:
            status = process.wait(DEADLINE)
        finally:
            process.kill()
        assert not SANITIZER_REPORT.search(self.log), self.log
        return status

    def start(self):
        self._spawn()
        if not self.output.startswith("winnow ready "):
            raise AssertionError(f"the broker ended with status {self._reap()}:\n{self.log}")
        self.urls = {url.split("://")[0]: url for url in self.output.split()[2:]}
        return self

    def start_expecting_refusal(self):
        """Returns what the broker logged before it gave up."""
        before = len(self.log)
        self._spawn()
        assert self.output == "", "the broker started"
        assert self._reap() > 0, self.log
        return self.log[before:]

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        status = self._reap()
        assert status == 0, f"the broker ended with status {status}:\n{self.log}"

    def kill(self):
        self.process.kill()
        status = self._reap()
        assert status == -signal.SIGKILL, f"the broker had ended with status {status}:\n{self.log}"

    def wait_for_end(self):
        """The status of a broker that stops by itself."""
        return self._reap()

    def restart(self, *, kill=False):
        if kill:
            self.kill()
        else:
            self.stop()
        self.start()

    def close(self):
        for holder in self._holders.values():
            holder.close()
        if self.process is not None:
            self.stop()

    def command(self, name, *arguments):
        """Runs `winnow NAME` on its data folder, to its end."""
        line = [self.program, name, "--data-dir", self.data_dir, *arguments]
        result = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE, env=_inherited())
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    # ---- What it shows ----

    @property
    def pulsar_url(self):
        return self.urls["pulsar"]

    @property
    def amqp_url(self):
        return self.urls["amqp"]

    @property
    def http_url(self):
        return self.urls["http"]

    def address(self, scheme):
        host, port = self.urls[scheme].split("://")[1].rsplit(":", 1)
        return host, int(port)

    @property
    def output(self):
        """Standard output of the latest run."""
        return (self.folder / "stdout").read_text()

    @property
    def log(self):
        """Standard error of all runs."""
        path = self.folder / "stderr"
        return path.read_text(errors="replace") if path.exists() else ""

    def wait_for_log(self, pattern):
        return wait_until(lambda: re.search(pattern, self.log), f"{pattern!r} in the log")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        user, system = fields[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def rss_bytes(self, *, peak=False):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{'VmHWM' if peak else 'VmRSS'}:\s*(\d+) kB", status)[1]) * 1024

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def disk_bytes(self):
        while True:
            try:
                return sum(path.stat().st_size for path in self.data_dir.rglob("*") if path.is_file())
            except FileNotFoundError:
                continue  # The cleaner deleted a file under the walk.

    # ---- The admin API ----

    def http(self, method, path, body=None):
        """Sends `body` as JSON, or as it is if it is bytes."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection(*self.address("http"), timeout=DEADLINE)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = text and "json" in response.getheader("Content-Type", "")
        return Reply(response.status, json.loads(text) if is_json else text)

    def admin(self, method, path, body=None):
        """A call that must succeed. Returns the reply's body."""
        reply = self.http(method, path, body)
        assert reply.status in (200, 204), f"{method} {path}: {reply}"
        return reply.body

    def refusal(self, method, path, body=None):
        """The status of a call that must fail with a reason."""
        reply = self.http(method, path, body)
        assert reply.status >= 400, reply
        assert reply.body["reason"]
        return reply.status

    def compact(self, topic):
        """Returns how it ended."""
        path = f"{topic_path(topic)}/compaction"
        self.admin("PUT", path)
        wait_until(lambda: self.admin("GET", path)["status"] != "RUNNING", "the compaction")
        return self.admin("GET", path)["status"]

    def stored(self, topic):
        return self.admin("GET", f"{topic_path(topic)}/internalStats")["numberOfEntries"]

    def create_partitioned_topic(self, topic, partitions):
        self.admin("PUT", f"{topic_path(topic)}/partitions", partitions)

    def create_subscription(self, topic, subscription, selector=None):
        body = {"properties": {"jms.selector": selector}} if selector else None
        self.admin("PUT", subscription_path(topic, subscription), body)

    def state_bytes(self):
        return self.admin("GET", "/api/v1/stats")["stateBytes"]

    def stats(self, topic, subscription=None):
        stats = self.admin("GET", f"{topic_path(topic)}/stats")
        return stats if subscription is None else stats["subscriptions"][subscription]

    def wait_for_stats(self, topic, subscription=None, **expected):
        def current():
            stats = self.stats(topic, subscription)
            return {name: stats[name] for name in expected}

        wait_for_value(current, expected)
