"""The short cut for a Sparkplug data topic: a metric is judged once, and then only its value is fetched.

A message with anything unusual in it takes the long way, as with a JSON layout.
"""

from dataclasses import dataclass, field
from math import inf
from typing import Any

from google.protobuf.message import DecodeError

from edgeagent.ingest import limits
from edgeagent.ingest.decoders import sparkplug_births as births
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.ingest.rules import Rules
from edgeagent.ingest.values import EARLIEST, epoch

# Its channel (empty if left out), value field, sign bit, and the size from which a value needs a closer look.
Step = tuple[str, str, int, float]
_PROPERTIES_TAG = 9 << 3 | 2  # without this byte, no metric need be asked for its quality


@dataclass(slots=True)
class Plan:
    source: str  # the stream, before any join
    node: births.Node
    birth: births.Birth
    rules: Rules
    stream: str
    prefix: str  # of its channels in `stream`
    steps: dict[str | int, Step] = field(default_factory=dict)  # by name or alias

    def read(self, sent: bytes) -> list[tuple[float | None, dict[str, float]]] | None:
        """The readings by time, oldest first, or None if the message has to take the long way."""
        if self.node.births.get(self.source) is not self.birth:
            return None
        try:
            payload = Payload.FromString(sent)
            samples = self._sort(payload, _PROPERTIES_TAG in sent)
        except (DecodeError, KeyError):
            return None
        if not samples or len(samples) > limits.SAMPLES:
            return None
        self.node.follow(payload.seq)
        if len(samples) == 1:
            return list(samples.items())
        return sorted(samples.items(), key=lambda sample: sample[0] or inf)

    def _sort(self, payload: Any, may_have_quality: bool) -> dict[float | None, dict[str, float]] | None:
        steps, last_stamp = self.steps, -1
        samples: dict[float | None, dict[str, float]] = {}
        for metric in payload.metrics[:]:  # a slice is made in one call, and is quicker to loop over
            key = metric.name or metric.alias
            channel, value_field, sign_bit, bound = steps.get(key) or self._learn(key, metric)
            if not channel:
                continue
            value = getattr(metric, value_field)
            # A field that was not sent reads as 0.
            if metric.is_null or not (value or metric.HasField(value_field)):
                return None
            if may_have_quality and metric.HasField("properties") and not births.is_good(metric):
                return None
            if sign_bit:
                value = births.signed(value, sign_bit)
            if (stamp := metric.timestamp) != last_stamp:
                last_stamp, readings = stamp, samples.setdefault(epoch(stamp) or epoch(payload.timestamp), {})
            if channel in readings or not -bound < value < bound:
                return None
            readings[channel] = value
        return samples

    def _learn(self, key: str | int, metric: Any) -> Step:
        """Raises KeyError for a metric that only the long way can read."""
        name = key if isinstance(key, str) else self.birth.names[key]
        datatype, value_field = self.birth.types[name], metric.WhichOneof("value")
        is_declared = self.node.careless or self.birth.explains(metric)
        if not (datatype and is_declared) or value_field == "template_value":
            raise KeyError(key)
        why, may_be_time = self.rules.judge(name)
        is_read = not why and 0 < datatype <= births.BOOLEAN
        if len(name) > limits.NAME_CHARACTERS or (is_read and not value_field):
            raise KeyError(key)
        channel, bound = self.prefix + name if is_read else "", EARLIEST if may_be_time else inf
        step = self.steps[key] = channel, value_field, births.sign_bit(datatype, value_field), bound
        return step
