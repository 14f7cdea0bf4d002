"""The views that are taken of every channel at every row."""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Batch, State, allocate, arranged
from edgeagent_baseline import relations, rhythm
from edgeagent_baseline.arrays import Array, held

CONTEXT = 64
STAY_ROWS = 256
LEAST_PRESENT = 12  # of the last 16 readings
LARGEST = 1e15  # keeps squares within float32


class View(NamedTuple):
    span: int  # the rows that it needs before it means anything
    gain: float  # on its margin
    floor: float  # added to its margin, in deviations of the channel's value
    spikes: float = 0  # added to its margin, as a share of the height of the channel's spikes
    noise: float = 3.1  # the least margin, in its own deviations, if it is like noise
    fades: bool = False  # it rests on a fit that improves, so its early extremes are slowly forgotten
    ranks: bool = True  # it counts towards rarity


# In the order in which an explanation prefers them.
VIEWS = (
    View(span=0, gain=1.3, floor=0.15),
    View(span=64, gain=1.2, floor=0.15, spikes=0.4, fades=True),
    View(span=4, gain=0.7, floor=0.08, spikes=0.5),
    View(span=64, gain=1, floor=0.9, fades=True, ranks=False),
    View(span=64, gain=0.7, floor=0.15, spikes=0.25, fades=True),
    View(span=16, gain=0.6, floor=0.08, spikes=0.35),
    View(span=64, gain=0.5, floor=0.08, spikes=0.2),
    View(span=64, gain=1, floor=1.5),
    View(span=64, gain=1, floor=0, ranks=False),
    View(span=1, gain=1, floor=2.2),
    View(span=16, gain=0.5, floor=0.35, noise=4.3),
    View(span=64, gain=0.5, floor=0.25),
)
(
    VALUE,
    RELATION_4,
    MEAN_4,
    RHYTHM,
    RELATION_16,
    MEAN_16,
    MEAN_64,
    STAY,
    WEAR,
    CHANGE,
    UNREST_16,
    UNREST_64,
) = range(len(VIEWS))
SPAN, GAIN, FLOOR, SPIKES, NOISE, FADES, RANKS = (
    np.array(column)[:, None] for column in zip(*VIEWS, strict=True)
)
MEANS, RELATIONS = slice(MEAN_4, MEAN_16 + 1, MEAN_16 - MEAN_4), slice(RELATION_4, MEAN_16, MEAN_16 - MEAN_4)
_OVER_16, _OVER_64 = (slice(mean, None, UNREST_16 - MEAN_16) for mean in (MEAN_16, MEAN_64))

LOWEST, HIGHEST, USUAL, LARGEST_CHANGE = range(4)  # the guides: what is plausible, and what is usual


def start(channels: int) -> Arrays:
    return {
        "origin": np.zeros(channels),  # features are measured from here, which lets float32 hold them
        "guides": np.zeros((4, channels), np.float32),
        "mode_shift": np.zeros(channels, np.float32),  # the largest change of level that alerts have taught
        "restless": np.zeros(channels, bool),  # it has never stood still for 16 rows
        "never_repeats": np.zeros(channels, bool),
        "stay": np.zeros(channels),
        "learned_stay": np.zeros(channels),
    }


class Measured(NamedTuple):
    seen: Array  # the features, (S, T, views, C)
    stays: Array  # to go on from after each row
    predicted: Array  # from the other channels, over 4 rows: (S, T, C)
    bands: Array | None  # of each row's hour, (S, T, 2, C)


def measure(batch: Batch, state: State, learning: bool) -> Measured:
    streams, rows, channels = batch.values.shape
    history = batch.history - state["origin"][:, None]
    history = history.clip(-LARGEST, LARGEST, out=history).astype(np.float32)
    guides = arranged(state["guides"][:, None])
    seen = allocate((streams, rows, len(VIEWS), channels), np.float32)

    # Values and the sizes of their changes are averaged side by side.
    both = allocate((streams, CONTEXT - 1 + rows, 2, channels), np.float32, CONTEXT - 1)
    both[:, :, 0] = history[:, 1:]
    sizes = np.subtract(history[:, 1:], history[:, :-1], out=both[:, :, 1])
    seen[:, :, VALUE], seen[:, :, CHANGE] = history[:, -rows:], sizes[:, -rows:]
    np.abs(sizes, out=sizes)
    if not learning:  # one leap, such as across a gap in the data, is not unrest
        np.minimum(sizes, guides[:, :, LARGEST_CHANGE], out=sizes)
    sums_4 = _four_fold(both, 1)
    sums_16 = _four_fold(sums_4, 4)
    np.multiply(sums_4[:, -rows:, 0], 1 / 4, out=seen[:, :, MEAN_4])
    np.multiply(sums_16[:, -rows:], 1 / 16, out=seen[:, :, _OVER_16])
    np.multiply(_four_fold(sums_16, 16), 1 / 64, out=seen[:, :, _OVER_64])
    seen[:, :, WEAR] = seen[:, :, MEAN_64]

    # Held within what is plausible, one channel's fault cannot spoil what is expected of the others.
    tame = held(seen[:, :, MEANS], guides[:, :, LOWEST, None], guides[:, :, HIGHEST, None])
    predicted = relations.predict(tame, state)
    np.subtract(seen[:, :, MEANS], predicted, out=seen[:, :, RELATIONS])
    mean_4, mean_16, usual = seen[:, :, MEAN_4], seen[:, :, MEAN_16], guides[:, :, USUAL]
    bands = rhythm.bands(batch.times, state) if batch.timed else None
    seen[:, :, RHYTHM] = 0 if bands is None else mean_4 - held(mean_4, -bands[:, :, 0], bands[:, :, 1])
    offsets = mean_16 - usual
    stays = _stay(offsets, state["learned_stay" if learning else "stay"])
    np.add(usual, np.copysign(np.minimum(np.abs(stays), np.abs(offsets)), offsets), out=seen[:, :, STAY])
    return Measured(seen, stays, predicted[:, :, 0], bands)


