"""Finds the channels that have not shown their range yet, such as a temperature that is still rising."""

from collections.abc import Sequence

import numpy as np

from edgeagent.api import Flags, Floats

SHORTEST_BLOCK = 8  # rows
FEWEST_BLOCKS = 32
FEWEST_LOOKS = 5.0


def wandering(series: Sequence[Floats]) -> Flags:
    """The level's squared steps, over four times its variance, count the independent looks at it.

    That is about 1 for a random walk of any length, and more each time that the level comes back. A smooth
    cycle shows its returns only in long steps, so a wandering channel has few looks at every step length.
    """
    level = _block_means(np.concatenate(series, dtype=np.float64), SHORTEST_BLOCK)
    found = np.ones(level.shape[1], bool)
    while True:
        found &= np.square(np.diff(level, axis=0)).sum(axis=0) < 4 * FEWEST_LOOKS * level.var(axis=0)
        level = _block_means(level, 2)
        if len(level) < FEWEST_BLOCKS:
            return found


def _block_means(rows: Floats, block: int) -> Floats:
    return np.asarray(rows[: len(rows) // block * block].reshape(-1, block, rows.shape[1]).mean(axis=1))
