"""What Linux tells of this machine and its processes."""

import contextlib
import ipaddress
import os
import platform
import re
import socket
import statistics
import struct
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


def proc_value(file: str, name: str) -> str:
    found = re.search(rf"^{name}\s*:\s*(.*)$", Path("/proc", file).read_text(), re.MULTILINE)
    return found[1] if found else ""


def memory_mib(pid: int, field: str) -> float:
    return int(proc_value(f"{pid}/status", field).split()[0]) / 1024


def lineage(pid: int) -> Iterator[int]:
    """The process, then its descendants."""
    yield pid
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if proc_value(f"{entry.name}/status", "PPid") == str(pid):
                yield from lineage(int(entry.name))


def file_system(folder: Path) -> str:
    mounts = [line.split()[1:3] for line in Path("/proc/mounts").read_text().splitlines()]
    kinds = {Path(point): kind for point, kind in mounts}
    return next(
        (kinds[path] for path in (folder, *folder.parents) if path in kinds), "an unknown file system"
    )


def describe(folder: Path) -> str:
    cpu = proc_value("cpuinfo", "model name") or platform.machine()
    memory_gib = int(proc_value("meminfo", "MemTotal").split()[0]) / (1 << 20)
    return (
        f"{cpu}, {len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB, "
        f"{platform.system()} {platform.release().split('-')[0]}, data on {file_system(folder)}"
    )


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def _is_loopback(hexadecimal: str) -> bool:
    words = (struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", hexadecimal))
    address = ipaddress.ip_address(b"".join(words))
    return bool((getattr(address, "ipv4_mapped", None) or address).is_loopback)


def exposed_ports(pid: int) -> list[int]:
    """Those on which the process can be reached from another machine."""
    own = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            own.add(os.readlink(descriptor))
    ports = []
    for table, listening in (("tcp", "0A"), ("udp", "07")):
        for file in Path(f"/proc/{pid}/net").glob(f"{table}*"):
            for fields in map(str.split, file.read_text().splitlines()[1:]):
                address, port = fields[1].split(":")
                if f"socket:[{fields[9]}]" in own and fields[3] == listening and not _is_loopback(address):
                    ports.append(int(port, 16))
    return ports


def disk_flushes(folder: Path) -> int:
    """So far, by all processes, on the folder's disk. Always 0 where the kernel does not count them."""
    number = folder.stat().st_dev
    device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    try:
        return int(
            ((device.parent if (device / "partition").exists() else device) / "stat").read_text().split()[15]
        )
    except (OSError, IndexError):
        return 0


def sync_seconds(folder: Path) -> float:
    """The median time to append 4 KiB to a file and sync it."""
    times = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(500):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fdatasync(file)
            times.append(time.perf_counter() - started)
    return statistics.median(times)
