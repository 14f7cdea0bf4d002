"""The range in which each reading was expected, by the view that found it strange."""

import numpy as np

from edgeagent.api import State
from edgeagent_baseline import flags
from edgeagent_baseline.arrays import Array, inverse
from edgeagent_baseline.features import (
    CHANGE,
    MEANS,
    RELATION_16,
    RELATIONS,
    RHYTHM,
    UNREST_16,
    UNREST_64,
    VALUE,
    WEAR,
    Measured,
)
from edgeagent_baseline.limits import CENTRE, HIGH, HIGH_SLOPE, LOW, LOW_SLOPE

NOTABLE = 0.25  # an excess from which a view starts to matter to the score
SCATTER_CHANGES = 1.8  # mean changes: two deviations of plain noise


def ranges(
    measured: Measured, excess: Array, worst: Array, notable: Array | float, state: State
) -> tuple[Array, Array]:
    """The middle and half the width of each range, (S, T, C).

    `worst` is the largest `excess` of any view, and a reading is strange if that is above `notable`.
    """
    low, high = _bounds(state["limits"][:, :, VALUE], NOTABLE)
    middle = state["origin"] + (low + high) / 2
    half = np.where(state["never_changed"], flags.slack(state), (high - low) / 2)
    expected, tolerance = np.empty_like(worst, float), np.empty_like(worst, float)
    expected[:], tolerance[:] = middle[:, None], half[:, None]
    if (strange := worst > notable).any():
        streams, rows, channels = np.unravel_index(np.flatnonzero(strange), strange.shape)
        cells = streams, rows, slice(None), channels
        seen = measured.seen[cells]
        least = np.broadcast_to(notable, worst.shape)[streams, rows, channels, None]
        lows, highs = _by_view(seen, state["limits"][streams, :, :, channels], least[:, None])
        if measured.bands is not None:
            band = measured.bands[cells]
            lows[:, RHYTHM] -= band[:, 0]
            highs[:, RHYTHM] += band[:, 1]
        values = seen[:, VALUE, None]
        # If no view has the value itself outside, the first is taken, and the alert speaks of a pattern.
        telling = (excess[cells] > least) & ((values < lows) | (values > highs))
        chosen = np.arange(len(rows)), telling.argmax(axis=1)
        expected[streams, rows, channels] = (
            state["origin"][streams, channels] + (lows[chosen] + highs[chosen]) / 2
        )
        tolerance[streams, rows, channels] = (highs[chosen] - lows[chosen]) / 2
    return expected, tolerance


def _bounds(limits: Array, excess: Array | float) -> tuple[Array, Array]:
    beyond = excess * inverse(limits[:, LOW_SLOPE : HIGH_SLOPE + 1])
    return limits[:, LOW] - beyond[:, 0], limits[:, HIGH] + beyond[:, 1]


def _by_view(seen: Array, limits: Array, excess: Array) -> tuple[Array, Array]:
    """Every view's bounds for some readings, turned into bounds on the value: (readings, views) each."""
    lows, highs = _bounds(limits, excess)
    # Single readings scatter around an average, so its own narrow band is not what was expected of them.
    scatter = SCATTER_CHANGES * limits[:, CENTRE, UNREST_64, None]
    lows[:, RELATION_16:WEAR] -= scatter
    highs[:, RELATION_16:WEAR] += scatter
    lows[:, UNREST_16:] = -highs[:, UNREST_16:]
    base = np.zeros_like(seen)
    base[:, RELATIONS] = seen[:, MEANS] - seen[:, RELATIONS]
    base[:, CHANGE:] = (seen[:, VALUE] - seen[:, CHANGE])[:, None]
    return lows + base, highs + base
