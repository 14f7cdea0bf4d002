"""The agent's figures for Prometheus. Nothing is counted for it: each scrape reads what is already there."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from edgeagent.alerts.message import AlertKind, Severity

if TYPE_CHECKING:
    from edgeagent.daemon.loop import Daemon

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
STATES = ("learning", "ok", "alerting", "silent")

# The key in the status message, the metric's name, and its help.
COUNTERS = (
    ("received", "messages_received", "Messages from the broker."),
    ("ignored", "messages_ignored", "Messages that were not sensor data."),
    ("rejected", "messages_rejected", "Messages that were broken or over a limit."),
    ("shed", "messages_shed", "Messages skipped under overload."),
    ("scored", "rows_scored", "Rows scored."),
    ("unsent_dropped", "alert_messages_dropped", "Alert messages that a full outbox gave up."),
)
GAUGES = (
    ("connected", "broker_connected", "1 while subscribed at the broker."),
    ("overloaded", "overloaded", "1 while messages are being skipped."),
    ("unsent", "alert_messages_unsent", "Alert messages in the outbox."),
    ("time", "last_turn_timestamp_seconds", "When the agent's loop last took stock."),
)


def render(daemon: "Daemon") -> bytes:
    """Any thread may call it."""
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Figures(daemon))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _Figures(Collector):
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    def collect(self) -> Iterator[Metric]:
        yield from _agent(self._daemon.heartbeat.latest)
        yield from _streams(self._daemon)


def _agent(status: dict[str, Any]) -> Iterator[Metric]:
    for family, table in ((CounterMetricFamily, COUNTERS), (GaugeMetricFamily, GAUGES)):
        yield from (family(f"edgeagent_{name}", meaning, status[key]) for key, name, meaning in table)
    yield GaugeMetricFamily("edgeagent_problems", "Problems that `status` lists.", len(status["problems"]))
    sinks = status.get("sinks", {})
    for key, meaning in (("waiting", "Incidents with a notice to send."), ("failing", "1 if sending fails.")):
        yield _gauge(f"sink_{key}", meaning, ["sink"], {(name,): own[key] for name, own in sinks.items()})


def _streams(daemon: "Daemon") -> Iterator[Metric]:
    # Each copy is one step for the interpreter, so the loop cannot change what is being copied.
    states, streams = daemon.pipeline.states.copy(), daemon.pipeline.engine.streams.copy()
    totals = dict.fromkeys(product(STATES), 0) | Counter((one["state"],) for one in states.values())
    yield _gauge("streams", "Streams in each state.", ["state"], totals)
    alerts = [alert for stream in streams.values() for alert in stream.watch.open.copy().values()]
    firing = dict.fromkeys(product(get_args(AlertKind), get_args(Severity)), 0)
    firing |= Counter((alert.kind, alert.severity) for alert in alerts)
    yield _gauge("alerts_firing", "Open alerts.", ["kind", "severity"], firing)
    troubled = {(name,): "alerts" in state for name, state in states.items()}
    yield _gauge("stream_alerting", "1 while the stream has an open alert.", ["stream"], troubled)


def _gauge(name: str, meaning: str, labels: list[str], values: dict[Any, Any]) -> Metric:
    family = GaugeMetricFamily(f"edgeagent_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
