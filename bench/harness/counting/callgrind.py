"""Runs a program under callgrind, and reads the counts."""

import contextlib
import dataclasses
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import ours
from harness.process import BenchError, Broker, run_tool
from harness.session import BUILD, ROOT, Session, say

PROFILES = BUILD / "callgrind"


def command(session: Session, profile: Path) -> list[str]:
    options = ["--quiet", "--tool=callgrind", "--compress-strings=no", "--compress-pos=no"]
    return [*session.prefix, "valgrind", *options, f"--callgrind-out-file={profile}"]


def instructions_in(profile: Path) -> int:
    """All but libuv's own. It spins while another thread wakes it, and valgrind runs one thread at a time."""
    total, is_libuv, is_call = 0, False, False
    for line in profile.read_text(errors="replace").splitlines():
        if line.startswith("ob="):
            is_libuv = "/libuv." in line
        elif (cost := re.fullmatch(r"\d+ (\d+)", line)) and not is_call and not is_libuv:
            total += int(cost[1])
        is_call = line.startswith("calls=")  # The next line repeats the callee's cost.
    if total == 0:
        raise BenchError(f"{profile} holds no counts")
    return total


def keep(profile: Path, name: str) -> int:
    """Leaves a copy for callgrind_annotate, and returns its count."""
    PROFILES.mkdir(parents=True, exist_ok=True)
    # It would take a call that was under way at the start for the caller's own cost.
    (PROFILES / name).write_bytes(re.sub(rb"(?m)^calls=0 .*\n.*\n", b"", profile.read_bytes()))
    return instructions_in(profile)


@dataclasses.dataclass
class Counter:
    """A broker under callgrind."""

    broker: Broker
    profile: Path
    dumps: int = 0

    def _tell(self, order: str) -> None:
        run_tool("vgdb", f"--pid={self.broker.pid}", order, what=f"have callgrind {order} its counts")

    def restart(self) -> None:
        self._tell("zero")

    def take(self, name: str) -> int:
        """The instructions since the last call, or the restart."""
        self._tell("dump")
        self.dumps += 1
        return keep(Path(f"{self.profile}.{self.dumps}"), name)


@contextlib.contextmanager
def counting(session: Session, settings: Sequence[str] = ()) -> Iterator[Counter]:
    with session.scratch() as scratch:
        profile = scratch / "profile"
        with ours.winnow(dataclasses.replace(session, prefix=command(session, profile)), settings) as broker:
            yield Counter(broker, profile)


def git(*arguments: str, what: str) -> str:
    return run_tool("git", "-C", ROOT, *arguments, what=what)


def build_revision(revision: str, *targets: str) -> tuple[str, Path]:
    """Builds it as ./dev build would, under build/against. Returns the commit and its program."""
    name = ["rev-parse", "--verify", "--short=12", "--end-of-options", f"{revision}^{{commit}}"]
    commit = git(*name, what=f"find the revision {revision!r}")
    folder = BUILD / "against" / commit
    say(f"building {commit}")
    if not (folder / "build/build.ninja").is_file():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile() as archive:
            git("archive", "-o", archive.name, commit, what=f"export {commit}")
            run_tool("tar", "-xf", archive.name, "-C", folder, what=f"unpack {commit}")
        run_tool("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", what=f"configure {commit}")
    run_tool("ninja", "-C", folder / "build", "winnow", *targets, what=f"build {commit}")
    return commit, folder / "build/winnow"
