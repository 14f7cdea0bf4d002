"""What each feature has done so far: its moments, and the peaks of the blocks of rows that it was shown."""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Flags, State
from edgeagent_baseline.arrays import SIDES, Array, extremes, inverse, nothing_seen, weight_of
from edgeagent_baseline.features import FADES, VIEWS

BLOCK_ROWS = 64
PEAKS = 8
TRUSTED_RANK = 3  # a level counts in full once this many blocks have reached it
LONE_PEAK = 1.6  # until then, it only widens the margin, and as if it were at most this many times as far out
YOUNG_TAIL = 0.2  # stands in, as a share of the reach, until there are enough peaks
ACCEPTED_TAIL = 0.3
FADING = 0.2  # a fading peak shrinks as the stream's age to this power
ACCEPTED_FADING = 3  # times as fast, since the fit had not seen those rows at all
SPOILED = 2.0  # times the squared width of the trusted range
LONGEST_SWING_ROWS = 2000  # however smooth a channel is, this many rows count as one independent reading

_SIDES = SIDES[:, None, None]


class Summary(NamedTuple):
    """(S, views, C) each, and those marked so with the two sides on axis 1."""

    rows: Array
    centre: Array
    deviation: Array
    independent: Array  # how many independent readings the rows are worth
    reach: Array  # both sides: how far from the centre it usually goes at most
    tail: Array  # both sides: how far apart its highest peaks lie


def start(channels: int) -> Arrays:
    shape = (len(VIEWS), channels)
    moments = {name: np.zeros(shape) for name in ("count", "mean", "variance", "jitter")}
    return moments | {
        "latest": np.zeros(shape, np.float32),
        "peaks": nothing_seen(PEAKS, 2, *shape),  # rising
        "accepted": nothing_seen(2, *shape),  # adopted changes and recurring patterns
    }


def learn(seen: Array, use: Flags, state: State) -> None:
    """Take in a block, (S, T, views, C)."""
    before, rows = state["count"], seen.shape[1]
    if whole := use.all():
        added, latest = np.full(before.shape, rows), seen[:, -1]
    else:
        added = use.sum(axis=1)
        last = rows - 1 - use[:, ::-1].argmax(axis=1)
        latest = np.where(added > 0, np.take_along_axis(seen, last[:, None], axis=1)[:, 0], state["latest"])
    offsets = seen - latest[:, None]
    steps = offsets[:, 1:] - offsets[:, :-1]
    if not whole:
        offsets *= use
        steps *= use[:, 1:] & use[:, :-1]
    each, weight = 1 / np.maximum(added, 1), weight_of(added, before)
    offset = offsets.sum(axis=1) * each
    variance = np.maximum(_squares(offsets) * each - offset**2, 0)
    shift = latest + offset - state["mean"]
    state["variance"] += weight * (variance - state["variance"] + (1 - weight) * shift**2)
    state["jitter"] += weight * (_squares(steps) * each - state["jitter"])
    state["mean"] += weight * shift
    state["latest"] = latest

    age(added, state)
    peaks, block = state["peaks"], extremes(seen, use)
    # Inserts the block's peak into the sorted list, from which the lowest drops.
    raised = np.maximum(peaks, block[:, None])
    raised[:, :-1] = np.minimum(raised[:, :-1], peaks[:, 1:])
    state["peaks"] = raised


def age(added: Array, state: State) -> None:
    """Count more rows, with which the peaks of some views fade."""
    before, centre = state["count"], (_SIDES * state["mean"][:, None]).astype(np.float32)
    kept = (((before + 1) / (before + added + 1)) ** (FADING * FADES)).astype(np.float32)[:, None]
    still = kept**ACCEPTED_FADING
    state["accepted"] = state["accepted"] * still + centre * (1 - still)
    state["peaks"] = state["peaks"] * kept[:, None] + (centre * (1 - kept))[:, None]
    state["count"] = before + added


def summarise(state: State) -> Summary:
    count, peaks = state["count"], state["peaks"]
    blocks = count[:, None] / BLOCK_ROWS
    trusted = np.where(
        blocks >= 4, peaks[:, -TRUSTED_RANK], np.where(blocks >= 3, peaks[:, -2], peaks[:, -1])
    )
    # Where a drifting channel has just been is trusted too.
    trusted = np.maximum(np.maximum(trusted, state["accepted"]), _SIDES * state["latest"][:, None])
    _repair(trusted, state)
    centre = _SIDES * state["mean"][:, None]
    reach = np.maximum(trusted - centre, 0)
    highest = np.maximum(np.minimum(peaks[:, -1] - centre, LONE_PEAK * reach), 0)
    lowest = np.maximum(peaks[:, 0] - centre, 0)
    # What was accepted from alerts has no peaks yet to show how much it varies.
    tail = np.where(blocks > PEAKS, np.maximum(highest - lowest, 0), YOUNG_TAIL * highest)
    tail += ACCEPTED_TAIL * np.maximum(reach - highest, 0)
    variance = state["variance"]
    share = np.minimum(state["jitter"] * inverse(np.sqrt(variance)) ** 2 / 4, 0.5)
    independent = np.maximum(count, 1) * np.maximum(share, 1 / LONGEST_SWING_ROWS)
    return Summary(count, state["mean"], np.sqrt(variance), independent, reach, tail)


def _repair(trusted: Array, state: State) -> None:
    """Moments that the trusted range could never give were spoiled by a spike, such as in the warm-up."""
    width = trusted.sum(axis=1, dtype=np.float64)
    if (spoiled := (state["variance"] > SPOILED * width**2) & (width > 0)).any():
        state["mean"][spoiled] = (trusted[:, 1] - width / 2)[spoiled]
        state["variance"][spoiled] = variance = (width[spoiled] / 4) ** 2
        state["jitter"][spoiled] = np.minimum(state["jitter"][spoiled], variance / 8)


def _squares(values: Array) -> Array:
    total: Array = np.einsum("stvc,stvc->svc", values, values)
    return total
