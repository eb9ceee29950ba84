"""What is made from the table of commands: parsing, --help, the man page, the reference and completion."""

import itertools
import re
import shlex
import socket
import subprocess

import pytest

from support.manual import ROOT
from support.waiting import wait_until

COMMANDS = [
    "serve",
    "publish",
    "consume",
    "browse",
    "stats",
    "explain",
    "match",
    "bench",
    "check",
    "repair",
    "help",
]
COMPLETION = ROOT / "packaging" / "completion"


def test_every_command_and_option_is_in_the_help_the_man_page_and_the_completion(offline):
    assert re.findall(r"^  (\w+) ", offline("--help").output, re.MULTILINE) == COMMANDS
    source = offline("help", "--print", "winnow.1").raw
    typeset = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou"], input=source, capture_output=True
    )
    assert (typeset.returncode, typeset.stderr) == (0, b"")
    page = typeset.stdout.decode()
    sections = dict(re.findall(r"^   winnow (\w+)(.*?)(?=^ {0,3}\S)", page, re.MULTILINE | re.DOTALL))
    assert list(sections) == COMMANDS
    assert "limits.memory = 256MiB" in page
    for command in COMMANDS:
        text = offline("help", command).output
        options = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text.split("Options, with")[1], re.M)
        assert "Exit status" in text
        assert options == [line.split("\t")[0] for line in offline("complete", "--", command, "--").lines[1:]]
        assert set(options[:-1]) <= set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", sections[command], re.M))
        example = re.search(r"Examples:\n(?:  winnow bench\n)?  (.*)", text)[1]
        assert example in sections[command]


def test_the_page_ends_with_the_reference_that_the_program_prints(offline):
    page = (ROOT / "docs" / "commands.md").read_text()
    assert page[page.index("## Reference") :] == offline("help", "--print", "commands.md").output, (
        "run ./dev docs"
    )


def test_the_printed_settings_file_starts_a_broker_with_its_settings_commented_or_not(offline, start_broker):
    text = offline("help", "--print", "winnow.ini").output
    start_broker(config=text)
    uncommented = re.sub(r"^;(?!path|settings\.)", "", text, flags=re.MULTILINE)
    assert "\nmemory = 256MiB\n" in uncommented
    start_broker(config=uncommented)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("stast", "winnow: there is no command 'stast'; the nearest is 'stats'"),
        ("publish", "TOPIC is needed"),
        ("publish t x -p year", "--property year: write NAME=VALUE"),
        ("publish t x -f in.jsonl", "not for a BODY"),
        ("publish t -f in.jsonl", "in.jsonl: No such file or directory"),
        ("consume t --selecter a", "'--selecter' is not an option; the nearest is '--selector'"),
        ("consume t --selector a = 1", "'=' is left over: text with spaces goes in quotes"),
        ("consume t --selector a==1", "bad selector: column 2: "),
        ("consume t --idle 5", "A time needs a unit"),
        ("consume t -n0", "--count cannot be '0'"),
        ("consume t -n 1 -n 2", "'--count' may be given only once"),
        ("consume t --type queue", "it takes exclusive, shared, failover or key_shared"),
        ("consume t --json=yes", "'--json' takes no value"),
        ("consume t", "must give the broker's pulsar:// URL"),
        ("browse t --unmatched", "needs --subscription"),
        ("stats", "must give the broker's http:// URL"),
        ("stats -s a", "needs a TOPIC"),
        ("explain t", "give the ID of a message, --subscription or --selector"),
        ("explain t 1:3 --consumer c", "needs --subscription"),
        ("explain t 1:3 --current a", "are for a dry run"),
    ],
)
def test_a_wrong_argument_is_named(offline, line, says):
    refused = offline(*line.split(), status=2)
    assert says in refused.errors
    assert refused.output == ""


def test_a_port_that_is_closed_silent_or_of_the_other_protocol_is_status_3(cli, broker):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{port.getsockname()[1]}"
        for says in ("cannot connect", "no answer in 200 ms"):
            for command, scheme in (("consume", "pulsar"), ("stats", "http")):
                failed = cli(command, "t", "--url", f"{scheme}://{address}", "--timeout", "200ms", status=3)
                assert says in failed.errors
            port.listen()
    cli("consume", "t", "--url", broker.http_url.replace("http", "pulsar"), status=3)
    cli("stats", "--url", broker.pulsar_url.replace("pulsar", "http"), status=3)


# Ctrl-T writes the line that is being edited to a file, and clears it.
SHELLS = {
    "bash": (
        ["bash", "--norc", "-i"],
        f"source '{COMPLETION}/winnow.bash'\n"
        """bind -x '"\\C-t": printf "%s\\n" "$READLINE_LINE" >>lines; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "-fi"],
        f"fpath=('{COMPLETION}' $fpath); autoload compinit; compinit -uD\n"
        "note() { print -r -- $BUFFER >>lines; BUFFER= }; zle -N note; bindkey -e '^T' note",
    ),
}


@pytest.fixture(params=SHELLS)
def press_tab(request, cli, tmp_path):
    """Types a line and a tab into a real shell, and gives what the line has become."""
    command, setup = SHELLS[request.param]
    (tmp_path / "setup").write_text(setup + "\nPS1='prompt''> '\n")
    lines = tmp_path / "lines"
    lines.touch()
    terminal = cli.terminal(*command)
    terminal.type("source ./setup\n")
    terminal.wait_for("prompt> ")
    numbers = itertools.count()

    def press(typed):
        number = next(numbers)
        terminal.type(f"{typed}\t\x14")
        return wait_until(lambda: lines.read_text().splitlines()[number:], f"{typed}:\n{terminal.screen}")[0]

    return press


def test_the_shell_completes_commands_options_and_their_values(press_tab, tmp_path):
    (tmp_path / "my albums.jsonl").touch()
    (tmp_path / "mystery").mkdir()
    for typed, added in [
        ("winnow pu", "blish "),
        ("winnow help ex", "plain "),
        ("winnow --v", "ersion "),
        ("winnow consume albums --selector 'a = 1' --ty", "pe "),
        ("winnow consume albums --type k", "ey_shared "),
        ("winnow consume albums --type=f", "ailover "),
        ("winnow bench --compression zs", "td "),
        ("winnow serve --set limits.mem", "ory="),
        ("winnow check --data-dir my", "stery/"),
        ("winnow serve --config=my\\ ", "albums.jsonl "),
        ("winnow match 'a = 1' my\\ ", "albums.jsonl "),
        ("winnow consume albums --count ", ""),
    ]:
        assert press_tab(typed) == typed + added


def test_the_shell_completes_the_brokers_names_and_runs_none(press_tab, broker, tmp_path):
    broker.create_subscription("albums", "a $(touch ran):b")
    broker.create_subscription("albums", "z\u202e")
    broker.create_subscription("persistent://shop/eu/orders", "packers")
    assert press_tab("winnow stats al") == "winnow stats albums "
    assert press_tab("winnow browse persistent://sh") == "winnow browse persistent://shop/eu/orders "
    assert press_tab("winnow browse persistent://shop/eu/orders -s ").endswith(" -s packers ")
    assert shlex.split(press_tab("winnow stats albums -s "))[-1] == "a $(touch ran):b"
    assert not (tmp_path / "ran").exists()
