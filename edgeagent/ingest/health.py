"""Decides whether a stream is silent: it has stopped, its device is offline, or its readings are bad."""

from collections.abc import Collection, Sequence
from math import inf

from msgspec import Struct, field

from edgeagent.ingest.habits import Habits
from edgeagent.ingest.rhythm import SHORTEST_SILENCE, Pauses, Rhythm

OFFLINE_GRACE = 3.0  # seconds, for a device that only reconnects
BAD_FOR = 60.0
RECONNECT_GRACE = 60.0  # after our own link is back: the devices may have lost the broker too
LONGEST_REST = 86_400.0  # no night is longer
GIVE_UP_CHANNEL = 86_400.0  # one dead channel or member must not hide a stream's later silence for ever


class Health(Struct):
    """Times are monotonic. `restart` drops them, since that clock starts anew with the machine."""

    rhythm: Rhythm = field(default_factory=Rhythm)
    habits: Habits = field(default_factory=Habits)
    absences: Pauses = field(default_factory=Pauses)  # spells offline
    on_change: bool = False  # its protocol reports by exception, and announces a death
    silent: bool = False  # as last reported
    stopped: bool = False
    offline_since: float | None = None
    offline_retained: bool = False
    bad: dict[str, tuple[float, bool]] = {}  # channel to since when, and whether the device flagged it
    heard: float = -inf  # the last beat
    due: float = 0.0  # nothing can change for the worse before this

    def restart(self, now: float) -> None:
        self.heard, self.due = -inf, 0.0
        self.bad = {name: (now, flagged) for name, (_, flagged) in self.bad.items()}
        if self.offline_since is not None:
            self.offline_since, self.offline_retained = now, True

    def beat(
        self, now: float, listening_since: float, rows: int, row: tuple[Sequence[str], Sequence[float]]
    ) -> None:
        gap = now - self.heard
        if self.heard >= listening_since:
            if self.stopped or (self.silent and gap > self.rhythm.patience()):
                self.rhythm.learn_outage(gap)
            elif gap > SHORTEST_SILENCE and self._slept(gap):
                self.habits.wake()
            else:
                self.rhythm.learn(gap, rows)
        self.habits.learn(*row, gap if gap < inf else 0.0)
        self.heard, self.stopped = now, False
        if not self.bad and self.offline_since is None:
            self.due = now + SHORTEST_SILENCE
        else:
            self.due = min(self.due, now + SHORTEST_SILENCE)

    def take_good(self, channels: Sequence[str], now: float) -> None:
        for name in channels:
            if self.bad.pop(name, None):
                self.due = now
        self.take_presence(True, now, False)

    def take_bad(self, channel: str, flagged: bool, now: float) -> None:
        since, was_flagged = self.bad.get(channel, (now, False))
        if channel not in self.bad or flagged > was_flagged:
            self.bad[channel] = since, flagged
            self.due = min(self.due, since + BAD_FOR)

    def take_presence(self, online: bool, now: float, retained: bool) -> None:
        if online and self.offline_since is not None:
            self.absences.add(now - self.offline_since, self.rhythm.age)
            self.offline_since, self.due = None, now
        elif not online and self.offline_since is None:
            self.offline_since, self.offline_retained, self.due = now, retained, now

    def trouble(
        self, now: float, listening_since: float, channels: Collection[str], known: bool
    ) -> str | None:
        """Why the stream is silent, if it is. `known` is False for one that may be only passing by."""
        self.due = inf
        return (
            self._offline(now, listening_since)
            or self._bad(now, listening_since, channels)
            or self._stopped(now, listening_since, known)
        )

    def _lasted(self, start: float, needed: float, now: float) -> bool:
        if now < start + needed:
            self.due = min(self.due, start + needed)
        return now >= start + needed

    def _offline(self, now: float, listening_since: float) -> str | None:
        if self.offline_since is None:
            return None
        grace = max(OFFLINE_GRACE, 1.5 * self.absences.usual(self.rhythm.age))
        if self.offline_retained or self.offline_since < listening_since:
            grace = max(grace, RECONNECT_GRACE)
        if self.silent or self._lasted(max(self.offline_since, listening_since), grace, now):
            return "the device is reported offline"
        return None

    def _bad(self, now: float, listening_since: float, channels: Collection[str]) -> str | None:
        """One channel is enough if the device flags it. A null says less, so it takes all of them."""
        if not self.bad:
            return None
        wait = self.rhythm.patience() if self._keeps_time() else BAD_FOR  # a slow sensor may read again
        if len(self.bad) >= len(channels):
            wait = LONGEST_REST if self.habits.is_resting() else wait
            last = max(since for since, _ in self.bad.values())
            spells = [(since if flagged else last, name) for name, (since, flagged) in self.bad.items()]
        else:
            spells = [(since, name) for name, (since, flagged) in self.bad.items() if flagged]
            spells = [spell for spell in spells if not self._lasted(spell[0], wait + GIVE_UP_CHANNEL, now)]
        lasting = [
            (since, name)
            for since, name in spells
            if (self.silent and since <= listening_since)
            or self._lasted(max(since, listening_since), wait, now)
        ]
        if not lasting:
            return None
        names = listed([name for _, name in sorted(lasting)])
        return f"only bad or missing readings of {names} for {duration(now - min(lasting)[0])}"

    def _stopped(self, now: float, listening_since: float, known: bool) -> str | None:
        start = max(self.heard, listening_since)
        if not self.stopped:
            if not self._lasted(start, self.rhythm.patience(), now) or not known or not self._keeps_time():
                return None
            if self.habits.is_resting() and not self._lasted(start, LONGEST_REST, now):
                return None
            self.stopped = True
        return (
            f"no reading for {duration(now - start)}; usually one every {duration(self.rhythm.period() or 0)}"
        )

    def _keeps_time(self) -> bool:
        if self.habits.reports_events() or (self.on_change and not self.habits.repeats_itself()):
            return False
        return self.rhythm.is_regular()

    def _slept(self, gap: float) -> bool:
        return gap > self.rhythm.patience() and self.habits.is_resting() and self.rhythm.is_regular()


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
