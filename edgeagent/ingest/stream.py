"""Makes one stream's samples into rows. Only their order and times matter, not how they were batched."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from math import inf, nan
from struct import pack
from zlib import crc32

import numpy as np

from edgeagent.ingest import limits
from edgeagent.ingest.clock import IN_STEP, Clock
from edgeagent.ingest.gather import MOST_BEHIND, Behind, OpenRow, Row
from edgeagent.ingest.health import Health
from edgeagent.ingest.members import Members
from edgeagent.ingest.rhythm import BEAT
from edgeagent.ingest.shape import Shape, shape_of
from edgeagent.rows import Rows

SELDOM = 1 / 3  # a usual channel is absent from less than this share of its stream's rows
SLOW = 5.0  # seconds between rows
FINGERPRINTS, FEW_FINGERPRINTS = 512, 64  # recent samples that are known again, for fast and for slow streams
_ABSENT = repeat(nan)


@dataclass(slots=True)
class Shared:
    """What all streams have in common."""

    epoch_offset: float = 0.0
    listening_since: float = -inf
    rows: list[Rows] = field(default_factory=list)
    filled: list["Stream"] = field(default_factory=list)  # those with rows to hand over
    gathering: dict["Stream", None] = field(default_factory=dict)  # those with an open row
    doubting: dict["Stream", None] = field(default_factory=dict)  # those with rows behind
    late: int = 0  # rows dropped as out of date
    lacking: int = 0  # messages without one of their stream's usual channels
    too_wide: list[str] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Stream:
    name: str
    shared: Shared
    channels: tuple[str, ...] = ()
    shape: Shape = field(default_factory=lambda: shape_of(()))  # of those channels
    clock: Clock = field(default_factory=Clock)
    health: Health = field(default_factory=Health)
    members: Members | None = None  # of a join
    count: int = 0  # rows so far
    count_at_start: int = 0  # of this process
    absences: dict[str, int] = field(default_factory=dict)  # rows since then that lacked each channel
    beats: int = 0
    count_at_beat: int = 0
    newest: float = 0.0
    fingerprints: "array[int]" = field(default_factory=lambda: array("q"))
    open: OpenRow | None = None
    behind: Behind | None = None
    latest_names: tuple[str, ...] = ()
    last_read: dict[str, float] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    packed: bytearray = field(default_factory=bytearray)

    def add(
        self, shape: Shape, values: Sequence[float], time: float | None, arrival: float, whole: bool
    ) -> bool:
        """Take a sample. False if it is a redelivery."""
        health, names = self.health, shape.names
        if health.bad or health.offline_since is not None:  # a rebirth may restate an old reading
            health.take_good(names, arrival)
        if self.members:
            self.members.hear((names, values), arrival, self.shared.listening_since, health)
        if time is not None:
            packed = shape.pack(*values)
            fingerprint, known = crc32(packed, shape.seed) ^ hash(time), self.fingerprints
            if time > self.newest:
                self.newest = time
            elif pack("q", fingerprint) in known.tobytes():
                return False
            known.append(fingerprint)
            if len(known) > FINGERPRINTS + FEW_FINGERPRINTS:
                del known[:-FINGERPRINTS]
                self.newest = time  # a wild one would otherwise slow every later look-up
        if self.open is None and names == self.channels:
            if time is None:
                packed = shape.pack(*values)
            self._commit(packed, names, values, time, arrival)
        elif whole:
            self.close()
            readings = dict(zip(names, values, strict=True))
            self._count_absences(readings)
            self._commit_some(readings, time, arrival)
        else:
            self._gather(names, values, time, arrival)
        return True

    def fill(self, name: str, value: float, arrival: float) -> bool:
        """A quicker `add` for an untimed reading that only takes its place in the open row."""
        row, health = self.open, self.health
        if row is None or name in (readings := row.values) or arrival > row.closes:
            return False
        if name not in self.last_read or self.members or health.bad or health.offline_since is not None:
            return False
        readings[name] = value
        row.arrival = self.last_read[name] = arrival
        if len(readings) >= len(self.channels):
            self._close_if_full(readings)
        return True

    def enrol(self, member: str, channels: tuple[str, ...]) -> Health:
        """Note that these channels come from a member of a join. Returns that member's health."""
        self.members = self.members or Members()
        has_room = len(self.members.owners) < limits.CHANNELS
        return self.members.enrol(member, channels[: limits.CHANNELS]) if has_room else Health()

    def fail(self, channel: str, flagged: bool, arrival: float) -> None:
        """Take a bad or missing reading. It says nothing of a channel that has never had a good one."""
        if channel in self.shape.known or (self.open and channel in self.open.values):
            self.health.take_bad(channel, flagged, arrival)

    def close(self) -> None:
        if row := self.open:
            self.open = None
            del self.shared.gathering[self]
            self._commit_some(row.values, row.time, row.arrival)

    def settle(self, were_late: bool = False) -> None:
        """End the doubt over the rows that are behind: drop them, or take them as they are."""
        if behind := self.behind:
            self.behind = None
            del self.shared.doubting[self]
            if were_late:
                self.shared.late += len(behind.rows)
            else:
                for row in behind.rows:
                    self._commit(*row, may_doubt=False)

    def hand_over(self) -> None:
        if self.times:
            values = np.ndarray((len(self.times), len(self.channels)), np.float64, self.packed)
            self.shared.rows.append(Rows(self.name, self.channels, np.array(self.times, np.float64), values))
            self.times, self.packed = [], bytearray()

    def widen(self, channels: tuple[str, ...]) -> None:
        self.settle()
        self.hand_over()
        if rows := self.count - self.count_at_start:
            self.absences |= {name: rows for name in channels if name not in self.shape.known}
        self.shape = shape_of(channels)
        self.channels = self.shape.names

    def _count_absences(self, readings: dict[str, float]) -> None:
        """Only for a message that is a row by itself: values that arrive apart owe each other nothing."""
        absences, seldom = self.absences, (self.count - self.count_at_start) * SELDOM
        lacks_usual = False
        for name in self.shape.known.difference(readings):
            before = absences.get(name, 0)
            lacks_usual |= before < seldom
            absences[name] = before + 1
        self.shared.lacking += lacks_usual

    def _gather(
        self, names: tuple[str, ...], values: Sequence[float], time: float | None, arrival: float
    ) -> None:
        row, first, last_read = self.open, names[0], self.last_read
        if (
            row is None
            or arrival > row.closes
            or first in row.values
            or not row.values.keys().isdisjoint(names)
            or (time is not None and row.first_time is not None and abs(time - row.first_time) > row.window)
        ):
            if row:
                self.close()
            row = self.open = OpenRow.opened(time, arrival, last_read.get(first))
            self.shared.gathering[self] = None
        readings, row.arrival = row.values, arrival
        if len(names) == 1:
            readings[first] = values[0]
        else:
            readings.update(zip(names, values, strict=False))
        if time is not None and (row.time is None or time > row.time):
            row.time = time
        if first in last_read or len(last_read) < limits.CHANNELS:
            last_read[first] = time or arrival
        if len(readings) >= len(self.channels):
            self._close_if_full(readings)

    def _close_if_full(self, readings: dict[str, float]) -> None:
        if (self.channels and readings.keys() >= self.shape.known) or len(readings) >= limits.CHANNELS:
            self.close()

    def _commit_some(self, readings: dict[str, float], time: float | None, arrival: float) -> None:
        """Commit a row that may lack some of the stream's channels, or bring new ones."""
        names, values, shape = tuple(readings), tuple(readings.values()), self.shape
        if names == shape.names:
            self._commit(shape.pack(*values), shape.names, values, time, arrival)
        elif shape.known.issuperset(names):
            self._commit(shape.pack(*map(readings.get, shape.names, _ABSENT)), names, values, time, arrival)
        else:
            new = tuple(name for name in names if name not in shape.known)
            if room := limits.CHANNELS - len(self.channels):
                self.widen(self.channels + new[:room])
            if len(new) > room:
                self.shared.too_wide.append(self.name)
            if kept := {name: value for name, value in readings.items() if name in self.shape.known}:
                self._commit_some(kept, time, arrival)

    def _doubts(self, row: Row) -> bool:
        """Whether the row is held back, as it may be out of date."""
        (_, names, _, time, arrival), clock = row, self.clock
        if self.behind and (arrival > self.behind.closes or len(self.behind.rows) >= MOST_BEHIND):
            self.settle()
        if time is not None and clock.is_behind(time, arrival) and set(names).issubset(self.latest_names):
            if self.behind is None:
                self.behind = Behind(arrival + IN_STEP + 3 * self.health.rhythm.mean_gap())
                self.shared.doubting[self] = None
            self.behind.rows.append(row)
            return True
        if self.behind:
            self.settle(were_late=time is not None and abs(time - arrival - clock.lead) < IN_STEP)
        return False

    def _commit(
        self,
        packed: bytes,
        names: tuple[str, ...],
        values: Sequence[float],
        time: float | None,
        arrival: float,
        may_doubt: bool = True,
    ) -> None:
        is_odd = self.behind is not None or (time is not None and time < self.clock.last)
        if is_odd and may_doubt and self._doubts((packed, names, values, time, arrival)):
            return
        shared = self.shared
        if not self.times:
            shared.filled.append(self)
        self.times.append(self.clock.place(time, arrival, shared.epoch_offset))
        self.packed += packed
        self.latest_names = names
        if (gap := arrival - self.health.heard) >= BEAT:
            rows = self.count - self.count_at_beat
            self.health.beat(arrival, shared.listening_since, rows, (names, values))
            if SLOW < gap < inf and rows == 1:
                del self.fingerprints[: -max(FEW_FINGERPRINTS, 4 * len(self.channels))]
            self.beats, self.count_at_beat = self.beats + 1, self.count
        self.count += 1
