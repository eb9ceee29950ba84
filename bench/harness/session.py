"""What one invocation was asked for, and the options that every command has."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.process import BenchError

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
RUN_SECONDS = 3
GIB = 1 << 30


@dataclass(frozen=True)
class Session:
    program: Path
    folder: Path
    runs: int = 1
    scale: float = 1
    prefix: Sequence[str] = ()
    rivals: Collection[str] = ()
    stream_events: int = 0
    warm_up_seconds: float = 0

    @property
    def is_judged(self) -> bool:
        return self.scale >= 1 and not self.prefix

    @property
    def run_seconds(self) -> int:
        return self.scaled(RUN_SECONDS)

    def scaled(self, size: int, least: int = 1) -> int:
        return max(least, round(size * self.scale))

    def helper(self, name: str) -> Path:
        """A program or plugin of bench/, which is built beside the broker."""
        if not (path := self.program.parent / "bench" / name).is_file():
            raise BenchError(f"{path} is missing: run ./dev build")
        return path

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A new folder on the disk under test, which is deleted afterwards."""
        self.folder.mkdir(parents=True, exist_ok=True)
        needed_gib = 1 + self.scale * max(6, 1 + self.runs)
        if shutil.disk_usage(self.folder).free < needed_gib * GIB:
            raise BenchError(f"{self.folder} needs {needed_gib:.0f} GiB free: make room, or lower --scale")
        with tempfile.TemporaryDirectory(prefix="bench-", dir=self.folder) as folder:
            yield Path(folder)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def new_parser(command: str, about: str | None, names: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"./dev bench {command}".strip(),
        description=about,
        epilog="WINNOW names the program (build/winnow).\n"
        "Exit status: 0 if no target was missed, 1 if one was, 2 if a run failed.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}")
    parser.add_argument("--runs", type=int, default=3, help="runs of each (3)")
    parser.add_argument("--folder", type=Path, default=BUILD, help="where the brokers' data goes (build/)")
    return parser


def parse(
    parser: argparse.ArgumentParser, arguments: list[str], names: Collection[str]
) -> argparse.Namespace:
    args = parser.parse_intermixed_args(arguments)
    args.program = Path(os.environ.get("WINNOW") or BUILD / "winnow").resolve()
    args.folder = args.folder.resolve()
    if unknown := [name for name in args.names if name not in names]:
        parser.error(f"there is no workload {unknown[0]!r}: choose from {', '.join(names)}")
    if not 1 <= args.runs <= 50:
        parser.error("--runs must be from 1 to 50")
    if not args.program.is_file():
        parser.error(f"{args.program} is missing: run ./dev build, or set WINNOW")
    return args
