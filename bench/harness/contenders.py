"""Everything that a row can measure."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from harness import ours, rivals
from harness.process import Broker
from harness.session import Session


@dataclass(frozen=True)
class Contender:
    title: str
    start: Callable[[Session], AbstractContextManager[Broker]]

    @property
    def name(self) -> str:
        return self.title.lower()


WINNOW = Contender("Winnow", ours.winnow)
RELAY = Contender("Bare relay", ours.relay)
ACTIVEMQ = Contender("ActiveMQ", rivals.activemq)
ARTEMIS = Contender("Artemis", rivals.artemis)
RABBITMQ = Contender("RabbitMQ", rivals.rabbitmq)
PULSAR = Contender("Pulsar", rivals.pulsar)

RIVALS = {each.name: each for each in (ACTIVEMQ, ARTEMIS, RABBITMQ, PULSAR)}
