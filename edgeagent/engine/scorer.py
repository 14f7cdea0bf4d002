"""The only caller of a detector: scales its input, checks its output, and holds its state."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from edgeagent.api import Batch, Evidence, Flags, Floats
from edgeagent.engine import calibration
from edgeagent.engine.bank import Bank, Ints
from edgeagent.engine.profile import Profile

LARGEST_SCALED = 1e6  # keeps squares within float32
LARGEST_SCORE = 1e9
RANGE_DEVIATIONS = 3

Result = TypeVar("Result")
Part = Ints | slice


class DetectorError(Exception):
    """The detector cannot handle some of a batch's streams. No state was changed for those."""

    def __init__(self, causes: dict[int, str]) -> None:
        self.causes = causes  # by slot


@dataclass(frozen=True, slots=True)
class Verdict:
    score: Floats  # (S, T); 1 is the threshold
    evidence: Evidence


class Scorer:
    def __init__(self, profile: Profile, channels: int) -> None:
        self._profile, self._detector = profile, profile.detector
        self._scaled = profile.channels is not None
        self.state = Bank(self._detector.start, channels)
        self.calibration = Bank(lambda count: calibration.start(count) | profile.calibration, channels)

    def examine(self, slots: Ints, batch: Batch, real: Flags) -> Evidence:
        """Changes nothing."""
        given = self._standardised(slots, batch)

        def call(part: Part) -> Evidence:
            evidence = self._detector.score(_subset(given, part), self.state.select(slots[part]))
            self._check(evidence, real[part], batch.values[part].shape)
            return evidence

        return _blaming(call, slots)

    def accept(self, slots: Ints, batch: Batch, real: Flags, rows: Ints, evidence: Evidence) -> Verdict:
        """`rows` numbers the batch's rows within their streams. The evidence may go on past them."""
        if evidence.score.shape != real.shape:
            evidence = _first_rows(evidence, real.shape[1])
        last = (np.arange(len(slots)), real.sum(axis=1) - 1)
        for name, trail in evidence.carry.items():
            self.state[name][slots] = trail[last]
        raw = np.maximum(np.where(real, evidence.score, 0), 0, dtype=np.float64)
        self._calibrate(slots, batch, evidence, raw, real, rows)
        if self._detector.margin is not None:
            fit = self.calibration
            fit["peak"][slots] = np.maximum(fit["peak"][slots], raw.max(axis=1))
            raw /= np.maximum(fit["threshold"][slots], fit["raised"][slots])[:, None]
        return Verdict(np.minimum(raw * self._profile.sensitivity, LARGEST_SCORE), evidence)

    def learn(self, slots: Ints, batch: Batch, normal: Flags, rows: Ints, adopting: Flags) -> None:
        """Learn from the `normal` rows of a batch, when its streams have seen `rows` rows each."""
        profile, margin = self._profile, self._detector.margin
        fit = self.calibration.select(slots)
        if not self._scaled:
            calibration.fit_scaling(batch.values, batch.present & normal[:, :, None], fit)
        elif profile.calibrates and profile.refit_scaling and (warming := rows <= profile.warmup_rows).any():
            calibration.fit_scaling(
                batch.values, batch.present & (normal & warming[:, None])[:, :, None], fit
            )
            # A model would learn nonsense from rows scaled by a handful of readings.
            normal = normal & (rows > profile.calibrate_from)[:, None]
        if margin is not None:
            calibration.follow_adoption(fit, adopting, margin, normal.shape[1])
        fit.commit()
        if profile.calibrates and (ready := rows == profile.warmup_rows).any():
            fit = self.calibration.select(slots[ready])
            calibration.conclude(fit, margin)
            fit.commit()
        given = self._standardised(slots, batch)

        def call(part: Part) -> Callable[[], None]:
            state = self.state.select(slots[part])
            self._detector.learn(_subset(given, part), normal[part], state)
            for name, array in state.data.items():
                _expect_shape(f"state {name}", array, (len(slots[part]), *self.state[name].shape[1:]))
            return state.commit

        try:
            _blaming(call, slots)()
        except DetectorError as error:
            if (others := np.flatnonzero(~np.isin(slots, list(error.causes)))).size:
                _blaming(lambda part: call(others[part]), slots[others])()
            raise

    def expected_range(
        self, slot: int | Ints, evidence: Evidence, at: tuple[int | Ints, ...]
    ) -> tuple[Floats, Floats]:
        """What was expected of each channel at one stream's row, or at several, in the sensors' units."""
        fit = self.calibration
        if evidence.expected is None:
            middle, half = fit["centre"][slot], RANGE_DEVIATIONS * fit["scale"][slot]
        else:
            middle = evidence.expected[at]
            half = (
                RANGE_DEVIATIONS * fit["miss"][slot] if evidence.tolerance is None else evidence.tolerance[at]
            )
            if self._scaled:
                middle, half = fit["centre"][slot] + fit["scale"][slot] * middle, fit["scale"][slot] * half
        return middle - half, middle + half

    def _calibrate(
        self, slots: Ints, batch: Batch, evidence: Evidence, raw: Floats, real: Flags, rows: Ints
    ) -> None:
        if self._detector.margin is None and evidence.tolerance is not None:
            return
        if (
            counted := real & (rows < self._profile.warmup_rows) & (rows >= self._profile.calibrate_from)
        ).any():
            fit, batch = self.calibration.select(slots), self._standardised(slots, batch)
            expected = batch.values if evidence.expected is None else evidence.expected
            calibration.observe(raw, np.where(batch.present, batch.values - expected, 0), counted, fit)
            fit.commit()

    def _standardised(self, slots: Ints, batch: Batch) -> Batch:
        if not self._scaled:
            return batch
        centre, scale = self.calibration["centre"][slots], self.calibration["scale"][slots]
        history = ((batch.history - centre[:, None]) / scale[:, None]).clip(-LARGEST_SCALED, LARGEST_SCALED)
        return replace(batch, history=history.astype(np.float32, order="C"), steps=batch.steps / scale)

    def _check(self, evidence: Evidence, real: Flags, shape: tuple[int, ...]) -> None:
        _expect_shape("score", evidence.score, real.shape)
        for name in ("parts", "expected", "tolerance"):
            if name == "parts" or getattr(evidence, name) is not None:
                _expect_shape(name, getattr(evidence, name), shape)
        for name, trail in evidence.carry.items():
            _expect_shape(f"carry {name}", trail, (*real.shape, *self.state[name].shape[1:]))
        for name, detail in evidence.details.items():
            _expect_shape(f"detail {name}", detail, real.shape)
        if evidence.novel is not None:
            _expect_shape("novel", evidence.novel, real.shape)
        if (np.isnan(evidence.score) & real).any():
            raise ValueError("a score is NaN")


def _expect_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, not {shape}")


def _first_rows(evidence: Evidence, count: int) -> Evidence:
    def cut(field: Any) -> Any:
        if isinstance(field, Mapping):
            return {name: array[:, :count] for name, array in field.items()}
        return field if field is None else field[:, :count]

    return Evidence(*(cut(getattr(evidence, name)) for name in Evidence.__match_args__))


def _subset(batch: Batch, part: Part) -> Batch:
    if isinstance(part, slice):
        return batch
    arrays = [name for name in Batch.__match_args__ if isinstance(getattr(batch, name), np.ndarray)]
    return replace(batch, **{name: getattr(batch, name)[part] for name in arrays})


def _blaming(call: Callable[[Part], Result], slots: Ints) -> Result:
    """Make the call for all streams; if it raises, try each alone to find those that cause it."""
    try:
        return call(slice(None))
    except Exception as error:
        causes = {}
        for index, slot in enumerate(slots.tolist()):
            try:
                call(np.array([index]))
            except Exception as own:
                causes[slot] = repr(own)
        raise DetectorError(causes or dict.fromkeys(slots.tolist(), repr(error))) from error
