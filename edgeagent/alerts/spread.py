"""Notices a second fault under an alert that is already firing: another channel, or a leap in the score."""

import msgspec
import numpy as np

from edgeagent.api import Floats

SETTLING_ROWS = 8  # what goes wrong this soon is part of the first fault
CONFIRMING_ROWS = 3
LEAP = 3.0  # times the highest score so far
# One fault's score climbs while a detector's averages fill. After that, the mark follows only a slow creep.
FILLING_ROWS, CREEP = 80, 1.005
CULPRIT_SCORE = 1.5
CULPRIT_SHARE = 0.15  # of the largest part; a model smears a gross fault over sound channels too


class Spread(msgspec.Struct):
    blamed: set[int] = msgspec.field(default_factory=set)
    peak: float = 0.0
    streak: int = 0
    since: int = 0  # the alert's row at which its latest fault began

    def grows(self, score: float, culprits: set[int], rows: int) -> bool:
        """Take the alert's next row, which is `rows` after it fired."""
        is_new = rows > SETTLING_ROWS and (score > LEAP * max(self.peak, 1) or not culprits <= self.blamed)
        self.streak = self.streak + 1 if is_new else 0
        if is_new and self.streak < CONFIRMING_ROWS:
            return False
        self.blamed |= culprits
        highest = score if is_new or rows - self.since < FILLING_ROWS else min(score, CREEP * self.peak)
        self.peak, self.streak, self.since = max(self.peak, highest), 0, rows if is_new else self.since
        return is_new


def culprits_by_row(scores: Floats, parts: Floats) -> list[set[int]]:
    """The channels that are grossly wrong by themselves, from (T,) scores and (T, C) parts."""
    least = np.maximum(CULPRIT_SCORE / np.maximum(scores, 1), CULPRIT_SHARE) * parts.max(axis=1)
    culprits: list[set[int]] = [set() for _ in range(len(scores))]
    for row, channel in np.argwhere(parts > least[:, None]).tolist():
        culprits[row].add(channel)
    return culprits
