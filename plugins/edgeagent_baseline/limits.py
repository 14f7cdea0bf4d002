"""Turns what was learned into limits, and measures features against them.

A feature's edge is as far as it usually goes. Its excess is 0 up to there, and 1 a margin further out.
"""

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, Kind, State, arranged
from edgeagent_baseline import plateaus, rhythm
from edgeagent_baseline.arrays import SIDES, Array, inverse
from edgeagent_baseline.envelope import TRUSTED_RANK, Summary
from edgeagent_baseline.features import (
    CHANGE,
    FLOOR,
    GAIN,
    HIGHEST,
    LARGEST,
    LARGEST_CHANGE,
    LOWEST,
    MEAN_4,
    MEAN_16,
    NOISE,
    RANKS,
    RELATION_4,
    RELATION_16,
    RHYTHM,
    SPIKES,
    STAY,
    UNREST_16,
    UNREST_64,
    USUAL,
    VALUE,
    VIEWS,
    WEAR,
)

LEAST_READINGS = 24
TAIL = 1.1  # peaks that lie far apart will be beaten by far
DEVIATIONS = 0.4
DOUBT = 16.0  # deviations more with one independent reading
DOUBT_POWER = 0.6  # and how fast that shrinks with more
YOUTH_ROWS = 300  # the margin is doubled at this age, and less so later
# More channels are more chances of a false alert. Margins grow with the logarithm of their number, to
# this power, and the floors of the views of change in step with that number, up to a full crowd.
CROWD_POWER = 0.3
FULL_CROWD = 5
SPIKE_DEVIATIONS = 3  # a channel's reach beyond this is the height of its spikes
REACH_DEVIATIONS = 6  # floors treat a spiky channel as if its reach were no more than this
STEPS = 2.5  # the least margin, in steps of the channel's resolution
NOISE_CHANGES = 4  # noise alone makes changes of up to this many times the mean one
FINE_STEP = 0.05  # of the mean change: with a resolution this fine, a reading hardly ever repeats
REGULAR_SHARE = 0.9  # of rows that have a reading
RESTLESS_SHARE = 0.2  # of its usual unrest, below which a restless channel never falls

LOW, HIGH, LOW_SLOPE, HIGH_SLOPE, CENTRE, SCALE = range(6)


def start(channels: int) -> Arrays:
    return {"limits": np.zeros((6, len(VIEWS), channels), np.float32), "ranked": np.ones((), np.float32)}


def for_rows(state: State) -> Array:
    return arranged(state["limits"][:, None])


def excess(seen: Array, limits: Array) -> Array:
    """`limits` have an axis for the rows, as from `for_rows`."""
    below, above = limits[:, :, LOW] - seen, seen - limits[:, :, HIGH]
    below *= limits[:, :, LOW_SLOPE]
    above *= limits[:, :, HIGH_SLOPE]
    beyond: Array = np.maximum(below, above, out=above)
    return beyond


def squared_deviations(seen: Array, limits: Array) -> Array:
    """Summed over each channel's views: (S, T, C)."""
    deviations = seen - limits[:, :, CENTRE]
    deviations *= limits[:, :, SCALE]
    total: Array = np.einsum("stvc,stvc->stc", deviations, deviations, out=np.empty_like(seen[:, :, VALUE]))
    return total


