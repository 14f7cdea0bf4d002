"""Learns from a stream's values whether it has an innocent reason to stop: no change, or nothing to do."""

from collections.abc import Sequence
from math import exp

from msgspec import Struct

from edgeagent.ingest import names

LOW, RISEN = 0.05, 0.25  # shares of a channel's peak
LEAP = 4  # a peak this many times the last one makes all that went before low
DIPS = 2  # a channel that has come back from low this often, reporting throughout, does not sleep there
LOOK = 25.0  # least seconds between looks at how high each channel is, which would cost fast streams dear
SETTLE = 120.0  # seconds over which a channel's level is averaged
# Daylight goes slowly. It does not drop to a tenth of its level at once, unless that level was already
# below DUSK of its best, or the readings are so far apart that they miss the evening.
DROP, DUSK, EVENING = 0.1, 0.1, 9000.0
LONGEST_DAY = 22 * 3600.0
_SET_BY_HAND = frozenset({"setpoint", "set", "target", "sp"})
# These may well sink slowly, as a pipe loses its pressure, but not because the sun has set.
_NEVER_RESTS = frozenset(
    {"battery", "batt", "bat", "soc", "temp", "temperature", "pressure", "bar", "psi", "level", "flow"}
    | {"speed", "rpm", "torque", "vibration"}
)


class Channel(Struct, array_like=True, gc=False):
    last: float
    peak: float
    by_hand: bool
    may_rest: bool
    two_valued: bool = True
    highs: int = 0
    lows: int = 0
    dipped: bool = False
    dips: int = 0
    sleeps: bool = False  # it has been low through a pause, and the stream came back
    size: float = 0.0  # at the last look
    level: float = 0.0  # its recent average size
    best: float = 0.0  # the highest level, which unlike the peak is no inrush or spike
    up_for: float = 0.0  # seconds since it was last low
    switched_off: bool = False  # it is low, and did not get there as daylight does

    def is_resting(self) -> bool:
        """Like solar power at dusk: it was mostly up, for no more than a day, and has faded to nothing."""
        is_low = max(abs(self.last), self.size) <= LOW * self.peak
        if not (self.may_rest and is_low) or self.two_valued or self.switched_off:
            return False
        return self.sleeps or (self.dips < DIPS and self.highs > self.lows)

    def look(self, gap: float, pull: float) -> None:
        """`pull` is the share of the level that `gap` seconds replace."""
        level = self.level = self.level + pull * (self.size - self.level)
        size = self.size = abs(self.last)
        if level > self.best and size > self.best:
            self.best = min(level, size)
        if size > self.peak:
            if size > LEAP * self.peak:
                self.lows, self.highs = self.lows + self.highs, 0
            self.peak = size
        if size <= LOW * self.peak:
            self.lows += 1
            self.dipped = self.highs > 0
            has_dropped = size < DROP * level and level > (DUSK + gap / EVENING) * self.best
            self.switched_off |= has_dropped or self.up_for > LONGEST_DAY
            self.up_for = 0.0
        else:
            self.switched_off, self.up_for = (
                False,
                self.up_for + min(gap, 3600.0),
            )  # not a night, nor an outage
            self.highs += 1
            if self.dipped and size > RISEN * self.peak:
                self.dipped, self.dips = False, self.dips + 1


class Habits(Struct):
    channels: dict[str, Channel] = {}
    # Running shares of the beats in which only switches or set points moved, and in which a value repeated.
    events: float = 0.0
    repeats: float = 0.0
    weight: float = 0.0
    unseen: float = 0.0  # seconds since the last look

    def learn(self, channels: Sequence[str], values: Sequence[float], gap: float) -> None:
        known, switched, measured, repeated = self.channels, False, False, False
        for name, value in zip(channels, values, strict=True):
            channel = known.get(name) or self._add(name, value)
            if channel.two_valued and value != 0 and value != 1:
                channel.two_valued = False
            if value == channel.last:
                repeated = True
            elif channel.two_valued or channel.by_hand:
                switched = True
            else:
                measured = True
            channel.last = value
        self.unseen += gap
        if self.unseen >= LOOK:
            gap, self.unseen, pull = self.unseen, 0.0, 1 - exp(-self.unseen / SETTLE)
            for channel in known.values():
                if channel.may_rest:
                    channel.look(gap, pull)
        self.events = 0.98 * self.events + (switched and not measured)
        self.repeats = 0.98 * self.repeats + repeated
        self.weight = 0.98 * self.weight + 1

    def reports_events(self) -> bool:
        """True for a door contact or a set point, however evenly it has been used."""
        return self.events > 0.7 * self.weight

    def repeats_itself(self) -> bool:
        """True for a stream that plainly reports whether or not anything has changed."""
        return self.repeats > 0.3 * self.weight

    def is_resting(self) -> bool:
        return any(channel.is_resting() for channel in self.channels.values())

    def wake(self) -> None:
        """The stream is back from a long pause, during which it was resting."""
        for channel in self.channels.values():
            channel.sleeps = channel.sleeps or channel.is_resting()

    def _add(self, name: str, value: float) -> Channel:
        words = names.words(name)
        by_hand, may_rest = not _SET_BY_HAND.isdisjoint(words), _NEVER_RESTS.isdisjoint(words)
        size = abs(value)
        channel = self.channels[name] = Channel(value, size, by_hand, may_rest, size=size, level=size)
        return channel
