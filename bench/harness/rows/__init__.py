"""The rows of docs/performance.md, by name and in order."""

from harness.rows import alone, evaluation, fan_out, latency, replay, throughput

TARGETS = {
    "amqp-fan-out": fan_out.OVER_AMQP,
    "fan-out": fan_out.OVER_PULSAR,
    "amqp-replay": replay.OVER_AMQP,
    "replay": replay.OVER_PULSAR,
    "take": replay.TAKE,
    "amqp-queue": throughput.AMQP_QUEUE,
    "batched": throughput.BATCHED,
    "sparse": throughput.SPARSE,
    "unbatched": throughput.UNBATCHED,
    "evaluation": evaluation.ROW,
    "latency": latency.ROW,
}
ALONE = alone.ROWS
ROWS = TARGETS | ALONE
