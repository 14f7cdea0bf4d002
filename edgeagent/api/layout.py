"""The order in memory of a batch's arrays, whose axes are (S, T, ..., C).

numpy pays for every run along the innermost axis, and a few channels make a short run. So the rows lie
innermost in a long batch, and the streams with their channels in any other. Results inherit that order.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def allocate(shape: tuple[int, ...], dtype: DTypeLike, context: int = 0) -> NDArray[Any]:
    """An empty array in that order. `context` of its rows are history, which has no say in the order."""
    order, back = _order(len(shape), shape[1] - context > shape[0] * shape[-1])
    return np.empty([shape[axis] for axis in order], dtype).transpose(back)


def arranged(array: NDArray[Any]) -> NDArray[Any]:
    """The array in that order: itself, or a copy."""
    order, back = _order(array.ndim, array.shape[1] > array.shape[0] * array.shape[-1])
    return np.ascontiguousarray(array.transpose(order)).transpose(back)


@cache
def _order(axes: int, long: bool) -> tuple[tuple[int, ...], tuple[int, ...]]:
    order = (*range(2, axes - 1), *((0, axes - 1, 1) if long else (1, 0, axes - 1)))
    return order, tuple(map(order.index, range(axes)))
