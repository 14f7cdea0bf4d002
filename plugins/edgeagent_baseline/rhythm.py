"""What each channel does at each hour of the week."""

import numpy as np

from edgeagent.api import Arrays, State, arranged
from edgeagent_baseline.arrays import Array, nothing_seen

HOUR = 3600
DAY = 24 * HOUR
HOURS = 7 * 24
LEAST_SECONDS = 3 * DAY
WEEKLY_AFTER_SECONDS = 21 * DAY
# The hours around the present keep their bands, or a fault would widen its own as it goes.
HELD = np.arange(-2, 3)

_AROUND = np.arange(-1, 2)[:, None, None] + 24 * np.arange(7)[:, None]


def start(channels: int) -> Arrays:
    return {
        "hour_ranges": nothing_seen(HOURS, 2, channels),
        "held_bands": -nothing_seen(len(HELD), 2, channels),
        "banded_hour": np.array(-1),
    }


def bands(times: Array, state: State) -> Array:
    """The band of each row's hour: (S, T, 2, C)."""
    return arranged(_of_hours(_hour(times), state))


def latest_range(state: State) -> Array:
    """Of the hour in which the last lesson ended: (S, 2, C)."""
    ranges: Array = state["hour_ranges"][np.arange(len(state["banded_hour"])), state["banded_hour"]]
    return ranges


def learn(values: Array, use: Array, times: Array, state: State) -> None:
    """`values` and `use` are (S, T, C)."""
    streams, _, channels = values.shape
    hours = _hour(times)
    if (hours[:, -1] != state["banded_hour"]).any():
        state["held_bands"] = _of_hours((hours[:, -1:] + HELD) % HOURS, state)
        state["banded_hour"] = hours[:, -1]
    places = (np.arange(streams)[:, None] * HOURS + hours).ravel()
    firsts = np.concatenate([[True], places[1:] != places[:-1]]).nonzero()[0]
    used = (values if use.all() else np.where(use, values, np.float32(np.nan))).reshape(-1, channels)
    ends = np.stack([-np.fmin.reduceat(used, firsts), np.fmax.reduceat(used, firsts)], axis=1)
    np.fmax.at(state["hour_ranges"].reshape(-1, 2, channels), places[firsts], ends)


def _of_hours(hours: Array, state: State) -> Array:
    """(S, T, 2, C) from (S, T) hours of the week."""
    table, places = state["held_bands"], (hours - (state["banded_hour"][:, None] + HELD[0])) % HOURS
    if places.max() >= len(HELD):
        days, clock = np.divmod(hours, 24)
        asked = np.bincount(clock.ravel()) > 0
        table = np.concatenate([table, _table(asked.nonzero()[0], state)], axis=1)
        columns = asked.cumsum()
        places = np.where(places < len(HELD), places, days * columns[-1] + (columns + len(HELD) - 1)[clock])
    places += table.shape[1] * np.arange(len(table))[:, None]
    chosen: Array = table.reshape(-1, *table.shape[2:]).take(places, axis=0)
    return chosen


def _table(clock: Array, state: State) -> Array:
    """For these hours of the day, on one day of the week after another: (S, 7 * hours, 2, C).

    An hour's band takes in the hours on either side, so that a clock change is no fault.
    """
    around = state["hour_ranges"].take(_AROUND + clock, axis=1, mode="wrap")
    weekly, known = around.max(axis=1), around.min(axis=1) > -np.inf
    age = state["age"][:, None, None, None]
    if (age > WEEKLY_AFTER_SECONDS).all():
        table = np.where(known, weekly, np.inf)
    else:
        days = known.sum(axis=1, dtype=np.float32, keepdims=True)
        total = np.where(known, weekly, 0).sum(axis=1, keepdims=True)
        daily = np.where(days > 0, total / np.maximum(days, 1), np.inf)
        # An hour that is still unknown after a week fell in a gap or an alert, and nothing is expected of it.
        guess = np.where(age > 7 * DAY, np.inf, daily)
        table = np.where(
            known, np.maximum(weekly, np.where(age > WEEKLY_AFTER_SECONDS, -np.inf, daily)), guess
        )
    return table.reshape(len(table), -1, *table.shape[3:])


def _hour(times: Array) -> Array:
    hours: Array = (times * (1 / HOUR)).astype(np.int64) % HOURS
    return hours
