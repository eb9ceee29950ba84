"""Picks the command, and turns a failure into a message and an exit status."""

import signal
import sys

from harness import command
from harness.counting import guard, plugin_cost
from harness.process import BenchError

COMMANDS = {"instructions": guard.main, "plugin-cost": plugin_cost.main}


def main(arguments: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that brokers and their data go too.
    try:
        if arguments and arguments[0] in COMMANDS:
            return COMMANDS[arguments[0]](arguments[1:])
        return command.main(arguments)
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("bench: interrupted", file=sys.stderr)
    return 2


sys.exit(main(sys.argv[1:]))
