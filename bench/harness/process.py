"""Runs other programs: a tool to its end, or a server for as long as it is needed."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import machine

PATIENCE_SECONDS = 120  # For a start, a stop or a stall; generous, because a prefix may slow the broker.
TOOL_SECONDS_MAX = 1200

Command = Sequence[str | Path]


class BenchError(Exception):
    """A measurement could not be made. The first line says why, and the rest is detail."""


@dataclass(frozen=True)
class Broker:
    pid: int
    urls: Mapping[str, str]  # By protocol.
    queue: str = "bench"  # The AMQP address of a durable queue.
    ready_ms: float = 0

    def address(self, protocol: str) -> tuple[str, int]:
        host, port = self.urls[protocol].partition("://")[2].split(":")
        return host, int(port)


def run_tool(*command: str | Path, what: str, given: str = "", seconds: float = TOOL_SECONDS_MAX) -> str:
    """Returns its output. `what` completes "could not ..."."""
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, text=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"could not {what} within {seconds:.0f} s") from error
    except FileNotFoundError as error:
        raise BenchError(f"could not {what}: {command[0]} is not installed") from error
    if done.returncode:
        complaint = (done.stderr.strip() + "\n" + done.stdout).strip()[:3000]
        raise BenchError(f"could not {what}: {complaint or f'status {done.returncode}'}")
    return done.stdout.strip()


class Server:
    """A running program, and the end of its output."""

    def __init__(self, process: "subprocess.Popen[str]", ready: str) -> None:
        self.process = process
        self.lines: deque[str] = deque(maxlen=30)
        self.ready_line = ""
        self.ready_at = 0.0
        self._has_news = threading.Event()
        self.reader = threading.Thread(target=self._read, args=[ready], daemon=True)
        self.reader.start()

    def _read(self, ready: str) -> None:
        for line in self.process.stdout or ():
            self.lines.append(line[:300].rstrip())
            if ready and not self.ready_line and re.search(ready, line):
                self.ready_at, self.ready_line = time.perf_counter(), line
                self._has_news.set()
        self._has_news.set()

    def await_ready_line(self) -> str:
        self._has_news.wait(PATIENCE_SECONDS)
        if not self.ready_line:
            raise BenchError("the broker printed no ready line")
        return self.ready_line

    def await_true(self, probe: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not probe():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise BenchError("the broker did not become ready")
            time.sleep(0.2)

    def stop_cleanly(self, pid: int) -> None:
        os.kill(pid, signal.SIGTERM)
        try:
            status = self.process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise BenchError("the broker did not stop") from error
        if status:
            raise BenchError(f"the broker stopped with status {status}")


@contextlib.contextmanager
def serving(
    command: Command, ready: str = "", env: Mapping[str, str] | None = None, folder: Path | None = None
) -> Iterator[Server]:
    """Kills its process group at the end. `ready` is a pattern for the line by which it says that it is."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=env,
        cwd=folder,
        start_new_session=True,
    )
    server = Server(process, ready)
    try:
        yield server
    except BenchError as error:
        server.reader.join(0.2)
        tail = "\n".join(server.lines.copy())
        raise BenchError(f"{error}\nThe end of its log:\n{tail}" if tail else str(error)) from error
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def on_loopback_only(broker: Broker) -> Broker:
    if exposed := machine.exposed_ports(broker.pid):
        raise BenchError(f"the broker listens beyond loopback, on port {exposed[0]}")
    return broker
