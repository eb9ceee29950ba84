"""Installs the rivals under build/rivals, each when it is first needed or its sources have changed."""

import functools
import hashlib
import re
import shutil
from pathlib import Path

from harness.process import run_tool
from harness.session import BUILD, ROOT, say

RIVALS = BUILD / "rivals"
JAVA = ROOT / "bench/java"
RABBITMQ_VERSION = "4.2.5"


def version_of(name: str) -> str:
    if name == "rabbitmq":
        return RABBITMQ_VERSION
    return str(re.findall("<rival.version>(.*)<", (JAVA / name / "pom.xml").read_text())[0])


def _from_maven(name: str) -> None:
    goals = ["compile", "dependency:copy-dependencies"]
    run_tool(
        "mvn", "--batch-mode", "--quiet", "-f", JAVA / name / "pom.xml", *goals, what="install it from Maven"
    )


def _from_conda_forge(name: str) -> None:
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    package = f"rabbitmq-server={RABBITMQ_VERSION}"
    run_tool(
        "micromamba",
        "create",
        *options,
        "--prefix",
        RIVALS / name,
        package,
        what="install it from conda-forge",
    )


@functools.cache
def home_of(name: str) -> Path:
    home = RIVALS / name
    sources = [JAVA / "pom.xml", *sorted((JAVA / name).rglob("*.*"))] if name != "rabbitmq" else []
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    wanted, stamp = f"{home} {version_of(name)} {digest}", home / "installed"
    if not stamp.is_file() or stamp.read_text() != wanted:
        say(f"installing {name} {version_of(name)} in {home}")
        shutil.rmtree(home, ignore_errors=True)
        (_from_maven if sources else _from_conda_forge)(name)
        stamp.write_text(wanted)
    return home


def class_path(name: str) -> str:
    return f"{home_of(name)}/classes:{home_of(name)}/dependency/*"
