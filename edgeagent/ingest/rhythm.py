"""Learns how often a stream reports, and so how long a silence has to be to mean something."""

from statistics import fmean, pstdev

from msgspec import Struct, field

BEAT = 0.9  # seconds; rows closer than this are one burst
SHORTEST_SILENCE = 60.0
MEAN_GAPS = 6  # with a fifth of all readings lost, a gap this long has a chance of 1 in 100,000
LONGEST_GAPS = 2
GAPS_KEPT = 32
LEAST_GAPS = 7
LEAST_SPAN = 30.0
LONGEST_MEMORY = 21 * 86_400.0


def _memory(length: float) -> float:
    """How long a pause of this length stays in mind."""
    return min(20 * length + 600, LONGEST_MEMORY)


class Pauses(Struct, gc=False):
    """Outages. Three in close succession are a habit, such as a night shift or a device's deep sleep."""

    recent: tuple[tuple[float, float], ...] = ()  # length, and when it ended on the stream's own age

    def add(self, length: float, age: float) -> None:
        self.recent = (*self.recent[-2:], (length, age))

    def usual(self, age: float) -> float:
        if len(self.recent) < 3:
            return 0.0
        length = sorted(length for length, _ in self.recent)[1]
        return length if age - self.recent[0][1] < _memory(length) else 0.0


class Rhythm(Struct):
    """All durations are on the monotonic clock, and leave out the time when we were not listening."""

    age: float = 0.0
    gaps: list[float] = []
    longest: float = 0.0  # of the recent gaps that were no outage
    longest_at: float = 0.0
    outages: Pauses = field(default_factory=Pauses)
    seconds: float = 0.0  # decaying sums, whose ratio is the period
    rows: float = 0.0

    def learn(self, gap: float, rows: int) -> None:
        """`rows` came in the beat that `gap` ends."""
        self.age += gap
        self.gaps.append(gap)
        del self.gaps[:-GAPS_KEPT]
        self.seconds, self.rows = 0.98 * self.seconds + gap, 0.98 * self.rows + rows
        if gap >= self.longest or self.age - self.longest_at > _memory(self.longest):
            self.longest, self.longest_at = max(self.gaps), self.age
        elif gap > self.longest / 2:
            self.longest_at = self.age

    def learn_outage(self, gap: float) -> None:
        self.age += gap
        self.outages.add(gap, self.age)

    def period(self) -> float | None:
        return self.seconds / self.rows if self.rows else None

    def mean_gap(self) -> float:
        return fmean(self.gaps or [0])

    def patience(self) -> float:
        """The silence, in seconds, that would be too long for a regular stream."""
        pause = max(self.longest, self.outages.usual(self.age))
        return max(SHORTEST_SILENCE, MEAN_GAPS * self.mean_gap(), LONGEST_GAPS * pause)

    def is_regular(self) -> bool:
        """Whether a timer, and not chance events, drives the stream."""
        gaps = self.gaps
        if len(gaps) < LEAST_GAPS or self.age < LEAST_SPAN:
            return False
        is_steady = len(gaps) >= 12 and pstdev(gaps) < 0.35 * fmean(gaps)
        return is_steady or _repeats_a_pattern(gaps) or _keeps_a_beat(gaps)


def _repeats_a_pattern(gaps: list[float]) -> bool:
    """Channels that take turns, or uploads in bursts, repeat every few gaps."""
    for lag in range(1, min(len(gaps) - LEAST_GAPS, len(gaps) // 2) + 1):
        pairs = list(zip(gaps, gaps[lag:], strict=False))
        alike = sum(first for first, second in pairs if abs(first - second) <= 0.1 * first)
        count = sum(abs(first - second) <= 0.1 * first for first, second in pairs)
        if alike >= 0.75 * sum(gaps[:-lag]) and count >= 0.75 * len(pairs):
            return True
    return False


def _keeps_a_beat(gaps: list[float]) -> bool:
    """Most of the time passes in whole periods, even if readings are lost or events come between."""
    total = sum(gaps)
    for period in gaps:
        beats = [(gap, round(gap / period)) for gap in gaps]
        whole = [(gap, count) for gap, count in beats if 0 < count <= 6 and abs(gap / period - count) <= 0.12]
        if sum(count == 1 for _, count in whole) >= 5 and sum(gap for gap, _ in whole) >= 0.75 * total:
            return True
    return False
