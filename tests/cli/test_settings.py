"""How `winnow serve` takes its settings from a file, variables and arguments."""

import re
import subprocess
from pathlib import Path

import pytest

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "settings.md").read_text()


@pytest.fixture
def serve(winnow, tmp_path):
    """Runs a `winnow serve` that is expected to end by itself."""
    any_ports = ["--set", "listen.pulsar=:0", "--set", "listen.amqp=:0", "--set", "listen.http=:0"]
    return lambda *arguments, env=None: subprocess.run(
        [winnow, "serve", *any_ports, *arguments],
        cwd=tmp_path,
        env=env or {},
        capture_output=True,
        text=True,
        timeout=30,
    )


def assert_refused(result, message):
    assert (result.returncode, result.stdout, result.stderr) == (2, "", f"winnow serve: {message}\n")


def test_the_page_ends_with_the_table_that_the_program_prints(winnow):
    table = subprocess.check_output([winnow, "help", "--print", "settings.md"], text=True)
    assert PAGE[PAGE.index("| Setting | Default |") :] == table, "run ./dev docs"


def test_help_gives_every_setting_with_its_default(serve):
    result = serve("--help", env={"WINNOW_LOG_LEVEL": "a fault that help ignores"})
    listed = re.findall(r"^  (\S+) = (.+)$", result.stdout, re.MULTILINE)
    assert result.returncode == 0
    assert ("limits.memory", "256MiB") in listed
    assert listed == re.findall(r"^\| `(\w+\.[\w.]+)` \| `([^`]+)` \|", PAGE, re.MULTILINE)


def test_the_example_on_the_page_starts_a_broker(start_broker):
    broker = start_broker({"listen.http": None}, config=re.search(r"```ini\n(.*?)```", PAGE, re.DOTALL)[1])
    assert list(broker.urls) == ["pulsar", "amqp"]


@pytest.mark.parametrize(
    ("variable", "argument", "host"),
    [(None, None, "127.0.0.2"), ("127.0.0.3:0", None, "127.0.0.3"), ("127.0.0.3:0", ":0", "127.0.0.1")],
)
def test_arguments_override_variables_which_override_the_file(start_broker, variable, argument, host):
    broker = start_broker(
        {"listen.http": argument},
        config="[listen]\nhttp = 127.0.0.2:0\n",
        env={"WINNOW_LISTEN_HTTP": variable} if variable else {},
    )
    assert broker.address("http")[0] == host
    assert broker.http("GET", "/healthz").status == 200


def test_the_variables_of_kubernetes_are_ignored(start_broker):
    env = {
        "WINNOW_PORT": "tcp://127.0.0.1:1",
        "WINNOW_SERVICE_HOST": "127.0.0.1",
        "WINNOW_PULSAR_PORT": "tcp://127.0.0.1:1",
        "WINNOW_PULSAR_SERVICE_PORT": "1",
    }
    assert start_broker(env=env).http("GET", "/healthz").status == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(serve, tmp_path, encoding, line_end):
    lines = ["; café", "", " [Limits] ", "\tMEMORY = “1 gib” # plenty", "[log]", "level = 'très'"]
    (tmp_path / "w.ini").write_bytes(line_end.join(lines).encode(encoding))
    assert_refused(
        serve("--config=w.ini"),
        "w.ini, line 6: log.level cannot be 'très': it takes error, warn, info or debug",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["--set", "limits.memroy=1GiB"],
            "--set limits.memroy=1GiB: there is no setting 'limits.memroy'; the nearest is 'limits.memory'",
        ),
        (
            ["--set=topic:a=b.ttl=30"],
            "--set topic:a=b.ttl=30: topic.ttl cannot be '30': it takes 1ms to 36500d, or none. "
            "A time needs a unit (ms, s, m, h or d), as in 30s",
        ),
        (["--set", "limits.memory"], "--set limits.memory: write SECTION.KEY=VALUE"),
        (["--set", "a\nb\x1b"], r"--set a\nb\x1b: write SECTION.KEY=VALUE"),
        (["--set"], "'--set' needs a value; see `winnow serve --help`"),
        (["--data-dir", "--help"], "'--data-dir' needs a value; see `winnow serve --help`"),
        (["--data-dir="], "--data-dir : data.dir cannot be '': it takes a path of 1 to 3000 bytes"),
        (["--port", "1"], "'--port' is not an option; see `winnow serve --help`"),
        (["w.ini"], "'w.ini' is not an option; see `winnow serve --help`"),
        (["--config=a", "--config=b"], "'--config' may be given only once; see `winnow serve --help`"),
        (["--config", "w.ini"], "cannot open the settings file 'w.ini': No such file or directory"),
        (["--config", "."], "cannot read the settings file '.': Is a directory"),
    ],
)
def test_a_bad_argument_stops_the_start_and_leaves_nothing(serve, tmp_path, arguments, message):
    assert_refused(serve(*arguments), message)
    assert list(tmp_path.iterdir()) == []


def test_a_bad_variable_is_named(serve):
    assert_refused(
        serve(env={"WINNOW_LIMITS_MEMORY": "1MiB"}),
        "variable WINNOW_LIMITS_MEMORY=1MiB: limits.memory cannot be '1MiB': it takes 8MiB to 1TiB",
    )


def test_an_oversized_file_is_refused(serve, tmp_path):
    (tmp_path / "w.ini").write_text("\n" * (2**20 + 1))
    assert_refused(serve("--config", "w.ini"), "the settings file 'w.ini' is over 1MiB")
