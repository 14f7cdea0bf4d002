"""Turns what was learned into limits, and measures features against them.

A feature's edge is as far as it usually goes. Its excess is 0 up to there, and 1 a margin further out.
"""

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, Kind, State
from edgeagent_baseline import rhythm
from edgeagent_baseline.arrays import SIDES, Array, inverse
from edgeagent_baseline.envelope import Summary
from edgeagent_baseline.features import (
    CHANGE,
    FLOOR,
    GAIN,
    LARGEST,
    MEAN_16,
    RANKS,
    RHYTHM,
    STAY,
    UNREST_64,
    VALUE,
    VIEWS,
    WEAR,
)

LEAST_READINGS = 24
TAIL = 1.5  # peaks that lie far apart will be beaten by far
DEVIATIONS = 0.3
DOUBT = 14.0  # deviations more, over the root of the independent readings
YOUTH_ROWS = 400  # the margin is doubled at this age, and less so later
CROWD = 0.13  # more channels are more chances of a false alert: margins grow as their number to this power
REACH = 6
STEPS = 2.5  # the least margin, in steps of the channel's resolution
NOISE_CHANGES = 4  # noise alone makes changes of up to this many times the mean one

LOW, HIGH, LOW_SLOPE, HIGH_SLOPE, CENTRE, SCALE = range(6)


def start(channels: int) -> Arrays:
    return {"limits": np.zeros((6, len(VIEWS), channels), np.float32), "ranked": np.ones((), np.float32)}


def excess(seen: Array, limits: Array) -> Array:
    below, above = limits[:, None, LOW] - seen, seen - limits[:, None, HIGH]
    below *= limits[:, None, LOW_SLOPE]
    above *= limits[:, None, HIGH_SLOPE]
    beyond: Array = np.maximum(below, above, out=above)
    return beyond


def squared_deviations(seen: Array, limits: Array) -> Array:
    """Summed over each channel's views: (S, T, C)."""
    deviations = seen - limits[:, None, CENTRE]
    deviations *= limits[:, None, SCALE]
    total: Array = np.einsum("stvc,stvc->stc", deviations, deviations)
    return total


def draw(summary: Summary, watched: Flags, age: Array, batch: Batch, state: State) -> None:
    # Until a channel has moved often enough to show its resolution, all of its range may be one step.
    steps = np.where(batch.steps > 0, batch.steps, summary.reach[:, :, VALUE].sum(axis=1))
    measured = watched & (steps > 0) & (batch.kinds != Kind.SWITCH)
    judged = measured[:, None] & (summary.count >= LEAST_READINGS)
    judged[:, RHYTHM] &= batch.timed & (age > rhythm.LEAST_SECONDS)
    edges = SIDES[:, None, None] * summary.centre[:, None] + summary.reach
    leap = np.maximum(summary.reach[:, :, CHANGE].max(axis=1), steps)
    margins = _margins(summary, measured.sum(axis=1))
    # What can switch on in a single step is often switched by people, at any hour.
    margins[:, :, RHYTHM] += np.maximum(leap - NOISE_CHANGES * summary.centre[:, UNREST_64], 0)[:, None]
    level, allowed = state["reference"].swapaxes(0, 1)
    edges[:, :, WEAR] = np.maximum(SIDES[:, None] * level[:, None], state["accepted"][:, :, WEAR])
    margins[:, :, WEAR] = allowed[:, None]
    judged[:, WEAR] &= allowed > 0
    margins = np.maximum(margins, STEPS * steps[:, None, None])

    scales = np.maximum(summary.deviation, steps[:, None] / 2)
    scales[:, STAY] = np.maximum(scales[:, STAY], summary.deviation[:, VALUE] / 5)
    limits = state["limits"]
    limits[:, LOW], limits[:, HIGH] = -edges[:, 0], edges[:, 1]
    limits[:, LOW_SLOPE : HIGH_SLOPE + 1] = inverse(margins, judged[:, None])
    limits[:, CENTRE], limits[:, SCALE] = summary.centre, inverse(scales, judged & RANKS)
    state["ranked"] = np.maximum((limits[:, SCALE] > 0).sum(axis=(1, 2)), 1)

    guides, plausible = state["guides"], edges[:, :, VALUE] + margins[:, :, VALUE]
    guides[:, 0], guides[:, 1], guides[:, 2] = -plausible[:, 0], plausible[:, 1], summary.centre[:, MEAN_16]
    guides[:, 3] = np.where(leap > 0, leap, LARGEST)


def _margins(summary: Summary, channels: Array) -> Array:
    spread = summary.deviation * (DEVIATIONS + DOUBT / np.sqrt(summary.independent))
    caution = (1 + YOUTH_ROWS / np.maximum(summary.count, 1)) * np.maximum(channels, 1)[
        :, None, None
    ] ** CROWD
    floor = (
        FLOOR
        * np.maximum(summary.deviation[:, VALUE], summary.reach[:, :, VALUE].max(axis=1) / REACH)[:, None]
    )
    margins: Array = (TAIL * summary.tail + spread[:, None]) * (GAIN * caution)[:, None] + floor[:, None]
    return margins
