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
    ends = np.stack([-np.fmin.reduce(chosen, axis=1), np.fmax.reduce(chosen, axis=1)], axis=1)
    widest: Array = np.fmax(ends, -np.inf)
    return widest


def inverse(sizes: Array, wanted: Array | bool = True) -> Array:
    """One over each size, and 0 where it is not `wanted` or there is no size."""
    inverted: Array = np.divide(1, sizes, out=np.zeros_like(sizes), where=wanted & (sizes > 1e-20))
    return inverted


def weight_of(added: Array, before: Array) -> Array:
    """The share that new rows get in a running average."""
    share: Array = added / np.maximum(np.minimum(before, LONGEST_MEMORY_ROWS) + added, 1)
    return share
