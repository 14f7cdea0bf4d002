"""The short cut for a Sparkplug data topic: a metric is judged once, and then read from its column.

A message with anything unusual in it takes the long way, as with a JSON layout.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby
from math import inf, isfinite
from operator import itemgetter
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from edgeagent.ingest import limits
from edgeagent.ingest.decoders import sparkplug_births as births
from edgeagent.ingest.decoders.sparkplug_wire import Columns, Payload
from edgeagent.ingest.gather import SHORTEST_WINDOW
from edgeagent.ingest.rules import Rules
from edgeagent.ingest.shape import Shape, shape_of
from edgeagent.ingest.values import EARLIEST, LATEST, epoch

RECIPES, MANY_METRICS = 16, 64  # kept for a topic; only one is kept of those with many metrics
# Without these bytes, no metric need be asked whether it is null, or for its quality.
_IS_NULL, _PROPERTIES = 7 << 3, 9 << 3 | 2

Part = tuple[Shape, Sequence[float], float | None]  # readings that share a time


class Step(NamedTuple):
    channel: str  # empty if left out
    column: str | None  # its value field
    sign_bit: int
    may_be_time: bool


class Recipe:
    """How to read a message that holds certain metrics in a certain order.

    It is quick to make, since a node that sends only changes needs a new one for most messages.
    """

    __slots__ = ("columns", "counts", "kept", "may_be_times", "shape", "signed")

    def __init__(self, steps: Iterable[Step]) -> None:
        channels, self.columns, bits, may_be_times = zip(*steps, strict=True)
        self.shape = shape_of(tuple(filter(None, channels)))
        if not 0 < len(self.shape.names) == len(self.shape.known) <= limits.SAMPLES:
            raise KeyError(channels)
        self.kept = () if all(channels) else channels  # which metrics are read, unless all are
        self.counts = [(column, self.columns.count(column)) for column in set(self.columns)]
        self.signed = [*compress(enumerate(bits), bits)]
        self.may_be_times = may_be_times if any(may_be_times) else ()

    def values(self, lists: Any) -> list[Any] | None:
        """Each metric's value, if each column has as many as it should."""
        by_column = {}
        for column, count in self.counts:
            values = getattr(lists, column)[:] if column else [0] * count
            if len(values) != count:
                return None
            by_column[column] = iter(values)
        if len(by_column) > 1:
            values = [*map(next, map(by_column.__getitem__, self.columns))]
        for at, bit in self.signed:
            values[at] = births.signed(values[at], bit)
        if self.may_be_times and max(compress(values, self.may_be_times)) >= EARLIEST:
            return None
        if self.kept:
            values = [*compress(values, self.kept)]
        return values if isfinite(sum(values)) else None


@dataclass(slots=True)
class Plan:
    source: str  # the stream, before any join
    node: births.Node
    birth: births.Birth
    rules: Rules
    stream: str
    prefix: str  # of its channels in `stream`
    steps: dict[str | int, Step] = field(default_factory=dict)  # by name or alias
    recipes: dict[tuple[str | int, ...], Recipe] = field(default_factory=dict)

    def read(self, sent: bytes) -> list[Part] | None:
        """The readings by time, oldest first, or None if the message has to take the long way."""
        node = self.node
        if node.births.get(self.source) is not self.birth:
            return None
        try:
            payload = Columns.FromString(sent)
            metrics, seq = payload.metrics, payload.seq
            keys = tuple(names[:] if (names := metrics.name) and names[0] else metrics.alias[:])
            recipe, stamps = self.recipes.get(keys) or self._learn(keys, sent), metrics.timestamp[:]
            may_be_swapped = len(recipe.counts) > 1 and not (node.unbroken and node.is_next(seq))
            if may_be_swapped and not _are_in_place(recipe, sent):
                return None
            if len(stamps) != len(keys):
                stamps = _all_stamps(sent, bool(stamps))
            if len(stamps) != len(keys) or (_IS_NULL in sent and True in metrics.is_null[:]):
                return None
            if _PROPERTIES in sent and metrics.properties and not all(map(births.is_good, _metrics(sent))):
                return None
        except (DecodeError, KeyError):
            return None
        if (values := recipe.values(metrics)) is None:
            return None
        node.follow(seq)
        if recipe.kept:
            stamps = [*compress(stamps, recipe.kept)]
        first, last = stamps[0] / 1e3, stamps[-1] / 1e3
        if (
            EARLIEST <= first <= last < LATEST
            and last - first <= SHORTEST_WINDOW
            and stamps == sorted(stamps)
        ):
            return [(recipe.shape, values, last)]
        if not any(stamps):
            return [(recipe.shape, values, epoch(payload.timestamp))]
        return _by_time(recipe.shape, values, [epoch(one) or epoch(payload.timestamp) for one in stamps])

    def _learn(self, keys: tuple[str | int, ...], sent: bytes) -> Recipe:
        """Raises KeyError for a message that only the long way can read."""
        if not keys:
            raise KeyError(keys)
        if not all(map(self.steps.__contains__, keys)):
            for metric in _metrics(sent):
                if (key := metric.name or metric.alias) not in self.steps:
                    self.steps[key] = self._step(key, metric)
        if len(self.recipes) >= RECIPES or len(keys) > MANY_METRICS:
            self.recipes.clear()
        recipe = self.recipes[keys] = Recipe(map(self.steps.__getitem__, keys))
        return recipe

    def _step(self, key: str | int, metric: Any) -> Step:
        name = key if isinstance(key, str) else self.birth.names[key]
        datatype, column = self.birth.types[name], metric.WhichOneof("value")
        is_declared = self.node.careless or self.birth.explains(metric)
        if not (datatype and is_declared) or column == "template_value":
            raise KeyError(key)
        why, may_be_time = self.rules.judge(name)
        is_read = not why and 0 < datatype <= births.BOOLEAN
        if len(name) > limits.NAME_CHARACTERS or (is_read and not column):
            raise KeyError(key)
        return Step(
            self.prefix + name if is_read else "", column, births.sign_bit(datatype, column), may_be_time
        )


def _metrics(sent: bytes) -> list[Any]:
    return list(Payload.FromString(sent).metrics[:])  # a slice is made in one call


def _are_in_place(recipe: Recipe, sent: bytes) -> bool:
    """Columns do not show whose value is whose, as when a missed birth has swapped two types."""
    return tuple([metric.WhichOneof("value") for metric in _metrics(sent)]) == recipe.columns


def _all_stamps(sent: bytes, has_some: bool) -> list[int]:
    """With 0 for a metric that has none."""
    return (
        [one.timestamp for one in _metrics(sent)] if has_some else [0] * len(Payload.FromString(sent).metrics)
    )


def _by_time(shape: Shape, values: Sequence[float], times: list[float | None]) -> list[Part]:
    readings = sorted(zip(times, shape.names, values, strict=True), key=lambda reading: reading[0] or inf)
    first, last = readings[0][0], readings[-1][0]
    is_one = first and last and last - first <= SHORTEST_WINDOW
    parts: list[Part] = []
    for time, alike in [(last, readings)] if is_one else groupby(readings, itemgetter(0)):
        _, names, own = zip(*alike, strict=True)
        parts.append((shape_of(names), own, time))
    return parts
