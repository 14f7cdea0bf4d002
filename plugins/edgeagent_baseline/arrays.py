"""Small array helpers that the detector's parts share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A range is kept as minus its low end, then its high end, so that one maximum widens both.
SIDES = np.array([-1, 1], np.float32)
LONGEST_MEMORY_ROWS = 2**16


def nothing_seen(*shape: int) -> Array:
    return np.full(shape, -np.inf, np.float32)


def extremes(values: Array, use: Array) -> Array:
    """The range, over the rows of axis 1, of the values to `use`. Its two ends take that axis."""
    chosen = values if use.all() else np.where(use, values, np.float32(np.nan))
    ends = np.empty((len(values), 2, *values.shape[2:]), np.float32)
    ends[:, 0], ends[:, 1] = -np.fmin.reduce(chosen, axis=1), np.fmax.reduce(chosen, axis=1)
    return np.fmax(ends, -np.inf, out=ends)


def held(values: Array, low: Array, high: Array) -> Array:
    within: Array = np.maximum(values, low)
    return np.minimum(within, high, out=within)


def inverse(sizes: Array) -> Array:
    """One over each size, and 0 where there is none."""
    inverted: Array = 1 / np.where(sizes > 1e-20, sizes, np.inf)
    return inverted


def weight_of(added: Array, before: Array) -> Array:
    """The share that new rows get in a running average."""
    share: Array = added / np.maximum(np.minimum(before, LONGEST_MEMORY_ROWS) + added, 1)
    return share
