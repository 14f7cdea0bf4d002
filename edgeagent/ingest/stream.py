"""Makes one stream's samples into rows. Only their order and times matter, not how they were batched."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, nan
from struct import pack
from zlib import crc32

import numpy as np

from edgeagent.ingest import limits
from edgeagent.ingest.clock import Clock
from edgeagent.ingest.health import Health
from edgeagent.ingest.rhythm import BEAT
from edgeagent.ingest.shape import Shape, shape_of
from edgeagent.rows import Rows

# A row gathers channels for half the time between readings of the one that opened it, within these seconds.
SHORTEST_WINDOW, FIRST_WINDOW, LONGEST_WINDOW = 0.05, 1.0, 10.0
TRANSIT = 2.0  # seconds by which readings with one timestamp may still arrive apart
FINGERPRINTS, FEW_FINGERPRINTS = 512, 64  # recent samples that are known again, for fast and for slow streams


@dataclass(slots=True)
class Shared:
    """What all streams have in common."""

    epoch_offset: float = 0.0
    listening_since: float = -inf
    rows: list[Rows] = field(default_factory=list)
    filled: list["Stream"] = field(default_factory=list)  # those with rows to hand over
    gathering: dict["Stream", None] = field(default_factory=dict)  # those with an open row
    too_wide: list[str] = field(default_factory=list)


@dataclass(slots=True)
class OpenRow:
    values: dict[str, float]
    window: float
    first_time: float | None
    time: float | None
    arrival: float
    closes: float

    def takes(self, names: tuple[str, ...], time: float | None, arrival: float) -> bool:
        if arrival > self.closes or not self.values.keys().isdisjoint(names):
            return False
        return time is None or self.first_time is None or abs(time - self.first_time) <= self.window


@dataclass(slots=True, eq=False)
class Stream:
    name: str
    shared: Shared
    channels: tuple[str, ...] = ()
    columns: dict[str, int] = field(default_factory=dict)
    clock: Clock = field(default_factory=Clock)
    health: Health = field(default_factory=Health)
    count: int = 0  # rows so far
    beats: int = 0
    count_at_beat: int = 0
    newest: float = 0.0
    fingerprints: "array[int]" = field(default_factory=lambda: array("q"))
    open: OpenRow | None = None
    last_read: dict[str, float] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    packed: bytearray = field(default_factory=bytearray)

    def add(
        self, shape: Shape, values: Sequence[float], time: float | None, arrival: float, whole: bool
    ) -> bool:
        """Take a sample. False if it is a redelivery."""
        health, names, packed = self.health, shape.names, shape.pack(*values)
        if health.bad or health.offline_since is not None:  # a rebirth may restate an old reading
            health.take_good(names, arrival)
        if time is not None:
            fingerprint, known = crc32(packed, shape.seed) ^ hash(time), self.fingerprints
            if time > self.newest:
                self.newest = time
            elif pack("q", fingerprint) in known.tobytes():
                return False
            known.append(fingerprint)
            if len(known) > 2 * FINGERPRINTS:
                del known[:-FINGERPRINTS]
                self.newest = time  # a wild one would otherwise slow every later look-up
        if self.open is None and names == self.channels:
            self._commit(packed, names, values, time, arrival)
        elif whole:
            self.close()
            self._commit_some(names, values, time, arrival)
        else:
            self._gather(names, values, time, arrival)
        return True

    def fail(self, channel: str, flagged: bool, arrival: float) -> None:
        """Take a bad or missing reading. It says nothing of a channel that has never had a good one."""
        if channel in self.columns or (self.open and channel in self.open.values):
            self.health.take_bad(channel, flagged, arrival)

    def close(self) -> None:
        if row := self.open:
            self.open = None
            del self.shared.gathering[self]
            self._commit_some(tuple(row.values), tuple(row.values.values()), row.time, row.arrival)

    def hand_over(self) -> None:
        if self.times:
            values = np.ndarray((len(self.times), len(self.channels)), np.float64, self.packed)
            self.shared.rows.append(Rows(self.name, self.channels, np.array(self.times, np.float64), values))
            self.times, self.packed = [], bytearray()

    def widen(self, channels: tuple[str, ...]) -> None:
        self.hand_over()
        self.channels = channels
        self.columns = {name: column for column, name in enumerate(channels)}

    def _gather(
        self, names: tuple[str, ...], values: Sequence[float], time: float | None, arrival: float
    ) -> None:
        row, at = self.open, time or arrival
        if row is not None and row.takes(names, time, arrival):
            row.values.update(zip(names, values, strict=True))
            row.arrival = arrival
            if time is not None:
                row.time = max(time, row.time or time)
        else:
            self.close()
            last = self.last_read.get(names[0])
            window = (
                FIRST_WINDOW if last is None else min(max((at - last) / 2, SHORTEST_WINDOW), LONGEST_WINDOW)
            )
            closes = arrival + (window if time is None else max(window, TRANSIT))
            row = self.open = OpenRow(
                dict(zip(names, values, strict=True)), window, time, time, arrival, closes
            )
            self.shared.gathering[self] = None
        if len(self.last_read) < limits.CHANNELS or names[0] in self.last_read:
            self.last_read[names[0]] = at
        size = len(row.values)
        if size >= limits.CHANNELS or (
            0 < len(self.columns) <= size and row.values.keys() >= self.columns.keys()
        ):
            self.close()

    def _commit_some(
        self, names: tuple[str, ...], values: Sequence[float], time: float | None, arrival: float
    ) -> None:
        if names != self.channels:
            if new := tuple(name for name in names if name not in self.columns):
                room = limits.CHANNELS - len(self.channels)
                if room:
                    self.widen(self.channels + new[:room])
                if len(new) > room:
                    self.shared.too_wide.append(self.name)
                    kept = {
                        name: value for name, value in zip(names, values, strict=True) if name in self.columns
                    }
                    if not kept:
                        return
                    names, values = tuple(kept), tuple(kept.values())
            row = [nan] * len(self.channels)
            for name, value in zip(names, values, strict=True):
                row[self.columns[name]] = value
            self._commit(array("d", row).tobytes(), names, values, time, arrival)
        else:
            self._commit(shape_of(names).pack(*values), names, values, time, arrival)

    def _commit(
        self,
        packed: bytes,
        names: tuple[str, ...],
        values: Sequence[float],
        time: float | None,
        arrival: float,
    ) -> None:
        shared = self.shared
        if not self.times:
            shared.filled.append(self)
        self.times.append(self.clock.place(time, arrival, shared.epoch_offset))
        self.packed += packed
        if (gap := arrival - self.health.heard) >= BEAT * 0.9:  # a stream of one a second beats with each row
            self.health.beat(
                arrival, shared.listening_since, self.count - self.count_at_beat, (names, values)
            )
            if 5 * BEAT < gap < inf and self.count - self.count_at_beat == 1:
                del self.fingerprints[: -max(FEW_FINGERPRINTS, 4 * len(self.channels))]
            self.beats, self.count_at_beat = self.beats + 1, self.count
        self.count += 1
