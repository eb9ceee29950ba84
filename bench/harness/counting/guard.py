"""Counts the instructions of the hot paths, and fails if one is over 10% above its kept figure.

Whatever disturbs callgrind's count only adds to it, so a path that is over is counted again, up to --runs
times, and the least stands. The kept figures hold for one compiler and kind of processor. On another, the
commit that last changed them is built and counted in their place.
"""

import dataclasses
import json
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import machine, tables
from harness.counting import callgrind, paths
from harness.process import BenchError, run_tool
from harness.session import ROOT, Session, new_parser, parse

KEPT = ROOT / "bench/instructions.json"
RISE_MAX = 0.10
# Callgrind counts each byte of `rep movsb` as an instruction, and glibc's use of it depends on the processor.
VECTOR_COPIES = ":".join(f"glibc.cpu.x86_rep_{each}_threshold={1 << 30}" for each in ("movsb", "stosb"))

Counts = dict[str, float]


def toolchain(program: Path) -> str:
    """Valgrind shows every processor with AVX2 as the same one, so libraries pick the same code on all."""
    comments = run_tool("readelf", "--string-dump=.comment", program, what="tell the compiler").splitlines()
    compiler = comments[-1].split("]")[-1].strip()
    has_avx2 = "avx2" in machine.proc_value("cpuinfo", "flags").split()
    return f"{platform.machine()}{' with AVX2' * has_avx2}, {compiler}"


def risen(counts: Counts, kept: Mapping[str, float]) -> list[str]:
    return [name for name, count in counts.items() if count > kept[name] * (1 + RISE_MAX)]


def least_counts(session: Session, names: Sequence[str], enough: Mapping[str, float] | None = None) -> Counts:
    """Counts each path in every run, or with `enough` only until it is within the limit."""
    least: Counts = {}
    for _ in range(session.runs):
        least |= {
            name: min(count, least.get(name, count)) for name, count in paths.count(session, names).items()
        }
        names = risen(least, enough) if enough else names
    return least


def read_kept(path: Path) -> tuple[str, Counts]:
    try:
        kept = json.loads(path.read_bytes())
        return kept["toolchain"], {name: float(kept["instructions"][name]) for name in paths.NAMES}
    except (ValueError, TypeError, KeyError) as error:
        raise BenchError(f"{path} lacks a figure ({error}): run ./dev bench instructions --keep") from error


def baseline(session: Session, names: Sequence[str], path: Path, revision: str | None) -> tuple[str, Counts]:
    if not revision:
        kept_for, kept = read_kept(path)
        if kept_for == toolchain(session.program):
            return "Kept", kept
        if callgrind.git("rev-parse", "--is-shallow-repository", what="look at the clone").startswith("true"):
            raise BenchError("the kept figures are another toolchain's, so run git fetch --unshallow first")
        revision = callgrind.git(
            "log", "-1", "--format=%H", "--", str(KEPT), what="find the kept figures' commit"
        )
    commit, program = callgrind.build_revision(revision, "evaluate")
    return commit, least_counts(dataclasses.replace(session, program=program), names)


def main(arguments: list[str]) -> int:
    parser = new_parser("instructions", __doc__, paths.NAMES)
    parser.add_argument("--keep", action="store_true", help="count all, and rewrite the kept figures")
    parser.add_argument("--kept", type=Path, default=KEPT, metavar="FILE", help="(bench/instructions.json)")
    parser.add_argument("--against", metavar="REVISION", help="build this git revision, and compare with it")
    args = parse(parser, arguments, paths.NAMES)
    if args.keep and (args.names or args.against):
        parser.error("--keep counts every path, and compares with nothing")
    session = Session(
        args.program, args.folder, args.runs, scale=0, prefix=["env", f"GLIBC_TUNABLES={VECTOR_COPIES}"]
    )
    names = args.names or paths.NAMES
    if args.keep:
        counts = {name: round(count, 2) for name, count in least_counts(session, names).items()}
        text = json.dumps({"toolchain": toolchain(args.program), "instructions": counts}, indent=2)
        args.kept.write_text(text + "\n")
        print(text)
        return 0

    title, kept = baseline(session, names, args.kept, args.against)
    counts = least_counts(session, names, kept)
    rows = (
        [name, f"{kept[name]:,.2f}", f"{count:,.2f}", f"{count / kept[name] - 1:+.1%}"]
        for name, count in counts.items()
    )
    print(tables.table(["Instructions a message", title, "Now", "Change"], rows), end="\n\n")
    if over := risen(counts, kept):
        print(f"Over {RISE_MAX:.0%} more: {', '.join(over)}. The profiles are in {callgrind.PROFILES}.")
        print("If that is worth it, run ./dev bench instructions --keep.")
    else:
        print(f"No path rose by over {RISE_MAX:.0%}.")
    return 1 if over else 0
