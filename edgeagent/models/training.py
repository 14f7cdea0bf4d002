"""From series to a checkpoint. The trainer does the learning; scaling and holding back are here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Arrays, Detector, Floats, Options, Source, Training, require_torch
from edgeagent.errors import InputError
from edgeagent.models.archive import VERSION, Archive, Manifest
from edgeagent.models.dataset import Series, conditioned, find_counters, scaling
from edgeagent.models.origin import plugin_of
from edgeagent.models.pace import period_of
from edgeagent.registry import detector_named, detectors, options_of

LEAST_ROWS = 100
MOST_HELD_BACK_ROWS = 5000


def trainable(detector: str, options: Mapping[str, Any]) -> tuple[type[Detector], Options]:
    """All that can be refused before any data is read."""
    kind = detector_named(detector)
    if not kind.trained:
        trained = ", ".join(name for name, other in detectors().items() if other.trained)
        raise InputError(f"{detector} learns as it runs and needs no training; these do: {trained}")
    chosen = options_of(kind, options)
    require_torch(f"Training {detector}")
    return kind, chosen


def train(
    detector: str,
    series: Sequence[Series],
    options: Mapping[str, Any] | None = None,
    *,
    sources: Sequence[Series] = (),
    holdout: float = 0.2,
    seed: int = 0,
    device: str = "cpu",
    progress: Callable[[range], Iterable[int]] = iter,
) -> Archive:
    """Train on the rows not marked faulty, but for the last `holdout` share, which will set the threshold."""
    kind, chosen = trainable(detector, options or {})
    names = _channels_with_readings(series)
    runs = [run for own in series for run in own.with_channels(names).healthy_runs()]
    if (total := sum(len(run.rows.times) for run in runs)) < LEAST_ROWS:
        raise InputError(f"training needs at least {LEAST_ROWS} normal rows, and there are {total}")
    learned, held_back = _split(runs, total - min(round(holdout * total), MOST_HELD_BACK_ROWS))
    longest = max(runs, key=lambda run: len(run.rows.times)).rows
    counters = find_counters(longest)
    values = [conditioned(run.rows, counters) for run in learned]
    scale = scaling(values)
    job = Training(
        names,
        [_standardised(part, scale) for part in values],
        [_source(source, names) for source in sources],
        seed,
        device,
        progress,
    )
    weights = kind.trainer(chosen).fit(job)
    if broken := [name for name, array in weights.items() if not np.isfinite(array).all()]:
        raise InputError(f"training diverged ({broken[0]} is not finite); try a lower learning rate")
    # Without a holdout the threshold comes from the training rows, as in the papers.
    checks = held_back or _split(runs, total - MOST_HELD_BACK_ROWS)[1]
    kept = {
        "times": np.concatenate([run.rows.times for run in checks]),
        "values": np.concatenate([run.rows.values for run in checks]),
        "ends": np.cumsum([len(run.rows.times) for run in checks]),
        "timed": np.array(checks[0].rows.timed),
    }
    period = period_of(longest.times) if longest.timed else None
    manifest = Manifest(
        "checkpoint", VERSION, kind.name, msgspec.to_builtins(chosen), names, plugin_of(kind), period
    )
    return Archive(manifest, {"weights": weights, "calibration": scale | counters, "held_back": kept})


def _channels_with_readings(series: Sequence[Series]) -> tuple[str, ...]:
    if not series:
        raise InputError("there are no rows to train on")
    first = series[0].rows
    names = tuple(
        name for name, own in zip(first.channels, first.values.T, strict=True) if np.isfinite(own).any()
    )
    if not names:
        raise InputError(f"{first.stream} holds no readings")
    return names


def _split(runs: Sequence[Series], rows: int) -> tuple[list[Series], list[Series]]:
    """The first `rows` rows, and the rest."""
    head, tail = [], []
    for run in runs:
        length = len(run.rows.times)
        if rows > 0:
            head.append(run.cut(slice(rows)))
        if rows < length:
            tail.append(run.cut(slice(max(rows, 0), None)))
        rows -= length
    return head, tail


def _source(series: Series, target_channels: tuple[str, ...]) -> Source:
    name, faulty = series.rows.stream, series.faulty
    if faulty is None:
        raise InputError(f"the source {name} has no labels; name the column that marks faults with --label")
    if faulty.all():
        raise InputError(f"every row of the source {name} is labelled faulty; it needs normal rows too")
    if set(series.rows.channels) == set(target_channels):
        series = series.with_channels(target_channels)
    values = conditioned(series.rows, find_counters(series.rows))
    return Source(name, series.rows.channels, _standardised(values, scaling([values[~faulty]])), faulty)


def _standardised(values: Floats, scale: Arrays) -> NDArray[np.float32]:
    return np.ascontiguousarray((values - scale["centre"]) / scale["scale"], np.float32)
