"""Decides what an alert that has ended by itself teaches: what recurs is a habit, and becomes normal.

Everything here works on one stream. An episode is the range of each feature during an alert, (2, views, C),
and is empty for the channels that were not at fault.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Flags
from edgeagent_baseline.arrays import SIDES, Array, nothing_seen
from edgeagent_baseline.features import MEAN_16, MEAN_64, VALUE, VIEWS
from edgeagent_baseline.rhythm import DAY

REMEMBERED = 4
RECENT_SECONDS = 30 * DAY
RECENT_ROWS = 20_000
MILD_EXCESS = 1.2
GROSS_EXCESS = 3.0
LASTING_SHARE = 0.75  # of an excursion's height, which its longest average reaches if it lasts
PUNCTUAL_SHARE = 0.025  # of the period
APPLIANCE_CHANNELS = 12
SEVERAL_SENSORS = 2
ALIKE = 1.3  # two peaks are alike within this ratio

_NOTHING = np.float32(-np.inf)


class Ended(NamedTuple):
    episode: Array
    began: float
    excess: Array  # (C,) the furthest that each channel went
    age: Array  # (C,)
    switches: Flags  # (C,)
    timed: bool
    adopt: bool


def start(channels: int) -> Arrays:
    return {
        "past_starts": np.full(REMEMBERED, -1e18),
        "past_episodes": nothing_seen(REMEMBERED, 2, len(VIEWS), channels),
    }


def conclude(ended: Ended, own: Arrays) -> Array:
    """Remember the episode in the stream's `own` state, and return the part of it that is now normal."""
    past, starts = own["past_episodes"], own["past_starts"]
    ago = ended.began - starts
    recent = ago < (RECENT_SECONDS if ended.timed else RECENT_ROWS)
    before = np.sort(np.where(recent[:, None, None, None], past, _NOTHING), axis=0)
    at_fault = past[:, 0, VALUE, ended.excess.argmax()] > -np.inf
    if _keeps_time(ago[recent & at_fault], ended.timed):
        shared = before[-1]
    elif ended.adopt and _may_be_a_mode(ended, own):
        # A load that is switched on from rest needs showing once less.
        load = ~(own["restless"] | ended.switches) & (len(ended.excess) <= APPLIANCE_CHANNELS)
        shared = np.where(load, before[-1], before[-2])
    else:
        shared = _NOTHING
    oldest = starts.argmin()
    past[oldest], starts[oldest] = ended.episode, ended.began
    # An alert that went no further than this shows that the limit was too tight.
    mild = (ended.excess > 0) & (ended.excess.max() < MILD_EXCESS)
    return np.where(mild | _repeats_first_day(ended, own), ended.episode, np.minimum(ended.episode, shared))


def _keeps_time(ago: Array, timed: bool) -> bool:
    """Evenly spaced alerts are a rhythm if there are four, or two a day or a week apart."""
    if not len(ago) or (period := ago.min()) <= 0:
        return False
    slack = PUNCTUAL_SHARE * min(period, DAY)
    even = (np.abs(ago - period * np.round(ago / period)) <= slack * np.round(ago / period) ** 0.5).all()
    daily = timed and (np.abs(ago[:, None] - [DAY, 7 * DAY]) <= slack).any()
    return bool(even and (daily or len(ago) >= 3))


def _may_be_a_mode(ended: Ended, own: Arrays) -> bool:
    """A gross excursion of one live sensor alone is neither a mode nor a load being switched on."""
    channel = ended.excess.argmax()
    if ended.excess[channel] < GROSS_EXCESS or (ended.excess >= 1).sum() > 1:
        return True
    went = (ended.episode[:, :, channel] - SIDES[:, None] * own["mean"][:, channel]).max(axis=0)
    # A machine that changes its mode moves more than one of its live sensors, if it has several.
    alone = own["restless"].sum() < SEVERAL_SENSORS and went[MEAN_64] > LASTING_SHARE * went[MEAN_16]
    return bool(alone or not own["restless"][channel])


def _repeats_first_day(ended: Ended, own: Arrays) -> Flags:
    """A daily event that first came in the warm-up raised no alert there, and left only a lone peak."""
    centre = SIDES[:, None] * own["mean"][VALUE]
    now, before = ended.episode[:, VALUE] - centre, own["peaks"][-1, :, VALUE] - centre
    furthest = now.argmax(axis=0), np.arange(len(ended.age))
    alike = (now[furthest] < ALIKE * before[furthest]) & (before[furthest] < ALIKE * now[furthest])
    repeats: Flags = alike & ended.timed & (ended.age > 0.8 * DAY) & (ended.age < 2.5 * DAY)
    return repeats
