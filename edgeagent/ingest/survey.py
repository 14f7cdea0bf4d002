"""What `edgeagent inspect` reports: the readings in traffic, and what was left out and why."""

from dataclasses import dataclass, field
from typing import NamedTuple

from edgeagent.ingest.collector import Sample
from edgeagent.ingest.harvest import Message
from edgeagent.ingest.limits import CHANNELS, Refused
from edgeagent.ingest.reader import Reader
from edgeagent.ingest.sorter import Holding, Sorter
from edgeagent.settings import Settings

LISTED = 20_000  # streams, and things left out; the rest are only counted
NO_TIME = "retained without a time, so of unknown age"


class Reading(NamedTuple):
    stream: str
    channel: str
    value: float
    time: float | None  # None for arrival time


@dataclass(slots=True)
class ChannelSummary:
    first: float  # arrival
    last: float = 0.0
    count: int = 0
    value: float = 0.0

    def interval(self) -> float | None:
        return (self.last - self.first) / (self.count - 1) if self.last > self.first else None


@dataclass(slots=True)
class StreamSummary:
    format: str
    channels: dict[str, ChannelSummary] = field(default_factory=dict)
    timed: bool = False
    only_retained: bool = True

    def readings(self) -> int:
        return sum(channel.count for channel in self.channels.values())


class Survey:
    def __init__(self, settings: Settings) -> None:
        self._reader = Reader.of(settings)
        self._sorter = Sorter.of(settings, self._reader.book, self._holding)
        self.splits = self._reader.book.splits
        self.messages = 0
        self.streams: dict[str, StreamSummary] = {}
        self.left_out: dict[tuple[str, str, str], None] = {}  # why, topic, and field if it is only that
        self.unlisted = 0

    def take(self, message: Message) -> list[Reading]:
        self.messages += 1
        return self._read(message)

    def _read(self, message: Message) -> list[Reading]:
        topic, payload, retained, arrival = message
        try:
            route = self._reader.route(topic)
            if route.ignored:
                raise Refused(route.ignored)
            found, _ = self._reader.decode(route, topic, payload, arrival)
        except Refused as refusal:
            error = refusal.__cause__
            self._leave_out(f"{refusal}: {error!r:.200}" if error else str(refusal), topic, "")
            return []
        if found.objects and not retained and (split := self._sorter.take(message, found)):
            self.streams.pop(split[0], None)
            self.left_out = {entry: None for entry in self.left_out if entry[1] != topic}
            for earlier in split[1]:
                self._read(earlier)
            return self._read(message)
        for what, why in found.left_out:
            self._leave_out(why, topic, what)
        for channel, why in found.failed:
            self._leave_out(why, topic, channel)
        readings = []
        for sample in map(self._reader.join, found.samples):
            time = sample.time if sample.time and sample.time > 0 else None
            if retained and time is None:
                self._leave_out(NO_TIME, topic, "")
                continue
            self._summarise(sample, route.decoder.name if route.decoder else "", retained, arrival)
            readings += [Reading(sample.stream, name, value, time) for name, value in sample.values.items()]
        return readings

    def _holding(self, name: str) -> Holding | None:
        stream = self.streams.get(name)
        return (0, stream.channels) if stream and not stream.only_retained else None

    def _leave_out(self, why: str, topic: str, what: str) -> None:
        key = why, topic[:300], what[:300]
        if key in self.left_out or len(self.left_out) < LISTED:
            self.left_out[key] = None
        else:
            self.unlisted += 1

    def _summarise(self, sample: Sample, format_name: str, retained: bool, arrival: float) -> None:
        if sample.stream not in self.streams and len(self.streams) >= LISTED:
            self.unlisted += 1
            return
        stream = self.streams.setdefault(sample.stream, StreamSummary(format_name))
        stream.timed |= sample.time is not None
        stream.only_retained &= retained
        for name, value in sample.values.items():
            if name not in stream.channels and len(stream.channels) >= CHANNELS:
                self._leave_out(f"over {CHANNELS} channels in a stream", sample.stream, name)
                continue
            channel = stream.channels.setdefault(name, ChannelSummary(arrival))
            channel.last, channel.value, channel.count = arrival, value, channel.count + 1