def make_allowances(seen: Array, centre: Array, batch: Batch, state: State) -> None:
    """Take out of the features what is rare but no sign of a present fault."""
    # Channels follow each other into a new mode with a lag, which the rows learned in that mode do not show.
    if state["mode_shift"].any():
        moving = tamed(seen[:, :, MEAN_64], state) - tamed(seen[:, :, MEAN_4], state)
        slack = np.abs(moving) + np.abs(relations.effect(moving[:, :, None], state)[:, :, 0])
        slack = np.minimum(slack, state["mode_shift"][:, None])[:, :, None]
        seen[:, :, RELATIONS] -= held(seen[:, :, RELATIONS], -slack, slack)
    # A long average counts only as far as a short one agrees, so that an alert ends soon after its fault.
    for long, short in ((_OVER_64, _OVER_16), (slice(WEAR, WEAR + 1), slice(MEAN_16, MEAN_16 + 1))):
        usual, recent = centre[:, :, long], seen[:, :, short]
        seen[:, :, long] = held(seen[:, :, long], np.minimum(usual, recent), np.maximum(usual, recent))
    # A sensor that has frozen is reported as stuck, and its averages would only say so twice.
    repeating = seen[:, :, CHANGE] == 0
    if not (present := batch.history_present[:, CONTEXT - 15 :]).all():
        repeating |= _four_fold(_four_fold(present.view(np.uint8), 1), 4) < LEAST_PRESENT
    if repeating.any():
        still = (repeating & state["never_repeats"][:, None]) | frozen(seen, state)
        streams, rows, channels = np.unravel_index(np.flatnonzero(still), still.shape)
        seen[streams, rows, VALUE + 1 :, channels] = centre[streams, 0, VALUE + 1 :, channels]


def tamed(levels: Array, state: State) -> Array:
    """(S, T, C) levels, held within what is plausible."""
    return held(levels, state["guides"][:, None, LOWEST], state["guides"][:, None, HIGHEST])


def frozen(seen: Array, state: State) -> Array:
    """Where a channel that always moves has stopped: (S, T, C)."""
    stopped: Array = (seen[:, :, UNREST_16] == 0) & state["restless"][:, None]
    return stopped


def _four_fold(sums: Array, span: int) -> Array:
    """Moving sums over four times the `span`. Unlike a running sum, they forget a wild value."""
    pairs = sums[:, span:] + sums[:, :-span]
    longer: Array = pairs[:, 2 * span :] + pairs[:, : -2 * span]
    return longer


def _stay(offsets: Array, before: Array) -> Array:
    """A slow average of the offset from the usual value, started again whenever that changes sign.

    It grows for as long as a channel stays on one side, which tells a defrost from one that never ends.
    """
    growth = (1 - 1 / STAY_ROWS) ** -np.arange(1, offsets.shape[1] + 1)[:, None]
    above = offsets > 0
    turns = np.empty_like(above)
    turns[:, 0], turns[:, 1:] = above[:, 0] != (before > 0), above[:, 1:] != above[:, :-1]
    added = np.abs(offsets) * growth
    added[:, 0] += STAY_ROWS * np.abs(before) * ~turns[:, 0]
    sums = np.add.accumulate(added, axis=1, out=np.empty_like(added))
    # The sums only rise, so the highest before any turn is the one before the latest.
    earlier = np.multiply(sums - added, turns, out=added)
    sums -= np.maximum.accumulate(earlier, axis=1, out=earlier)
    sums *= 1 / (STAY_ROWS * growth)
    return np.copysign(sums.astype(np.float32), offsets)
