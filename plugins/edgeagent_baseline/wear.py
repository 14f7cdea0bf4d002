"""A reference from a channel's youth that learning does not move, so that slow wear cannot hide."""

import numpy as np

from edgeagent.api import Arrays, State
from edgeagent_baseline import limits
from edgeagent_baseline.arrays import Array, inverse
from edgeagent_baseline.envelope import Summary
from edgeagent_baseline.features import UNREST_64, VALUE, WEAR
from edgeagent_baseline.rhythm import DAY

FIRST_ROWS = 2048
FIRST_SECONDS = DAY / 2
YOUTH_ROWS = 4096
YOUTH_SECONDS = 14 * DAY
DEVIATIONS = 2.4
ROAMING = 0.6
MEAN_CHANGE_OF_NOISE = 1.128  # in deviations, for white noise
WORN_EXCESS = 0.5


def start(channels: int) -> Arrays:
    return {
        "reference_rows": np.zeros(channels),
        # A level, and the distance both to its edge and on to its limit.
        "reference": np.zeros((2, channels)),
        "next_reference": np.zeros((2, channels)),
        "worn": np.zeros(channels, bool),
    }


def hold(excess: Array, state: State) -> None:
    """Keep a worn channel's `excess`, (S, T, C), at its limit for as long as it is past its edge.

    Wear passes the limit so slowly that noise would otherwise end each alert, as if it had recovered.
    """
    if state["worn"].any():
        np.maximum(excess, 1, out=excess, where=state["worn"][:, None] & (excess > 0))


def note(levels: Array, state: State) -> None:
    """A channel is worn once all of a lesson's `levels`, (S, T, C), are well on their way to the limit."""
    ends = np.stack([levels.min(axis=1), levels.max(axis=1)], axis=1)[:, :, None]
    least = limits.excess(ends, state["limits"][:, None, :, WEAR, None]).min(axis=(1, 2))
    state["worn"] = least > np.where(state["worn"], 0, WORN_EXCESS)


def learn(summary: Summary, age: Array, timed: bool, state: State) -> None:
    """While a channel is young, each doubling of its history brings in the reference from the one before."""
    count, taken = summary.rows[:, VALUE], state["reference_rows"]
    young = (taken < YOUTH_ROWS) | (timed & (age < YOUTH_SECONDS))
    settled = age > FIRST_SECONDS if timed else True  # a machine that is warming up is not wearing out
    if (due := young & settled & (count >= np.maximum(2 * taken, FIRST_ROWS))).any():
        deviation = summary.deviation[:, VALUE]
        # A channel that is more than noise about a level, such as the weather, may go much further.
        roaming = deviation * inverse(summary.centre[:, UNREST_64] / MEAN_CHANGE_OF_NOISE)
        fresh = np.stack([summary.centre[:, VALUE], deviation * (DEVIATIONS + ROAMING * roaming**2)], axis=1)
        state["reference"] = np.where(due[:, None], state["next_reference"], state["reference"])
        state["next_reference"] = np.where(due[:, None], fresh, state["next_reference"])
        state["reference_rows"] = np.where(due, count, taken)
