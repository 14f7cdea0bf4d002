"""The range in which each reading was expected, by the view that found it strange."""

import numpy as np

from edgeagent.api import Batch, State
from edgeagent_baseline import flags, rhythm
from edgeagent_baseline.arrays import Array, inverse
from edgeagent_baseline.features import (
    CHANGE,
    MEAN_4,
    MEAN_16,
    RELATION_4,
    RELATION_16,
    RHYTHM,
    UNREST_16,
    UNREST_64,
    VALUE,
)
from edgeagent_baseline.limits import CENTRE, HIGH, HIGH_SLOPE, LOW, LOW_SLOPE

NOTABLE = 0.25  # an excess from which a view starts to matter to the score
SCATTER_CHANGES = 1.8  # mean changes: two deviations of plain noise


def ranges(seen: Array, excess: Array, worst: Array, batch: Batch, state: State) -> tuple[Array, Array]:
    """The middle and half the width of each range, (S, T, C). `worst` is the largest `excess` of any view."""
    low, high = _bounds(state["limits"][:, :, VALUE])
    middle = state["origin"] + (low + high) / 2
    half = np.where(state["never_changed"], flags.slack(state), (high - low) / 2)
    expected, tolerance = (np.repeat(each[:, None], seen.shape[1], axis=1) for each in (middle, half))
    if (strange := worst > NOTABLE).any():
        streams, rows, channels = np.nonzero(strange)
        cells = streams, rows, slice(None), channels
        lows, highs = _by_view(seen[cells], streams, batch.times[streams, rows], channels, state)
        values = seen[cells][:, VALUE, None]
        # If no view has the value itself outside, the first is taken, and the alert speaks of a pattern.
        telling = (excess[cells] > NOTABLE) & ((values < lows) | (values > highs))
        chosen = np.arange(len(rows)), telling.argmax(axis=1)
        expected[strange] = state["origin"][streams, channels] + (lows[chosen] + highs[chosen]) / 2
        tolerance[strange] = (highs[chosen] - lows[chosen]) / 2
    return expected, tolerance


def _bounds(limits: Array) -> tuple[Array, Array]:
    low, high = (NOTABLE * inverse(limits[:, slope]) for slope in (LOW_SLOPE, HIGH_SLOPE))
    return limits[:, LOW] - low, limits[:, HIGH] + high


def _by_view(seen: Array, streams: Array, times: Array, channels: Array, state: State) -> tuple[Array, Array]:
    """Every view's bounds for some readings, turned into bounds on the value: (readings, views) each."""
    lows, highs = _bounds(state["limits"][streams, :, :, channels])
    # Single readings scatter around an average, so its own narrow band is not what was expected of them.
    scatter = SCATTER_CHANGES * state["limits"][streams, CENTRE, UNREST_64, channels][:, None]
    lows[:, RELATION_16:CHANGE] -= scatter
    highs[:, RELATION_16:CHANGE] += scatter
    lows[:, UNREST_16:] = -highs[:, UNREST_16:]
    base = np.zeros_like(seen)
    base[:, [RELATION_4, RELATION_16]] = seen[:, [MEAN_4, MEAN_16]] - seen[:, [RELATION_4, RELATION_16]]
    base[:, CHANGE:] = (seen[:, VALUE] - seen[:, CHANGE])[:, None]
    band = rhythm.band_at(streams, times, state)[np.arange(len(seen)), :, channels]
    lows[:, RHYTHM] -= band[:, 0]
    highs[:, RHYTHM] += band[:, 1]
    return lows + base, highs + base
