"""The Debian package and `cmake --install`, each unpacked in a scratch folder and used from there alone."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.broker import Broker
from support.manual import ROOT, code_block
from support.stock import expect, message

pytestmark = pytest.mark.heavy


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done
    return done.stdout


def unpack_package(build, folder):
    package = run(ROOT / "tools/package.sh", build, folder).strip()
    run("dpkg-deb", "--raw-extract", package, folder / "root")
    return folder / "root"


def use_installation(prefix, folder, closing, connect, config=None):
    """Builds what docs/installing.md does, loads the plugin, and runs the albums."""
    manual = prefix / "share/doc/winnow"
    env = os.environ | {
        "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
        "CMAKE_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
    }
    folder.mkdir()
    shutil.copy(manual / "plugins/template/minimum.c", folder)
    (folder / "example.c").write_text(code_block("docs/selectors.md", "c", "wn_selector_compile"))
    (folder / "CMakeLists.txt").write_text(code_block("docs/installing.md", "cmake", "find_package"))
    script = code_block("docs/installing.md", "sh", "pkg-config") + "cmake -G Ninja -B made; ninja -C made"
    run("sh", "-ec", script, cwd=folder, env=env)
    for example in ("example", "made/example"):
        assert run(folder / example, env=env) == "1978\n1979\n"
    shipped = Path(run("pkg-config", "--variable=plugindir", "winnow", env=env).strip())
    assert sorted(each.stem for each in shipped.iterdir()) == sorted(
        each.stem for each in ROOT.glob("plugins/*.c")
    )

    settings = {}
    for topic, plugin in (("by-hand", "minimum.so"), ("by-cmake", "made/libminimum.so")):
        keys = {"factory": "minimum", "path": folder / plugin, "settings.bytes": 5, "topics": topic}
        settings |= {f"dispatcher:{topic}.{key}": value for key, value in keys.items()}
    broker = closing(Broker(prefix / "bin/winnow", folder / "broker", settings, config)).start()
    app = connect(broker)
    for topic in ("by-hand", "by-cmake"):
        app.publish(map(message, ["Bad", "Rumours", "So", "Thriller"]), topic)
        expect(app.subscribe(topic=topic), ["Rumours", "Thriller"])
    printed = run(sys.executable, manual / "examples/python/albums.py", broker.pulsar_url, cwd=folder)
    assert re.findall(r"oldies: (.*) \(", printed) == ["Abbey Road", "Rumours", "Off the Wall"]
    assert re.findall(r"eighties: (.*) \(", printed) == ["Thriller", "Purple Rain"]


def test_cmake_installs_a_tree_that_works_wherever_it_is_moved(winnow, tmp_path, closing, connect):
    run("cmake", "--install", winnow.parent, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for name in ("man/man1/winnow.1", "bash-completion/completions/winnow", "zsh/site-functions/_winnow"):
        assert (prefix / "share" / name).is_file()
    use_installation(prefix, tmp_path / "work", closing, connect)


def test_the_package_has_all_that_the_service_and_a_plugin_need(winnow, tmp_path, closing, connect):
    root = unpack_package(winnow.parent, tmp_path)
    run("md5sum", "--check", "--quiet", "DEBIAN/md5sums", cwd=root)
    control = (root / "DEBIAN/control").read_text()
    assert not re.search("@[A-Z]+@", control)
    assert re.search(r"^Depends: .*libuv1.*adduser$", control, re.MULTILINE)
    assert (root / "usr/share/man/man1/winnow.1.gz").is_file()
    assert (root / "usr/share/zsh/vendor-completions/_winnow").is_file()

    unit = (root / "lib/systemd/system/winnow.service").read_text()
    program, *arguments, settings_path = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.MULTILINE)[1])
    assert (program, arguments) == ("/usr/bin/winnow", ["serve", "--config"])
    assert (root / "DEBIAN/conffiles").read_text().split() == [settings_path]
    config = (root / settings_path.lstrip("/")).read_text()
    assert re.findall(r"^\w.*", config, re.MULTILINE) == ["dir = /var/lib/winnow"]
    assert "\nStateDirectory=winnow\n" in unit
    use_installation(root / "usr", tmp_path / "work", closing, connect, config)
