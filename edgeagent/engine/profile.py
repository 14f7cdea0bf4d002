"""How a stream is judged: its detector, and the settings that bear on scoring."""

from dataclasses import dataclass, field

from edgeagent.api import Arrays, Detector
from edgeagent.errors import InputError
from edgeagent.settings import Limits

LEAST_CALIBRATION_ROWS = 10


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
