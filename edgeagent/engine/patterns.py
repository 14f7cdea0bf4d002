"""What an alert looked like, kept apart from any detector, and whether later rows look the same."""

from math import inf
from typing import NamedTuple

import msgspec
import numpy as np

from edgeagent.api import Flags, Floats

MARGIN = 0.5  # an excursion up to this much larger is still the same pattern
NEAR = 0.4  # of the band: what is allowed on the side to which the alert did not go
SWING = 4.5  # deviations of a channel's usual movement
ECHO = 3  # deviations, beyond which a remembered reading was an excursion
LEAST_BLAME = 0.5
BLAME_GROWTH = 3  # squared errors grow faster than the excursion
LEADING_ROWS = 3


class Sighting(NamedTuple):
    """Rows of one stream that scored over 1, in the sensors' units. Arrays are (rows, channels)."""

    names: tuple[str, ...]
    values: Floats
    lowest: Floats  # over the row and those just before it
    highest: Floats
    troughs: Floats  # the same over all the rows that the detector looks back on
    peaks: Floats
    centre: Floats  # of the expected band
    half: Floats  # of its width
    blame: Floats  # the score, for the channel most at fault; less for the others
    usual: Floats  # (channels,) each one's mean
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
        """Whether the channel does again what it did then."""
        low, high = self._bounds(self.centre, *self.values)
        least, most = self._bounds(0, *self.misses)
        values, swing, (rose, fell) = (
            seen.values[:, column],
            SWING * self.deviation,
            self.echoes(seen, column),
        )
        # While the detector still remembers the excursion, any ordinary reading scores high.
        floor = np.where(rose, min(low, self.centre - swing), low)
        ceiling = np.where(fell, max(high, self.centre + swing), high)
        # A channel that follows a load may repeat the same miss at another level.
        misses = values - seen.centre[:, column]
        alike = ((floor <= values) & (values <= ceiling)) | ((least <= misses) & (misses <= most))
        return alike & self.surrounds(seen, column)

    def echoes(self, seen: Sighting, column: int) -> tuple[Flags, Flags]:
        """Whether the remembered rows went up as the pattern did, and whether they went down as it did."""
        below, above = self.centre - ECHO * self.deviation, self.centre + ECHO * self.deviation
        return (
            (seen.peaks[:, column] > above) & (self.values[1] > above),
            (seen.troughs[:, column] < below) & (self.values[0] < below),
        )

    def surrounds(self, seen: Sighting, column: int) -> Flags:
        """Whether the channel has kept near where it was then, give or take its usual movement."""
        (low, high), swing = self._bounds(self.centre, *self.values), SWING * self.deviation
        return (seen.lowest[:, column] >= low - swing) & (seen.highest[:, column] <= high + swing)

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
        # A model that is thrown by one channel expects odd values of others, which have not moved.
        astray = np.abs(seen.values - seen.usual)
        explained = (astray < np.abs(seen.centre - seen.usual)) & (astray <= SWING * seen.deviation)
        is_present = np.zeros(len(explained), bool)
        for column, name in enumerate(seen.names):
            if (reach := self.reaches.get(name)) and reach.led >= LEADING_ROWS:
                explained[:, column] |= (holds := reach.holds(seen, column))
                is_present |= holds & (seen.blame[:, column] > LEAST_BLAME)
                is_present |= np.logical_or(*reach.echoes(seen, column)) & reach.surrounds(seen, column)
            elif reach:
                mild = seen.blame[:, column] <= BLAME_GROWTH * reach.blame
                explained[:, column] |= reach.surrounds(seen, column) & mild
        beside: Flags = explained & is_present[:, None]
        return beside

    def recurs(self, seen: Sighting) -> bool:
        """Whether on some row the channel most at fault is this pattern's, and as far out or less."""
        return bool(self.explains(seen)[np.arange(len(seen.blame)), seen.blame.argmax(axis=1)].any())

    def allows(self, name: str, levels: Floats, low: float, high: float) -> Flags:
        """Which of a channel's readings beyond its hard limits are this pattern again."""
        least, most = self.breaches.get(name, (inf, -inf))
        below = (levels < low) & (levels >= least - MARGIN * max(low - least, 0))
        return below | ((levels > high) & (levels <= most + MARGIN * max(most - high, 0)))


def hull(*numbers: float) -> tuple[float, float]:
    return float(min(numbers)), float(max(numbers))
