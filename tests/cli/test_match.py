"""`winnow match`."""

import os
import re
import select
import subprocess
from pathlib import Path

import pytest

OLD = '{"title": "Café", "year":1979}'
NEW = '{"title":"Thriller","year":1982}'
ALBUMS = f"{OLD}\n{NEW}\n{OLD}\n"


@pytest.fixture
def match(winnow):
    """Runs the command, and returns its status, its output as bytes and its errors as text."""

    def run(*arguments, rows=b""):
        data = rows.encode() if isinstance(rows, str) else rows
        command = [winnow, "match", *arguments]
        done = subprocess.run(command, input=data, capture_output=True, check=False, timeout=60)
        return done.returncode, done.stdout, done.stderr.decode()

    return run


def test_matching_lines_are_printed_unchanged(match, tmp_path):
    path = tmp_path / "albums.jsonl"
    path.write_bytes(ALBUMS.encode())
    expected = (0, f"{OLD}\n{OLD}\n".encode(), "")
    assert match("year < 1980", path) == expected
    assert match("year < 1980", rows=ALBUMS) == expected
    assert match("-year > -1980", "-", rows=ALBUMS) == expected
    assert match("--", "year < 1980", rows=ALBUMS.rstrip()) == expected
    assert match("", rows=f" {NEW} \r\n") == (0, f" {NEW} \r\n".encode(), "")


def test_no_match_is_status_1(match):
    assert match("year < 1900", rows=ALBUMS) == (1, b"", "")
    assert match("TRUE") == (1, b"", "")


@pytest.mark.parametrize(
    ("row", "selector"),
    [
        ('{"a":7}', "a / 2 = 3 AND NOT a = '7'"),
        ('{"a":7.0}', "a / 2 = 3.5"),
        ('{"a":"7"}', "a = '7' AND NOT a = 7"),
        ('{"a":true,"b":false,"c":"true"}', "a AND b = FALSE AND NOT c"),
        ('{"a":null,"b":{"c":1},"d":[1]}', "a IS NULL AND b IS NULL AND b.c IS NULL AND d IS NULL"),
        ('{"a.b":1,"trace-id":"t1"}', "a.b = 1 AND \"trace-id\" = 't1'"),
        ('{"a":1,"a":2}', "a = 2"),
        (r'{"a":"x\u0000y"}', "a LIKE 'x_y' AND a <> 'x'"),
        (r'{"\u00e9":"\ud83d\ude00"}', "é LIKE '_'"),
        (
            r'{"s":"\"18446744073709551616","a":18446744073709551616,"b":-9223372036854775809,"c":9007199254740993}',
            "s = '\"18446744073709551616' AND a > 1.8e19 AND b < -9e18 AND c <> 9007199254740992",
        ),
    ],
)
def test_fields_have_their_json_types(match, row, selector):
    assert match(selector, rows=row) == (0, f"{row}\n".encode(), "")


@pytest.mark.parametrize(
    "bad",
    [
        "{",
        "[1]",
        "7",
        '{"a":NaN}',
        '{"a":1e999}',
        '{"a":1} x',
        '{"a":1}\0x',
        r'{"\u0000":1}',
        "\x1b[31m",
        "[" * 100000,
    ],
    ids=lambda row: ascii(row[:12]),
)
def test_a_bad_row_is_named_and_the_rest_are_read(match, bad):
    status, output, errors = match("year < 1980", rows=f"{OLD}\n\n{bad}\n{OLD}\n")
    assert (status, output) == (2, f"{OLD}\n{OLD}\n".encode())
    assert errors.startswith("winnow match: standard input: line 3: not a JSON object")
    assert errors[:-1].isprintable()


