"""What each channel does at each hour of the week."""

import numpy as np

from edgeagent.api import Arrays, Batch, State
from edgeagent_baseline.arrays import Array, nothing_seen

DAY = 24 * 3600
HOURS = 7 * 24
LEAST_SECONDS = 3 * DAY
WEEKLY_AFTER_SECONDS = 21 * DAY
HELD_HOURS = 2


def start(channels: int) -> Arrays:
    return {
        "hour_ranges": nothing_seen(HOURS, 2, channels),
        "hour_bands": -nothing_seen(HOURS, 2, channels),
        "banded_hour": np.array(-1),
    }


def departure(values: Array, batch: Batch, state: State) -> Array | float:
    """How far each value lies outside the band of its hour."""
    if not batch.timed:
        return 0
    bands = band_at(np.arange(len(values))[:, None], batch.times, state)
    beyond: Array = values - np.minimum(np.maximum(values, -bands[:, :, 0]), bands[:, :, 1])
    return beyond


def band_at(streams: Array, times: Array, state: State) -> Array:
    bands = state["hour_bands"]
    chosen: Array = bands.reshape(-1, *bands.shape[2:]).take(streams * HOURS + _hour(times), axis=0)
    return chosen


def learn(values: Array, use: Array, times: Array, age: Array, state: State) -> None:
    """`values` and `use` are (S, T, C), and `age` each channel's, in seconds."""
    streams, _, channels = values.shape
    hours = _hour(times)
    places = (np.arange(streams)[:, None] * HOURS + hours).ravel()
    firsts = np.flatnonzero(np.concatenate([[True], places[1:] != places[:-1]]))
    used = np.where(use, values, np.float32(np.nan)).reshape(-1, channels)
    ends = np.stack([-np.fmin.reduceat(used, firsts), np.fmax.reduceat(used, firsts)], axis=1)
    np.fmax.at(state["hour_ranges"].reshape(-1, 2, channels), places[firsts], ends)

    now = hours[:, -1]
    if (due := np.flatnonzero(now != state["banded_hour"])).size:
        # The hours around now keep their bands, or a fault would widen its own as it goes.
        held = np.abs((np.arange(HOURS) - now[due, None] + HOURS // 2) % HOURS - HOURS // 2) <= HELD_HOURS
        bands = _bands(state["hour_ranges"][due], age[due, None, None])
        state["hour_bands"][due] = np.where(held[:, :, None, None], state["hour_bands"][due], bands)
        state["banded_hour"] = now


def _bands(ranges: Array, age: Array) -> Array:
    """An hour's band takes in the hours on either side, so that a clock change is no fault."""
    ring = np.concatenate([ranges[:, -1:], ranges, ranges[:, :1]], axis=1)
    weekly = np.maximum(np.maximum(ring[:, :-2], ring[:, 2:]), ranges)
    known = np.minimum(np.minimum(ring[:, :-2], ring[:, 2:]), ranges) > -np.inf
    by_day = (len(ranges), 7, 24, *ranges.shape[2:])
    days = known.reshape(by_day).sum(axis=1, dtype=np.float32)
    total = np.where(known, weekly, 0).reshape(by_day).sum(axis=1)
    daily = np.tile(np.where(days > 0, total / np.maximum(days, 1), np.inf), (1, 7, 1, 1))
    # An hour that is still unknown after a week fell in a gap or an alert, and nothing is expected of it.
    guess = np.where(age > 7 * DAY, np.inf, daily)
    return np.where(known, np.where(age > WEEKLY_AFTER_SECONDS, weekly, np.maximum(weekly, daily)), guess)


def _hour(times: Array) -> Array:
    hours: Array = (times * (1 / 3600)).astype(np.int64) % HOURS
    return hours
