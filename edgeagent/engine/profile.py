"""How a stream is judged: its detector, and the settings that bear on scoring."""

from dataclasses import dataclass, field

import numpy as np

from edgeagent.api import Arrays, Detector
from edgeagent.engine.bank import Ints
from edgeagent.errors import InputError
from edgeagent.settings import Limits, StreamSettings

LEAST_CALIBRATION_ROWS = 10
AGE_PER_INTERVAL = 16  # the learning interval doubles when a stream is this many doubled intervals old


@dataclass(frozen=True, eq=False)
class Profile:
    name: str  # what alerts call the detector
    detector: Detector
    channels: tuple[str, ...] | None = None  # a model's inputs; None takes whatever the stream has
    calibration: Arrays = field(default_factory=dict)  # a model's centre, scale, miss, threshold and counters
    warmup: int | None = None
    sensitivity: float = 1.0
    adopt: bool = True
    limits: dict[str, Limits] = field(default_factory=dict)
    refit_scaling: bool = True
    bundle: str = ""  # the hash of the model's file
    period: float | None = None  # seconds between the rows that the model was trained on
    trains: StreamSettings | None = None  # `detector` only stands in until each stream has a model of these

    def __post_init__(self) -> None:
        if self.channels is None and self.detector.margin is not None and not self.calibrates:
            least = max(self.detector.context, LEAST_CALIBRATION_ROWS) + LEAST_CALIBRATION_ROWS
            raise InputError(
                f"{self.name} sets its threshold in the warm-up, which needs {least} rows or more"
            )

    @property
    def warmup_rows(self) -> int:
        """How many of a stream's first rows get no score."""
        if self.channels is not None:
            return self.warmup or self.detector.context
        return self.detector.warmup if self.warmup is None else self.warmup

    @property
    def calibrate_from(self) -> int:
        """The warm-up's later rows set the threshold, once the earlier ones have taught the detector."""
        return max(self.warmup_rows // 2 if self.refit_scaling else 0, self.detector.context)

    @property
    def calibrates(self) -> bool:
        return self.warmup_rows - self.calibrate_from >= LEAST_CALIBRATION_ROWS

    @property
    def longest_interval(self) -> int:
        return max(self.detector.learn_every, self.detector.learn_every_at_most)

    @property
    def mature_rows(self) -> int:
        """From here on the interval is at its longest, and the warm-up is over."""
        return max(AGE_PER_INTERVAL * self.longest_interval, self.warmup_rows)

    def interval(self, rows: Ints) -> Ints:
        """Rows between learning points, for streams that have seen this many."""
        shortest = self.detector.learn_every
        if shortest == self.longest_interval or rows.min() >= self.mature_rows:
            return np.full(rows.shape, self.longest_interval)
        doublings = np.log2(np.maximum(rows // (AGE_PER_INTERVAL * shortest), 1)).astype(np.intp)
        interval: Ints = np.minimum(shortest << doublings, self.longest_interval)
        return interval

    def until_learning(self, rows: Ints) -> Ints:
        """Rows to the next learning point. The end of a warm-up is one too."""
        interval, until_ready = self.interval(rows), self.warmup_rows - rows
        until = interval - rows % interval
        if self.channels is not None and not self.calibrates:
            return until
        return np.where(until_ready > 0, np.minimum(until, until_ready), until)
