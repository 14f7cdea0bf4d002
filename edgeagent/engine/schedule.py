"""When each stream's detector gets its next lesson.

Lessons fall on a stream's learning points. A detector that marks its novel rows rests at a point whose
lesson would hold none, up to its `longest_rest`. That depends only on earlier rows, and not on batching.
"""

import numpy as np

from edgeagent.api import Arrays, Flags
from edgeagent.engine.bank import Bank, Ints
from edgeagent.engine.intake import Round
from edgeagent.engine.profile import Profile

LOOK_AHEAD = 8  # intervals that a resting stream is scored in one go, in the hope that nothing is novel


class Schedule:
    def __init__(self, profile: Profile, width: int) -> None:
        self._profile, self._interval = profile, profile.longest_interval
        self._longest_rest = profile.detector.longest_rest // self._interval * self._interval
        self._rests = self._longest_rest > self._interval
        self.bank = Bank(self._start, width)

    def _start(self, _: int) -> Arrays:
        """Every point up to `awake_until` has a lesson, and so has `rest_until`."""
        return {
            "awake_until": np.array(self._profile.mature_rows),
            "rest_until": np.array(0),
            "rested": np.array(0),
        }

    def reach(self, slots: Ints, rows: Ints) -> Ints:
        """How many rows may be scored with what has been learned, unless one of them is novel."""
        until = self._profile.until_learning(rows)
        if self._rests:
            point = rows + until
            ahead = np.minimum(self.bank["rest_until"][slots] - point, (LOOK_AHEAD - 1) * self._interval)
            until += np.maximum(ahead, 0) * (point > self.bank["awake_until"][slots])
        return until

    def shortened(self, round: Round, novel: Flags | None) -> Ints | None:
        """Fewer rows for each stream, if a novel row has ended a rest that the round counted on."""
        if novel is None or not (novel := novel & round.real).any():
            return None
        first = novel.argmax(axis=1)
        to_point = first + self._interval - (round.rows[:, 0] + first) % self._interval
        too_long = novel.any(axis=1) & (to_point < round.counts)
        return np.where(too_long, to_point, round.counts) if too_long.any() else None

    def due(self, round: Round, novel: Flags | None, reach: Ints) -> Flags:
        """Take note of a scored round, and say which of its streams have a lesson now."""
        due: Flags = round.counts == reach
        if not self._rests:
            return due
        slots, rows, awake = round.slots, round.rows[:, 0] + round.counts, self.bank["awake_until"]
        latest = rows - 1 if novel is None else np.where(novel & round.real, round.rows, 0).max(axis=1)
        awake[slots] = np.maximum(awake[slots], latest + self._interval + self._profile.detector.learn_delay)
        due |= rows % self._interval == 0
        if due.any():
            due &= (rows <= awake[slots]) | (rows >= self.bank["rest_until"][slots])
            slots, rows = slots[due], rows[due]
            since = rows - (self.bank["rest_until"][slots] - self._longest_rest)
            is_known = (self.bank["rest_until"][slots] > 0) & (rows > self._profile.mature_rows)
            self.bank["rested"][slots] = np.maximum(since - self._interval, 0) * is_known
            self.bank["rest_until"][slots] = rows - rows % self._interval + self._longest_rest
        return due
