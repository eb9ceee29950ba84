"""Runs the program's commands against a broker: into pipes, on a terminal, or typed into a shell."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios
from typing import NamedTuple

from support.broker import SANITIZER_REPORT
from support.waiting import DEADLINE, wait_until

ALBUMS = [
    {"title": "Abbey Road", "artist": "The Beatles", "releaseYear": 1969},
    {"title": "Thriller", "artist": "Michael Jackson", "releaseYear": 1982},
    {"title": "Rumours", "artist": "Fleetwood Mac", "releaseYear": 1977},
    {"title": "Homogenic", "artist": "Björk", "releaseYear": 1997},
]

# Sets the title, clears the screen by ESC and by C1, rings, rubs out, and reverses the reading order.
HOSTILE = "a\x1b]0;title\x07b\x1b[2Jc\x9b2Jd\x7f\r\n\te\u202ef"
HOSTILE_SHOWN = r"a\x1b]0;title\x07b\x1b[2Jc\u009b2Jd\x7f\r\n\te\u202ef"


def assert_harmless(text):
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text), text


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


class Outcome(NamedTuple):
    status: int
    raw: bytes
    errors: str

    @property
    def output(self):
        return self.raw.decode()

    @property
    def lines(self):
        return self.output.split("\n")[:-1]

    @property
    def objects(self):
        return [json.loads(line) for line in self.lines]


class Terminal:
    """A process whose controlling terminal is a pseudo-terminal."""

    def __init__(self, command, env, cwd, columns=200, stdin=None):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--wait", *(["--ctty"] if stdin is None else []), *command],
            stdin=slave if stdin is None else stdin,
            stdout=slave,
            stderr=slave,
            env=env,
            cwd=cwd,
        )
        os.close(slave)
        self._seen = b""
        self._has_ended = False

    @property
    def screen(self):
        """All that it has written."""
        while not self._has_ended and select.select([self._master], [], [], 0)[0]:
            try:
                self._seen += os.read(self._master, 65536)
            except OSError:
                self._has_ended = True
        return self._seen.decode(errors="replace").replace("\r\n", "\n")

    def type(self, keys):
        os.write(self._master, keys.encode())

    def wait_for(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen), f"{pattern!r} on the terminal")

    def finish(self):
        wait_until(lambda: self.screen is not None and self._has_ended, "the terminal to close")
        assert not SANITIZER_REPORT.search(self.screen), self.screen
        return Outcome(self.process.wait(DEADLINE), self.screen.encode(), "")

    def close(self):
        os.close(self._master)
        self.process.kill()
        self.process.wait()


class Commands:
    """WINNOW_URL is always set, so that no command can reach a broker but the test's own."""

    def __init__(self, program, folder, urls):
        self.program, self.folder = program, folder
        self.env = {
            "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "TERM": "xterm",
            "WINNOW_URL": urls,
        }
        self._cleanup = contextlib.ExitStack()

    def close(self):
        self._cleanup.close()

    def _spawn(self, command, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, env=self.env, cwd=self.folder, **pipes | streams)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def start(self, *arguments, **streams):
        return self._spawn([self.program, *arguments], **streams)

    def finish(self, process, given=None):
        output, errors = process.communicate(given.encode() if isinstance(given, str) else given, DEADLINE)
        outcome = Outcome(process.returncode, output or b"", errors.decode())
        assert not SANITIZER_REPORT.search(outcome.errors), outcome.errors
        return outcome

    def __call__(self, *arguments, given=None, status=0, **streams):
        outcome = self.finish(self.start(*arguments, **streams), given)
        assert outcome.status == status, outcome
        return outcome

    def shell(self, script):
        return self.finish(self._spawn(["bash", "-o", "pipefail", "-ec", script]))

    def terminal(self, *command, **options):
        return self._cleanup.enter_context(
            contextlib.closing(Terminal(command, self.env, self.folder, **options))
        )

    def on_terminal(self, *arguments, status=0, columns=200):
        outcome = self.terminal(self.program, *arguments, columns=columns).finish()
        assert outcome.status == status, outcome.output
        return outcome

    def publish(self, topic, rows, *options):
        return self("publish", topic, *options, given=json_lines(rows))

    def stored(self, topic, count, *options):
        """The first messages of a topic, as `consume --json` prints them."""
        return self("consume", topic, "--from", "earliest", "-n", str(count), "--json", *options).objects
