"""Starts Winnow, and the bare relay."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import machine
from harness.process import Broker, serving
from harness.session import Session


def urls_in(ready_line: str) -> dict[str, str]:
    return {url.partition("://")[0]: url for url in ready_line.split() if "://" in url}


@contextlib.contextmanager
def winnow_on(session: Session, data: Path, settings: Sequence[str] = ()) -> Iterator[Broker]:
    """With default settings but for those given, whatever the environment says."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("WINNOW_")}
    command: list[str | Path] = [*session.prefix, session.program, "serve", "--data-dir", data]
    for setting in (*(f"listen.{each}=127.0.0.1:0" for each in ("pulsar", "amqp", "http")), *settings):
        command += ["--set", setting]
    started = time.perf_counter()
    with serving(command, "^winnow ready ", env) as server:
        urls = urls_in(server.await_ready_line())
        # A prefix such as perf runs the broker as its child, while valgrind becomes the broker.
        *_, pid = machine.lineage(server.process.pid)
        yield Broker(pid, urls, ready_ms=(server.ready_at - started) * 1000)
        server.stop_cleanly(pid)


@contextlib.contextmanager
def winnow(session: Session, settings: Sequence[str] = ()) -> Iterator[Broker]:
    with session.scratch() as data, winnow_on(session, data, settings) as broker:
        yield broker


@contextlib.contextmanager
def relay(session: Session) -> Iterator[Broker]:
    with (
        session.scratch() as data,
        serving([session.helper("relay"), data / "log"], "^relay ready ") as server,
    ):
        yield Broker(server.process.pid, urls_in(server.await_ready_line()))
