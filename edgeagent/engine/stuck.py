"""Notices a channel that always moves and has stopped moving."""

import numpy as np

from edgeagent.api import Arrays, Flags, Floats, Kind, State
from edgeagent.engine.channels import Readings

LEAST_REPEATS = 20
TIMES_LONGEST_PAUSE = 4
LEAST_READINGS = 50
NOISY_SHARE = 0.7  # of readings that differ from the one before
NEVER = 2**31


def start(channels: int) -> Arrays:
    return {
        "repeats": np.zeros(channels, np.int64),  # of the present value, so far
        "longest_pause": np.zeros(channels, np.int64),
        "pauses": np.zeros(channels, np.int64),  # that have ended
        "all_repeats": np.zeros(channels, np.int64),  # in those
        "stale_after": np.zeros(channels, np.int64),
        "limit": np.full(channels, NEVER),
        "lowest": np.full(channels, np.inf),
        "highest": np.full(channels, -np.inf),
    }


def find(readings: Readings, state: State) -> tuple[Flags | None, Flags | None]:
    """Which readings are stale, and which are stuck: (S, T, C) each, or None for none.

    A reading is stale well before it is stuck. Detectors get it as missing, or a sensor that froze off its
    mean would raise an anomaly as well.
    """
    # Resting at exactly 0 is what solar power, flows and idle motors do.
    repeated = readings.arrived & ~readings.moved & (readings.levels != 0)
    if not repeated.any() and not state["repeats"].any():
        return None, None
    earlier = state["repeats"][:, None]
    count = np.cumsum(repeated, axis=1) + earlier
    repeats = count - np.maximum.accumulate(np.where(readings.moved, count, 0), axis=1)
    limit = state["limit"][:, None]
    # A freeze counts only as far as its limit: the next is still caught, and one that recurs is accepted.
    ended = np.minimum(np.concatenate([earlier, repeats[:, :-1]], axis=1) * readings.moved, limit)
    state["longest_pause"] = np.maximum(state["longest_pause"], ended.max(axis=1))
    state["pauses"] += np.count_nonzero(ended, axis=1)
    state["all_repeats"] += ended.sum(axis=1)
    state["repeats"] = repeats[:, -1]
    stale: Flags = repeats >= np.where(limit < NEVER, state["stale_after"][:, None], NEVER)
    if not stale.any():
        return None, None
    # At the end of its range a sensor is saturated, like humidity in fog, and not broken.
    stale &= (readings.levels > state["lowest"][:, None]) & (readings.levels < state["highest"][:, None])
    return stale, stale & (repeats >= limit)


def settle(state: State, channels: State, recent: Floats, present: Flags) -> None:
    moves = channels["rises"] + channels["falls"]
    noisy = (moves >= LEAST_READINGS) & (moves >= NOISY_SHARE * (moves + state["all_repeats"]))
    limit = np.maximum(LEAST_REPEATS, TIMES_LONGEST_PAUSE * state["longest_pause"])
    state["limit"] = np.where(noisy & (channels["kind"] == Kind.GAUGE), limit, NEVER)
    state["stale_after"] = state["longest_pause"] + 2
    state["lowest"] = np.minimum(state["lowest"], np.where(present, recent, np.inf).min(axis=1))
    state["highest"] = np.maximum(state["highest"], np.where(present, recent, -np.inf).max(axis=1))
