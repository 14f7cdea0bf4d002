"""Builds (S, T, C) arrays from runs of rows, in the order in memory that suits their shape."""

from typing import Any

from numpy.typing import NDArray

from edgeagent.api import allocate, arranged
from edgeagent.engine.bank import Ints


def gather(table: NDArray[Any], places: Ints) -> NDArray[Any]:
    """The rows of a table that stand at (S, T) places."""
    if table.ndim == 1:
        return table.take(places)
    return arranged(table.take(places.T, axis=0).swapaxes(0, 1))


def joined(earlier: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    (streams, count, channels), context = rows.shape, earlier.shape[1]
    both = allocate((streams, context + count, channels), rows.dtype, context)
    both[:, :context], both[:, context:] = earlier, rows
    return both
