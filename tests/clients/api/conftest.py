"""Fixtures for the tests of Winnow's own API."""

import pytest

from support.api import Api


@pytest.fixture
def api(broker):
    return Api(broker)


@pytest.fixture
def peer(broker, dial):
    return dial(broker)
