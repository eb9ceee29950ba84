"""Fixtures that the tests of the clients share."""

import subprocess

import pulsar
import pytest


def pytest_make_parametrize_id(val):
    return val.name if isinstance(val, (pulsar.ConsumerType, pulsar.CompressionType)) else None


@pytest.fixture
def start_app(start_broker, connect):
    """Starts a broker with the given settings, and connects a stock client."""
    return lambda settings=None, **options: connect(start_broker(settings, **options))


@pytest.fixture
def app(broker, connect):
    return connect(broker)


@pytest.fixture
def speaker(broker, speak):
    return speak(broker)


@pytest.fixture(params=[False, True], ids=["stopped", "killed"])
def kill(request):
    """Runs the test for both ways to end a broker."""
    return request.param


@pytest.fixture(params=["kill", "checkpoint"])
def reopen(request):
    """Restarts an app's broker, so that its state comes from replayed records, or from a checkpoint."""
    return lambda app: app.restart(**{request.param: True})


@pytest.fixture(params=[None, 4], ids=["unbatched", "batched"])
def batch(request):
    return request.param


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """What a Pulsar client needs to encrypt and decrypt."""
    folder = tmp_path_factory.mktemp("keys")
    private, public = str(folder / "private.pem"), str(folder / "public.pem")
    subprocess.run(["openssl", "genrsa", "-out", private, "2048"], check=True, capture_output=True)
    subprocess.run(
        ["openssl", "rsa", "-in", private, "-pubout", "-out", public], check=True, capture_output=True
    )
    return pulsar.CryptoKeyReader(public, private)
