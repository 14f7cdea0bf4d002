"""The views that are taken of every channel at every row."""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Batch, State
from edgeagent_baseline import relations, rhythm
from edgeagent_baseline.arrays import Array

CONTEXT = 64
STAY_ROWS = 256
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


def start(channels: int) -> Arrays:
    return {
        "origin": np.zeros(channels),  # features are measured from here, which lets float32 hold them
        # The lowest and highest plausible value, the usual one, and the largest usual change.
        "guides": np.zeros((4, channels), np.float32),
        "mode_shift": np.zeros(channels, np.float32),  # the largest change of level that alerts have taught
        "restless": np.zeros(channels, bool),  # it has never stood still for 16 rows
        "never_repeats": np.zeros(channels, bool),
        "stay": np.zeros(channels),
        "learned_stay": np.zeros(channels),
    }


def measure(batch: Batch, state: State, learning: bool) -> tuple[Array, Array]:
    """Returns the features, (S, T, views, C), and the stay to go on from after each row."""
    streams, rows, channels = batch.values.shape
    history = (batch.history - state["origin"][:, None]).clip(-LARGEST, LARGEST).astype(np.float32)
    low, high, usual, largest_change = state["guides"].swapaxes(0, 1)[:, :, None]
    changes = history[:, 1:] - history[:, :-1]
    mean_4 = _four_fold(history, 1)
    mean_16 = _four_fold(mean_4, 4)
    sizes = np.abs(changes)
    if not learning:  # one leap, such as across a gap in the data, is not unrest
        np.minimum(sizes, largest_change, out=sizes)
    unrest_16 = _four_fold(_four_fold(sizes, 1), 4)

    seen = np.empty((streams, rows, len(VIEWS), channels), np.float32)
    seen[:, :, MEAN_64] = seen[:, :, WEAR] = _four_fold(mean_16[:, -rows - 48 :], 16)
    seen[:, :, UNREST_64] = _four_fold(unrest_16, 16)
    mean_4, mean_16 = mean_4[:, -rows:], mean_16[:, -rows:]
    seen[:, :, VALUE], seen[:, :, MEAN_4], seen[:, :, MEAN_16] = history[:, -rows:], mean_4, mean_16
    seen[:, :, CHANGE], seen[:, :, UNREST_16] = changes[:, -rows:], unrest_16[:, -rows:]
    # Held within what is plausible, one channel's fault cannot spoil what is expected of the others.
    tame_4, tame_16 = (np.minimum(np.maximum(mean, low), high) for mean in (mean_4, mean_16))
    seen[:, :, RELATION_4] = mean_4 - relations.predict(tame_4, state)
    seen[:, :, RELATION_16] = mean_16 - relations.predict(tame_16, state)
    seen[:, :, RHYTHM] = rhythm.departure(mean_4, batch, state)
    stays = _stay(mean_16 - usual, state["learned_stay" if learning else "stay"])
    seen[:, :, STAY] = _between(usual + stays, usual, mean_16)
    return seen, stays


def make_allowances(seen: Array, centre: Array, batch: Batch, state: State) -> None:
    """Take out of the features what is rare but no sign of a present fault."""
    # Channels follow each other into a new mode with a lag, which the rows learned in that mode do not show.
    if state["mode_shift"].any():
        low, high = state["guides"][:, None, 0], state["guides"][:, None, 1]
        moving = _between(seen[:, :, MEAN_64], low, high) - _between(seen[:, :, MEAN_4], low, high)
        slack = np.minimum(np.abs(moving) + np.abs(moving @ state["weights"]), state["mode_shift"][:, None])
        for view in (RELATION_4, RELATION_16):
            seen[:, :, view] -= _between(seen[:, :, view], -slack, slack)
    # A long average counts only as far as a short one agrees, so that an alert ends soon after its fault.
    for long, short in ((MEAN_64, MEAN_16), (WEAR, MEAN_16), (UNREST_64, UNREST_16)):
        seen[:, :, long] = _between(seen[:, :, long], centre[:, None, long], seen[:, :, short])
    # A sensor that has frozen is reported as stuck, and its averages would only say so twice.
    repeating = seen[:, :, CHANGE] == 0
    if not (recent := batch.history_present[:, CONTEXT - 15 :]).all():
        repeating |= _four_fold(_four_fold(recent.astype(np.float32), 1), 4) < 0.75
    if (still := (repeating & state["never_repeats"][:, None]) | frozen(seen, state)).any():
        others = slice(VALUE + 1, None)
        seen[:, :, others] = np.where(still[:, :, None], centre[:, None, others], seen[:, :, others])


def frozen(seen: Array, state: State) -> Array:
    """Where a channel that always moves has stopped: (S, T, C)."""
    stopped: Array = (seen[:, :, UNREST_16] == 0) & state["restless"][:, None]
    return stopped


def _between(values: Array, one: Array, other: Array) -> Array:
    held: Array = np.minimum(np.maximum(values, np.minimum(one, other)), np.maximum(one, other))
    return held


def _four_fold(means: Array, span: int) -> Array:
    """Moving averages over four times the `span`. Unlike a running sum, they forget a wild value."""
    pairs = means[:, span:] + means[:, :-span]
    longer: Array = pairs[:, 2 * span :] + pairs[:, : -2 * span]
    longer *= 0.25
    return longer


def _stay(offsets: Array, before: Array) -> Array:
    """A slow average of the offset from the usual value, started again whenever that changes sign.

    It grows for as long as a channel stays on one side, which tells a defrost from one that never ends.
    """
    streams, rows, channels = offsets.shape
    numbers = np.arange(1, rows + 1)[:, None]
    growth = (1 - 1 / STAY_ROWS) ** -numbers
    sums = np.zeros((streams, rows + 2, channels))
    sums[:, 0] = -before
    np.cumsum(offsets * (growth / STAY_ROWS), axis=1, out=sums[:, 2:])
    above = np.concatenate([before[:, None] > 0, offsets > 0], axis=1)
    last_turn = np.maximum.accumulate((above[:, 1:] != above[:, :-1]) * numbers, axis=1)
    first = np.arange(streams)[:, None, None] * sums[0].size + np.arange(channels)
    stays: Array = (sums[:, 2:] - sums.take(last_turn * channels + first)) / growth
    return stays
