"""The two reasons for a row to wait: its other channels may still come, or it may be out of date."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct

# A row gathers channels for half the time between readings of the one that opened it, within these seconds.
SHORTEST_WINDOW, FIRST_WINDOW, LONGEST_WINDOW = 0.05, 1.0, 10.0
TRANSIT = 2.0  # seconds by which readings with one timestamp may still arrive apart
MOST_BEHIND = 1000  # rows

Row = tuple[
    bytes, tuple[str, ...], Sequence[float], float | None, float
]  # packed, names, values, time, arrival


class OpenRow(Struct, gc=False):
    window: float
    first_time: float | None
    closes: float  # on the monotonic clock
    values: dict[str, float]
    time: float | None  # of its latest reading, so that no row knows its future
    arrival: float = 0.0

    @classmethod
    def opened(cls, time: float | None, arrival: float, last_read: float | None) -> "OpenRow":
        window = FIRST_WINDOW if last_read is None else ((time or arrival) - last_read) / 2
        if not SHORTEST_WINDOW <= window <= LONGEST_WINDOW:
            window = SHORTEST_WINDOW if window < SHORTEST_WINDOW else LONGEST_WINDOW
        return cls(
            window, time, arrival + (window if time is None or window > TRANSIT else TRANSIT), {}, time
        )


@dataclass(slots=True)
class Behind:
    """Rows older than a live stream's newest: late if current rows go on, and else its clock was set."""

    closes: float
    rows: list[Row] = field(default_factory=list)
