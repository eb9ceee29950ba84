"""The CPU time of a JVM's compiler threads. A broker that has run for hours spends none there, so a short
measurement must not count it."""

import bisect
import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

SAMPLE_SECONDS = 0.02


class Compilers:
    """Any other process has none, and so spends no time on them."""

    def __init__(self, pid: int) -> None:
        self.threads = []
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                if re.match(r"C\d CompilerThre", (thread / "comm").read_text()):
                    self.threads.append(thread)

    def cpu_seconds(self) -> float:
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in self.threads) / 1e9

    @contextlib.contextmanager
    def watched(self) -> Iterator[Callable[[float, float], float]]:
        """Yields a function for later: their CPU seconds in a span, given as a Unix time and a length."""
        samples = [(time.time(), self.cpu_seconds())]
        is_over = threading.Event()

        def sample() -> None:
            with contextlib.suppress(OSError):  # The broker has died, which its client will report.
                while self.threads and not is_over.is_set():
                    is_over.wait(SAMPLE_SECONDS)
                    samples.append((time.time(), self.cpu_seconds()))

        def spent_by(moment: float) -> float:
            return samples[max(0, bisect.bisect(samples, (moment,)) - 1)][1]

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield lambda start, length: spent_by(start + length) - spent_by(start)
        finally:
            is_over.set()
            sampler.join()
