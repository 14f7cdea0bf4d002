"""The score topic: each stream's highest score of an interval, so that a brief spike is not lost."""

from collections.abc import Sequence
from math import inf, isnan

import msgspec
import numpy as np

from edgeagent.alerts.message import moment
from edgeagent.alerts.watch import SCORE_DIGITS
from edgeagent.api import Floats
from edgeagent.mqtt.topics import Publication, Topics
from edgeagent.rows import Rows

HIGHEST = 1e9  # JSON has no infinity


class Scores:
    def __init__(self, topics: Topics, seconds: float) -> None:
        self._topics, self._seconds, self._due = topics, seconds, -inf
        self._peaks: dict[str, tuple[float, float]] = {}  # score and time

    def take(self, runs: Sequence[Rows], scores: Sequence[Floats], now: float) -> list[Publication]:
        for rows, own in zip(runs, scores, strict=True):
            peak = float(np.fmax.reduce(own, initial=np.nan))
            if not isnan(peak) and peak > self._peaks.get(rows.stream, (-inf,))[0]:
                self._peaks[rows.stream] = peak, float(rows.times[(own == peak).argmax()])
        if now < self._due:
            return []
        peaks, self._peaks, self._due = self._peaks, {}, now + self._seconds
        return [Publication(self._topics.score(name), _message(*peak)) for name, peak in peaks.items()]


def _message(score: float, time: float) -> bytes:
    rounded = float(f"{min(score, HIGHEST):.{SCORE_DIGITS}g}")
    return msgspec.json.encode({"score": rounded, "time": moment(time)})
