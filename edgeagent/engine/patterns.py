"""What an alert looked like, kept apart from any detector, and whether later rows look the same."""

from math import inf
from typing import NamedTuple

import msgspec
import numpy as np

from edgeagent.api import Flags, Floats

MARGIN = 0.5  # an excursion up to this much larger is still the same pattern
NEAR = 0.4  # of the band: what is allowed on the side to which the alert did not go
SWING = 4  # deviations of a channel's usual movement
LEAST_BLAME = 0.5
BLAME_GROWTH = 3  # squared errors grow faster than the excursion
LEADING_ROWS = 3


class Sighting(NamedTuple):
    """Rows of one stream that scored over 1, in the sensors' units. Arrays are (rows, channels)."""

    names: tuple[str, ...]
    values: Floats
    lowest: Floats  # over the row and those just before it, which the score remembers
    highest: Floats
    centre: Floats  # of the expected band
    half: Floats  # of its width
    blame: Floats  # the score, for the channel most at fault; less for the others
    deviation: Floats  # (channels,)


class Reach(msgspec.Struct):
    """How far one channel went."""

    centre: float
    half: float
    deviation: float
    values: tuple[float, float]
    misses: tuple[float, float]
    blame: float
    led: int  # rows on which it was most at fault

    def holds(self, seen: Sighting, column: int) -> Flags:
        low, high = self._bounds(self.centre, *self.values)
        least, most = self._bounds(0, *self.misses)
        values, swing = seen.values[:, column], SWING * self.deviation
        misses = values - seen.centre[:, column]
        # A channel that follows a load may repeat the same miss at another level.
        alike = ((low <= values) & (values <= high)) | ((least <= misses) & (misses <= most))
        return alike & (seen.lowest[:, column] >= low - swing) & (seen.highest[:, column] <= high + swing)

    def _bounds(self, centre: float, low: float, high: float) -> tuple[float, float]:
        down, up = max(centre - low, 0), max(high - centre, 0)
        near = NEAR * self.half
        return (
            centre - max(down * (1 + MARGIN * (2 * down >= up)), near),
            centre + max(up * (1 + MARGIN * (2 * up >= down)), near),
        )


class Pattern(msgspec.Struct):
    """Each kind of alert fills in its own fields."""

    version: int = 1
    reaches: dict[str, Reach] = {}
    breaches: dict[str, tuple[float, float]] = {}  # the readings beyond a hard limit
    frozen: tuple[str, ...] = ()
    pause: float | None = 0  # seconds of silence; None while it lasts

    def widen(self, seen: Sighting) -> None:
        leads = np.bincount(seen.blame.argmax(axis=1), minlength=len(seen.names))
        if not self.reaches:
            leads[seen.blame[0].argmax()] += LEADING_ROWS  # it made the alert fire
        blames, misses = seen.blame.max(axis=0), seen.values - seen.centre
        for column in np.flatnonzero(blames > LEAST_BLAME).tolist():
            span = float(seen.lowest[:, column].min()), float(seen.highest[:, column].max())
            reach = Reach(
                float(seen.centre[0, column]),
                float(seen.half[0, column]),
                float(seen.deviation[column]),
                span,
                hull(misses[:, column].min(), misses[:, column].max()),
                float(blames[column]),
                int(leads[column]),
            )
            self._add(seen.names[column], reach)

    def include(self, other: "Pattern") -> None:
        for name, reach in other.reaches.items():
            self._add(name, reach)
        for name, levels in other.breaches.items():
            self.add_breach(name, *levels)

    def add_breach(self, name: str, *levels: float) -> None:
        self.breaches[name] = hull(*self.breaches.get(name, ()), *levels)

    def _add(self, name: str, more: Reach) -> None:
        if (reach := self.reaches.setdefault(name, more)) is not more:
            reach.values, reach.misses = hull(*reach.values, *more.values), hull(*reach.misses, *more.misses)
            reach.blame, reach.led = max(reach.blame, more.blame), reach.led + more.led

    def explains(self, seen: Sighting) -> Flags:
        """Which channels of which rows are this pattern again. Some are so only beside a leading one."""
        leading, following = np.zeros((2, *seen.blame.shape), bool)
        for column, name in enumerate(seen.names):
            if reach := self.reaches.get(name):
                if reach.led >= LEADING_ROWS:
                    leading[:, column] = reach.holds(seen, column)
                else:
                    mild = seen.blame[:, column] <= BLAME_GROWTH * reach.blame
                    following[:, column] = reach.holds(seen, column) & mild
        is_present = (leading & (seen.blame > LEAST_BLAME)).any(axis=1, keepdims=True)
        explained: Flags = (leading | following) & is_present
        return explained

    def allows(self, name: str, levels: Floats, low: float, high: float) -> Flags:
        """Which of a channel's readings beyond its hard limits are this pattern again."""
        least, most = self.breaches.get(name, (inf, -inf))
        below = (levels < low) & (levels >= least - MARGIN * max(low - least, 0))
        return below | ((levels > high) & (levels <= most + MARGIN * max(most - high, 0)))


def hull(*numbers: float) -> tuple[float, float]:
    return float(min(numbers)), float(max(numbers))
