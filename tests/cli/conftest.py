import pytest

from support.commands import Commands


@pytest.fixture
def commands_for(winnow, tmp_path, closing):
    """Gives the commands, aimed at a broker."""
    return lambda broker: closing(Commands(winnow, tmp_path, " ".join(broker.urls.values())))


@pytest.fixture
def cli(commands_for, broker):
    return commands_for(broker)


@pytest.fixture
def offline(winnow, tmp_path, closing):
    """The commands, with no URL that they could connect to."""
    return closing(Commands(winnow, tmp_path, "none"))
