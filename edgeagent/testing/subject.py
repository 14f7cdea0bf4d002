"""The detector under test, the rows that it is shown, and an engine that watches each call to it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from edgeagent.api import Batch, Detector, Evidence, Floats, State
from edgeagent.engine import Engine, Outcome, Profile
from edgeagent.errors import InputError
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.served import serve
from edgeagent.models.training import train
from edgeagent.registry import detectors, options_of
from edgeagent.rows import Rows

CHANNELS = ("flow", "current", "vibration", "temperature")
START = 1_767_225_600.0
TRAINING_ROWS = 1000
MODEL_WARMUP = 200
BATCH_ARRAYS = ("history", "history_present", "times", "kinds", "steps")


def healthy(count: int, seed: int, stream: str = "pump") -> Rows:
    """A machine whose load swings, read every second."""
    load = np.sin(np.arange(count) / 7 + seed)[:, None]
    noise = np.random.default_rng(seed).normal(size=(count, len(CHANNELS)))
    values = np.array([32, 11, 0.2, 58]) + load * [1, 0.4, 0, 0] + noise * [0.2, 0.1, 0.01, 0.15]
    return Rows(stream, CHANNELS, np.arange(START, START + count, dtype=np.float64), values)


def broken(rows: Rows, span: slice, channel: int) -> Rows:
    """The channel jumps and shakes, by many times its usual range."""
    values = rows.values.copy()
    shaking = np.random.default_rng(0).uniform(10, 20, len(values[span]))
    values[span, channel] += np.ptp(values[:, channel]) * shaking
    return rows._replace(values=values)


def part(rows: Rows, start: int, stop: int | None = None) -> Rows:
    return rows.where(slice(start, stop))


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


class Subject:
    def __init__(self, kind: type[Detector], options: Mapping[str, Any]) -> None:
        self.kind, self._options = kind, options
        self._bundle = None
        if kind.trained:
            if detectors().get(kind.name) is not kind:
                raise InputError(f"{kind.name} is trained by name, so install its package first")
            faulty = np.zeros(TRAINING_ROWS, bool)
            faulty[fault := slice(700, 800)] = True
            source = Series(broken(healthy(TRAINING_ROWS, 101, "source"), fault, 0), faulty)
            history = Series(healthy(TRAINING_ROWS, 100))
            self._bundle = export(train(kind.name, [history], options, sources=[source]))
        self.warmup = self._profile().warmup_rows

    def engine(self) -> Engine:
        """A new engine with a new instance of the detector, as after a restart."""
        profile = self._profile()
        _watch(profile.detector)
        return Engine("conformance", lambda _: profile)

    def scores(self, rows: Rows) -> Floats:
        return feed(self.engine(), [rows]).scored[0].score

    def _profile(self) -> Profile:
        kind, bundle = self.kind, self._bundle
        if bundle is None:
            return Profile(kind.name, kind(options_of(kind, self._options), None))
        detector = serve(bundle, {}, "cpu")
        warmup = MODEL_WARMUP + 2 * detector.context
        return Profile(kind.name, detector, CHANNELS, bundle.arrays["calibration"], warmup)


def feed(engine: Engine, runs: Sequence[Rows]) -> Outcome:
    outcome = engine.feed(runs, keep_scores=True)
    for cause in outcome.failed.values():
        raise AssertionError(cause)
    return outcome


def _watch(detector: Detector) -> None:
    """The engine clips and forgives what it can, so the detector's own answers are checked on the way."""
    score = detector.score

    def watched(batch: Batch, state: State) -> Evidence:
        given, before = deepcopy(batch), deepcopy(dict(state))
        evidence = score(batch, state)
        for name in BATCH_ARRAYS:
            require(np.array_equal(getattr(batch, name), getattr(given, name)), f"score changed batch.{name}")
        for name, array in before.items():
            require(not array.dtype.hasobject, f"state {name} holds Python objects, which cannot be saved")
            require(
                state[name].tobytes() == array.tobytes(), f"score changed state {name}; use learn or carry"
            )
        for name in ("score", "parts", "expected", "tolerance"):
            if (array := getattr(evidence, name)) is not None:
                require(np.isfinite(array).all(), f"{name} is not finite")
                require(name == "expected" or (array >= 0).all(), f"{name} is negative")
        return evidence

    vars(detector)["score"] = watched