def draw(summary: Summary, watched: Flags, age: Array, batch: Batch, state: State) -> None:
    # Until a channel has moved often enough to show its resolution, all of its range may be one step.
    steps = np.where(batch.steps > 0, batch.steps, np.maximum(state["peaks"][:, -1, :, VALUE].sum(axis=1), 0))
    steps = np.minimum(steps, LARGEST)
    measured = watched & (steps > 0) & (batch.kinds != Kind.SWITCH)
    judged = measured[:, None] & (summary.rows >= LEAST_READINGS)
    judged[:, RHYTHM] &= batch.timed & (age > rhythm.LEAST_SECONDS)
    edges = SIDES[:, None, None] * summary.centre[:, None] + summary.reach
    # As far as the other channels do not explain it, a level that alerts have taught is a residual too.
    taught = np.maximum(state["accepted"] - SIDES[:, None, None] * summary.centre[:, None], 0)
    for residual, level in ((RELATION_4, MEAN_4), (RELATION_16, MEAN_16)):
        own = taught[:, :, level] * state["unexplained"][:, None]
        edges[:, :, residual] = np.maximum(edges[:, :, residual], np.where(own > 0, own, -np.inf))
    leap = np.maximum(summary.reach[:, :, CHANGE].max(axis=1), steps)
    margins = _margins(summary, measured.sum(axis=1))
    views = plateaus.VIEWS
    margins[:, :, views] = np.minimum(margins[:, :, views], plateaus.margins(edges, state["peaks"]))
    # What can switch on in a single step is often switched by people, at any hour.
    margins[:, :, RHYTHM] += np.maximum(leap - NOISE_CHANGES * summary.centre[:, UNREST_64], 0)[:, None]
    margins[:, :, RHYTHM] += state["mode_shift"][:, None]  # what alerts have taught has no hour
    reference, allowed = state["reference"].swapaxes(0, 1)
    margins[:, :, WEAR] = allowed[:, None]
    edges[:, :, WEAR] = np.maximum(SIDES[:, None] * reference[:, None], state["accepted"][:, :, WEAR])
    edges[:, :, WEAR] += margins[:, :, WEAR]
    judged[:, WEAR] &= allowed > 0
    margins = np.maximum(margins, STEPS * steps[:, None, None])

    scales = np.maximum(summary.deviation, steps[:, None] / 2)
    scales[:, STAY] = np.maximum(scales[:, STAY], summary.deviation[:, VALUE] / 5)
    limits = state["limits"]
    limits[:, LOW], limits[:, HIGH] = -edges[:, 0], edges[:, 1]
    limits[:, LOW_SLOPE : HIGH_SLOPE + 1] = inverse(margins) * judged[:, None]
    limits[:, CENTRE], limits[:, SCALE] = summary.centre, inverse(scales) * (judged & RANKS)
    state["ranked"] = np.maximum((limits[:, SCALE] > 0).sum(axis=(1, 2)), 1)

    guides, plausible = state["guides"], edges[:, :, VALUE] + margins[:, :, VALUE]
    guides[:, LOWEST], guides[:, HIGHEST] = -plausible[:, 0], plausible[:, 1]
    guides[:, USUAL] = summary.centre[:, MEAN_16]
    guides[:, LARGEST_CHANGE] = np.where(leap > 0, leap, LARGEST)
    _note_restlessness(summary, steps, state)


def _note_restlessness(summary: Summary, steps: Array, state: State) -> None:
    unrest = summary.centre[:, UNREST_16]
    calmest = -np.maximum(state["peaks"][:, -TRUSTED_RANK], state["accepted"])[:, 0, UNREST_16]
    state["restless"] = np.isfinite(calmest) & (calmest > RESTLESS_SHARE * unrest)
    regular = state["readings"] > REGULAR_SHARE * summary.rows[:, VALUE]
    state["never_repeats"] = state["restless"] & regular & (steps < FINE_STEP * unrest)


def _margins(summary: Summary, channels: Array) -> Array:
    crowd = np.maximum(channels, 1)[:, None, None]
    deviation, reach = summary.deviation[:, None, VALUE], summary.reach[:, :, None, VALUE].max(axis=1)
    floor = FLOOR * np.maximum(deviation, reach / REACH_DEVIATIONS)
    floor[:, CHANGE:] *= np.minimum(crowd / FULL_CROWD, 1)
    # The averages of a kettle's power only say how long it was on. A wide stream is no appliance.
    floor += SPIKES * np.minimum(FULL_CROWD / crowd, 1) * np.maximum(reach - SPIKE_DEVIATIONS * deviation, 0)
    spread = summary.deviation * (DEVIATIONS + DOUBT * summary.independent**-DOUBT_POWER)
    caution = (1 + YOUTH_ROWS / np.maximum(summary.rows, 1)) * (1 + np.log2(crowd)) ** CROWD_POWER
    usual = (TAIL * summary.tail + spread[:, None]) * (GAIN * caution)[:, None] + floor[:, None]
    # Noise has no bound, and beats any record in time. A cycle, whose reach is few deviations, does not.
    noisy = np.minimum(summary.reach * inverse(SPIKE_DEVIATIONS * summary.deviation)[:, None], 1) ** 3
    margins: Array = np.maximum(usual, NOISE * noisy * summary.deviation[:, None])
    return margins