@pytest.mark.parametrize(
    "saved",
    [
        ALBUMS.encode("utf-8-sig"),
        f"\ufeff{OLD}\n\ufeff{OLD}\n".encode(),
        f"\n \t\r\n{ALBUMS}\n\n".encode(),
        ALBUMS.replace("\n", "\r").encode(),
        ALBUMS.replace("\n", "\r\n").encode("utf-16"),
        f"\ufeff{ALBUMS}".encode("utf-16-be"),
        ALBUMS.encode("utf-16-le"),
        ALBUMS.encode("utf-32"),
    ],
    ids=["mark", "joined", "blank-lines", "cr", "utf-16", "utf-16-be", "utf-16-unmarked", "utf-32"],
)
def test_files_as_people_save_them_read_like_clean_ones(match, saved):
    assert match("title = 'Café'", rows=saved) == (0, f"{OLD}\n{OLD}\n".encode(), "")


def test_windows_1252_is_understood_and_printed_as_it_came(match):
    assert match("title = 'Café'", rows=ALBUMS.encode("cp1252")) == (
        0,
        f"{OLD}\n{OLD}\n".encode("cp1252"),
        "",
    )


def test_lines_may_straddle_reads(match):
    rows = [f'{{"n":{n},"pad":"{"x" * (n * n)}"}}\n' for n in range(0, 600, 7)]
    assert match("n % 2 = 0", rows="".join(rows)) == (0, "".join(rows[::2]).encode(), "")


def test_a_match_comes_out_while_the_input_is_still_open(winnow):
    command = [winnow, "match", "year > 1980"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(f"{NEW}\n{{".encode())
        assert select.select([process.stdout], [], [], 30)[0]
        assert process.stdout.readline() == f"{NEW}\n".encode()
        process.stdin.write(b"}\n")
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("selector", "column", "shown", "indent"),
    [
        ("a = 1 b", 7, "a = 1 b", 6),
        ("a = 1\n\tAND", 11, "a = 1  AND", 10),
        ("名前 == 1", 4, "名前 == 1", 5),
        (b"a = '\xff'", 6, "a = ' '", 5),
        ("a" * 500 + " == " + "b" * 500, 502, "..." + "a" * 49 + " == " + "b" * 23 + "...", 53),
    ],
    ids=["plain", "two-lines", "wide", "bad-utf-8", "long"],
)
def test_a_selector_error_has_a_caret_under_its_column(match, selector, column, shown, indent):
    status, output, errors = match(selector, rows=ALBUMS)
    reason, text, caret, hint = errors.splitlines()
    assert (status, output) == (2, b"")
    assert f"column {column}: " in reason
    assert (text, caret) == (f"  {shown}", f"  {' ' * indent}^")
    assert hint.startswith("hint: ")


def test_trouble_with_files_is_status_2(winnow, match, tmp_path):
    assert match("TRUE", tmp_path / "no") == (
        2,
        b"",
        f"winnow match: {tmp_path}/no: No such file or directory\n",
    )
    assert match("TRUE", tmp_path) == (2, b"", f"winnow match: {tmp_path}: Is a directory\n")
    with Path("/dev/full").open("wb") as full:
        command = [winnow, "match", "TRUE"]
        done = subprocess.run(
            command, input=b"{}\n", stdout=full, stderr=subprocess.PIPE, check=False, timeout=60
        )
    assert (done.returncode, done.stderr) == (
        2,
        b"winnow match: cannot write the output: No space left on device\n",
    )


def test_usage(match):
    status, output, _ = match("--help")
    assert status == 0
    assert b"Examples:" in output
    for arguments, says in [
        ((), "is needed"),
        (("a", "=", "1"), "in quotes"),
        (("-v", "a"), "not an option"),
    ]:
        status, output, errors = match(*arguments)
        assert (status, output) == (2, b"")
        assert says in errors


def test_the_documented_commands_print_what_the_page_shows(winnow):
    page = (Path(__file__).resolve().parents[2] / "docs/selectors.md").read_text("utf-8")
    examples = re.findall(r"```console\n\$ (.*?)\n(.*?)```", page, re.DOTALL)
    assert examples
    env = {**os.environ, "PATH": f"{winnow.parent}{os.pathsep}{os.environ['PATH']}"}
    for command, shown in examples:
        done = subprocess.run(
            ["sh", "-c", command], input=b"", capture_output=True, env=env, check=False, timeout=60
        )
        assert (done.stdout + done.stderr).decode() == shown
