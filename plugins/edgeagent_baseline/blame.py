"""Says which channel broke a relation, since one wrong reading spoils what is expected of the others too."""

import numpy as np

from edgeagent.api import State
from edgeagent_baseline.arrays import Array
from edgeagent_baseline.expectation import NOTABLE
from edgeagent_baseline.features import MEAN_4, MEAN_64, RELATIONS, Measured

LEAD = 1.05  # over the part of the channel that it has misled most
SUSPECT_SHARE = 0.15  # of that channel's excess, which the one at fault must have itself
MOVED = 0.2  # between two channels that only follow each other, the one that moved is at fault


def shift(parts: Array, measured: Measured, excess: Array, state: State) -> Array | float:
    """Raise the part of the channel whose correction would mend the most.

    Returns the excess from which each reading counts as strange: lower for those, so that they are explained.
    """
    broken = excess[:, :, RELATIONS].max(axis=2)
    streams, rows = (broken.max(axis=2) > NOTABLE).nonzero()
    if not len(rows):
        return NOTABLE
    seen, own = measured.seen[streams, rows], broken[streams, rows]
    misfit = np.abs(seen[:, MEAN_4] - measured.predicted[streams, rows])
    misfit += MOVED * np.abs(seen[:, MEAN_4] - seen[:, MEAN_64])
    suspects = own > SUSPECT_SHARE * own.max(axis=1, keepdims=True)
    culprits = streams, rows, np.where(suspects, misfit * state["misfit_scale"][streams], -1).argmax(axis=1)
    misled = streams, rows, own.argmax(axis=1)
    by_relation = broken[misled] / excess[streams, rows, :, misled[2]].max(axis=1)
    lead = np.where(culprits[2] != misled[2], LEAD * by_relation, 0)
    parts[culprits] = np.maximum(parts[culprits], lead * parts[misled])
    notable: Array = np.full_like(broken, NOTABLE)
    notable[culprits] = np.where(lead > 0, np.minimum(broken[culprits] / 2, NOTABLE), NOTABLE)
    return notable
