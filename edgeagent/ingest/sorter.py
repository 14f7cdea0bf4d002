"""Watches a new stream's first messages for several devices or quantities that share it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from paho.mqtt.client import topic_matches_sub

from edgeagent.api import device_stream
from edgeagent.ingest.collector import Collector
from edgeagent.ingest.harvest import Message
from edgeagent.ingest.objects import is_nameless, roles
from edgeagent.ingest.rules import RuleBook
from edgeagent.ingest.turns import Reading, identity, names_in, rule_out, show_sources
from edgeagent.settings import Settings

WINDOW = 60  # objects, after which a stream stays whole
CHANNELS = 16  # of each object, that are looked at for evidence
LONGEST = 8192  # bytes of a payload that is watched
HELD_BYTES, OVERHEAD = 1 << 20, 100  # in all, and for each message; past it the oldest watch ends

Holding = tuple[int, Collection[str]]  # a stream's rows so far, and its channels


@dataclass(slots=True)
class Watch:
    readings: dict[str, dict[str, list[Reading]]]  # by each key that may yet be the name, and by channel
    constants: set[tuple[str, str]]  # fields that have named one device so far
    channels: set[str] = field(default_factory=set)
    messages: list[Message] = field(default_factory=list)
    objects: int = 0
    size: int = 0


@dataclass(slots=True)
class Sorter:
    """It keeps nothing of a stream that stays whole: one that exists is never watched again."""

    book: RuleBook
    holding: Callable[[str], Holding | None]  # None for a stream that does not exist
    warmup: Callable[[str], int | None]  # a stream's rows before one is scored; None for the usual hundreds
    filters: list[str]  # none of which may lose sight of a stream's readings
    watches: dict[str, Watch] = field(default_factory=dict)
    _size: int = 0

    @classmethod
    def of(cls, settings: Settings, book: RuleBook, holding: Callable[[str], Holding | None]) -> "Sorter":
        routed = [pattern for route in settings.notify.values() for pattern in route.topics]
        return cls(book, holding, lambda name: book.for_stream(name).warmup, routed)

    def take(self, message: Message, found: Collector) -> tuple[str, list[Message]] | None:
        """If the message splits a stream: that stream, and its earlier messages, to be read again."""
        stream, first = found.objects[0]
        watch = self.watches.get(stream) or self._begin(stream, first)
        if watch is None:
            return None
        is_alone = all(one == stream for one, _ in found.objects)
        watch.objects += len(found.objects)
        if not is_alone or len(message[1]) > LONGEST or not self._is_early(stream, watch):
            self.end(stream)
            return None
        for _, fields in found.objects:
            self._note(watch, stream, fields, Collector(self.book, message[0], found.time_rules))
        if not watch.readings:
            self.end(stream)
            return None
        for key, channels in watch.readings.items():
            if any(map(show_sources, channels.values())) and self._may_split(stream, watch, key, first):
                self.end(stream)
                self.book.splits.add(stream, key)
                return stream, watch.messages
        watch.messages.append(message)
        size = len(message[0]) + len(message[1]) + OVERHEAD
        watch.size, self._size = watch.size + size, self._size + size
        while self._size > HELD_BYTES:
            self.end(next(iter(self.watches)))
        return None

    def end(self, stream: str) -> None:
        if watch := self.watches.pop(stream, None):
            self._size -= watch.size

    def _begin(self, stream: str, fields: dict[str, Any]) -> Watch | None:
        if self.holding(stream) or stream in self.book.splits.by_stream:
            return None
        rules, device = self.book.for_stream(stream), roles(fields).device
        keys = [key for key in names_in(fields) if key not in device and not rules.ignores(key)]
        if keys and not rules.join:
            self.watches[stream] = Watch({key: {} for key in keys}, identity(fields))
        return self.watches.get(stream)

    def _is_early(self, stream: str, watch: Watch) -> bool:
        warmup = self.warmup(stream)
        return watch.objects <= WINDOW and (warmup is None or watch.objects <= warmup)

    def _note(self, watch: Watch, stream: str, fields: dict[str, Any], alone: Collector) -> None:
        alone.fields(stream, fields)
        given = names_in(fields)
        watch.constants &= identity(fields)
        watch.readings = {key: channels for key, channels in watch.readings.items() if key in given}
        for sample in alone.samples:
            watch.channels.update(sample.values)
            moment = sample.time or len(watch.messages)
            for key, channels in list(watch.readings.items()):
                for channel in islice((one for one in sample.values if one not in given), CHANNELS):
                    readings = channels.setdefault(channel, [])
                    readings.append(Reading(given[key], sample.values[channel], moment))
                    if rule_out(readings):
                        watch.readings.pop(key, None)

    def _may_split(self, stream: str, watch: Watch, key: str, fields: dict[str, Any]) -> bool:
        rows, channels = self.holding(stream) or (0, ())
        if rows > watch.objects or not watch.channels.issuperset(channels):
            return False  # other topics feed it too
        if is_nameless(fields):
            return True
        seen = {one.name for readings in watch.readings[key].values() for one in readings}
        parts = [device_stream(stream, name) for name in seen]
        following = [one for one in self.filters if topic_matches_sub(one, stream)]
        is_kept = all(topic_matches_sub(one, part) for one in following for part in parts)
        return is_kept and not watch.constants and not any(map(self.holding, parts))
