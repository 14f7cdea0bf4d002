"""Channels that have never changed, such as a leak sensor. They have no scale, so any real change counts."""

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, Kind, State
from edgeagent_baseline.arrays import Array
from edgeagent_baseline.envelope import Summary
from edgeagent_baseline.features import VALUE

LEAST_ROWS = 250
# A switch needs a long history, or it may just be a light that nobody has used yet.
LONG_SECONDS = 36 * 3600
LONG_ROWS = 10_000
LONG_ROWS_UNTIMED = 1000
LAST_DIGIT = 0.05  # a change this small beside the value may be one step of a coarse probe
SCORE = 5.0  # fires at once: a device that reports on change sends no second row
SCORE_UNTIMED = 1.1  # has to last a few rows, since nothing says how long one row is


def start(channels: int) -> Arrays:
    return {"never_changed": np.zeros(channels, bool), "long_history": np.zeros(channels, bool)}


def slack(state: State) -> Array:
    allowed: Array = LAST_DIGIT * np.abs(state["origin"])
    return allowed


def score(values: Array, batch: Batch, state: State) -> Array | None:
    """`values` are measured from the origin, which for such a channel is its one value."""
    if not state["never_changed"].any():
        return None
    changed = state["never_changed"][:, None] & (np.abs(values) > slack(state)[:, None])
    changed &= (
        state["long_history"][:, None]
        | ((batch.values != 0) & (batch.values != 1))
        | (batch.kinds != Kind.SWITCH)[:, None]
    )
    scores: Array = changed * np.float32(SCORE if batch.timed else SCORE_UNTIMED)
    return scores


def learn(summary: Summary, watched: Flags, age: Array, batch: Batch, state: State) -> None:
    count = summary.rows[:, VALUE]
    long = (age > LONG_SECONDS) | (count >= LONG_ROWS) if batch.timed else count >= LONG_ROWS_UNTIMED
    still = (summary.deviation[:, VALUE] == 0) & (summary.reach[:, :, VALUE] == 0).all(axis=1)
    state["never_changed"] = watched & still & (long | (count >= LEAST_ROWS))
    state["long_history"] = long
