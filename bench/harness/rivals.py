"""Configures and starts each rival: on loopback, on free ports, and with a new data folder."""

import contextlib
import http.client
import json
import os
import socket
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness import install, machine
from harness.process import Broker, Command, on_loopback_only, serving
from harness.session import Session

JVM_OPTIONS = [
    *("-Xms2g", "-Xmx2g", "-XX:+UseG1GC", "-XX:+AlwaysPreTouch", "-XX:-UsePerfData"),
    "-XX:-UseDynamicNumberOfCompilerThreads",  # So that their CPU time stays readable.
    *("-Djava.net.preferIPv4Stack=true", "-Dio.netty.leakDetection.level=disabled"),
    *("-Dio.netty.tryReflectionSetAccessible=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
    # Otherwise ActiveMQ opens a port to all, only to make its ids unique.
    *("-Dactivemq.idgenerator.hostname=localhost", "-Dactivemq.idgenerator.localport=1"),
    *(
        f"--add-opens={package}=ALL-UNNAMED"
        for package in (
            *(
                f"java.base/{each}"
                for each in ("java.io", "java.nio", "java.util.zip", "sun.net", "sun.nio.ch")
            ),
            *(
                "java.base/jdk.internal.misc",
                "java.base/jdk.internal.platform",
                "java.management/sun.management",
            ),
            "jdk.management/com.sun.management.internal",
        )
    ),
]


def java(name: str, scratch: Path, *arguments: object) -> Command:
    hosts = scratch / "hosts"  # So that the machine's own name means loopback, and no resolver is asked.
    hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    own = [f"-Djdk.net.hosts.file={hosts}", f"-Djava.io.tmpdir={scratch}", "-cp", install.class_path(name)]
    return ["java", *JVM_OPTIONS, *own, *map(str, arguments)]


def write_settings(path: Path, settings: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return path


@contextlib.contextmanager
def _launched(name: str, data: Path, *arguments: object) -> Iterator[Broker]:
    """By its Serve.java, which holds its settings."""
    [port] = machine.free_ports(1)
    with serving(
        java(name, data, f"-Djava.library.path={data}", "Serve", data, port, *arguments),
        " is ready$",
        folder=data,
    ) as server:
        server.await_ready_line()
        yield on_loopback_only(Broker(server.process.pid, {"amqp": f"amqp://127.0.0.1:{port}"}))


@contextlib.contextmanager
def activemq(session: Session) -> Iterator[Broker]:
    with session.scratch() as data, _launched("activemq", data) as broker:
        yield broker


def _unpack_artemis_journal(data: Path) -> None:
    """Its distribution has the libaio journal's library as a file, and Maven only inside a jar."""
    for jar in (install.home_of("artemis") / "dependency").glob("activemq-artemis-native-*.jar"):
        with zipfile.ZipFile(jar) as archive:
            library = archive.read("lib/linux-x86_64/libartemis-native-64.so")
        (data / "libartemis-native-64.so").write_bytes(library)


@contextlib.contextmanager
def artemis(session: Session) -> Iterator[Broker]:
    with session.scratch() as data:
        _unpack_artemis_journal(data)
        with _launched("artemis", data, round(machine.sync_seconds(data) * 1e9)) as broker:
            yield broker


def _rabbitmq_settings(data: Path, port: int) -> Path:
    everything = dict.fromkeys(("configure", "read", "write"), ".*")
    definitions = {
        "vhosts": [{"name": "/"}],
        "users": [{"name": "guest", "password": "guest", "tags": []}],  # Whom SASL ANONYMOUS stands for.
        "permissions": [{"user": "guest", "vhost": "/", **everything}],
        "queues": [
            {
                "name": name,
                "vhost": "/",
                "durable": True,
                "auto_delete": False,
                "arguments": {"x-queue-type": kind},
            }
            for name, kind in (("bench", "quorum"), ("events", "stream"))
        ],
    }
    (data / "definitions.json").write_text(json.dumps(definitions))
    settings = {
        "listeners.tcp.1": f"127.0.0.1:{port}",
        "distribution.listener.interface": "127.0.0.1",
        "definitions.import_backend": "local_filesystem",
        "definitions.local.path": data / "definitions.json",
        "log.console": "true",
        "log.file": "false",
    }
    return write_settings(data / "rabbitmq.conf", settings)


@contextlib.contextmanager
def rabbitmq(session: Session) -> Iterator[Broker]:
    programs = install.home_of("rabbitmq") / "bin"
    port, mapper_port, node_port = machine.free_ports(3)
    with session.scratch() as data:
        env = {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "HOME": str(data),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(mapper_port),
            "ERL_AFLAGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": str(node_port),
            "RABBITMQ_CONFIG_FILE": str(_rabbitmq_settings(data, port)),
            "RABBITMQ_MNESIA_BASE": str(data / "store"),
            "RABBITMQ_LOG_BASE": str(data / "log"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(data / "plugins"),
            # Schedulers that spin while idle would count against it.
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
        }
        # Left to itself, Erlang would start its port mapper as a daemon that outlives the run.
        with (
            serving([programs / "epmd"], env=env),
            serving([programs / "rabbitmq-server"], "Server startup complete", env, data) as server,
        ):
            server.await_ready_line()
            family = machine.lineage(server.process.pid)
            pid = next(each for each in family if machine.proc_value(f"{each}/status", "Name") == "beam.smp")
            yield on_loopback_only(Broker(pid, {"amqp": f"amqp://127.0.0.1:{port}"}, "/queues/bench"))


def _pulsar_settings(data: Path, port: int, admin_port: int) -> Path:
    settings = {
        "clusterName": "standalone",
        "bindAddress": "127.0.0.1",
        "advertisedAddress": "127.0.0.1",
        "brokerServicePort": port,
        "webServicePort": admin_port,
        **{f"managedLedgerDefault{each}": 1 for each in ("EnsembleSize", "WriteQuorum", "AckQuorum")},
        "loadManagerClassName": "org.apache.pulsar.broker.loadbalance.NoopLoadManager",
        "loadBalancerEnabled": "false",
        "brokerDeleteInactiveTopicsEnabled": "false",
        # Its bookie. Pulsar's own file for a standalone broker turns syncing off.
        "journalSyncData": "true",
        "journalMaxGroupWaitMSec": 1,
        "listeningInterface": "lo",
        "allowLoopback": "true",
        "ledgerStorageClass": "org.apache.bookkeeper.bookie.storage.ldb.DbLedgerStorage",
        "diskUsageThreshold": 0.99,
        "diskUsageWarnThreshold": 0.99,
    }
    return write_settings(data / "standalone.conf", settings)


def _has_default_namespace(admin_port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", admin_port, timeout=10)) as connection:
        try:
            connection.request("GET", "/admin/v2/namespaces/public/default")
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


@contextlib.contextmanager
def pulsar(session: Session) -> Iterator[Broker]:
    """Standalone: its broker and its bookie in one process."""
    port, admin_port, bookie_port = machine.free_ports(3)
    with session.scratch() as data:
        options = ["--config", _pulsar_settings(data, port, admin_port), "--bookkeeper-port", bookie_port]
        options += ["--no-functions-worker", "--no-stream-storage"]
        command = java("pulsar", data, "org.apache.pulsar.PulsarStandaloneStarter", *options)
        with serving(command, folder=data) as server:
            server.await_true(lambda: _has_default_namespace(admin_port))
            yield on_loopback_only(Broker(server.process.pid, {"pulsar": f"pulsar://127.0.0.1:{port}"}))
