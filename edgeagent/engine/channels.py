"""Makes raw readings fit for a detector: holds missing ones, and learns each channel's kind and resolution.

Tallies grow with every row, but conclusions are drawn only in `settle`, at fixed row counts.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Flags, Floats, Kind, State
from edgeagent.engine.bank import Ints
from edgeagent.engine.runs import joined

LARGEST_VALUE = 1e60  # keeps fourth powers within float64
RISES_FOR_COUNTER = 4
RISES_PER_FALL = 50  # a counter may stumble this rarely, say on a late message
RISES_PER_RESET = 8
RESET_SHARE = 0.1  # a fall to this share of the reading, or less, is a reset
MOVES_FOR_STEP = 3  # one jump out and one back say nothing about resolution
BURST_SHARE = 0.2  # readings this much closer than usual were held up on the way

_COUNTER = int(Kind.COUNTER)  # numpy takes five times as long over an enum


class Readings(NamedTuple):
    """(S, T, C) each."""

    levels: Floats  # the raw values, a missing one repeating the last
    arrived: Flags
    moved: Flags
    values: Floats  # the same for detectors: counters are rates
    present: Flags


def start(channels: int) -> Arrays:
    tallies = {name: np.zeros(channels) for name in ("rises", "falls", "resets", "step", "rate", "interval")}
    return tallies | {
        "level": np.full(channels, np.nan),
        "read_at": np.full(channels, np.nan),
        "smallest_move": np.full(channels, np.inf),
        "two_valued": np.ones(channels, bool),
        "kind": np.zeros(channels, np.int8),
        "set_by_hand": np.zeros(channels, bool),
        "switched_by_hand": np.zeros(channels, bool),
    }


def in_range(raw: Floats) -> Floats:
    """Infinity is no reading, and an absurd number is still a fault but must not overflow."""
    if ((raw > LARGEST_VALUE) | (raw < -LARGEST_VALUE)).any():
        return np.where(np.isinf(raw), np.nan, raw.clip(-LARGEST_VALUE, LARGEST_VALUE))
    return raw


def condition(raw: Floats, times: Floats, real: Flags, state: State) -> Readings:
    """`state["level"]` must already hold a value for each channel that has a reading in `raw`."""
    known = ~np.isnan(raw)
    arrived = known & real[:, :, None]
    trail = _held(state["level"], raw, known)
    state["level"] = trail[:, -1]
    if not known.all():
        trail = np.nan_to_num(trail)
    before, levels = trail[:, :-1], trail[:, 1:]
    change = levels - before
    rose, fell = change > 0, change < 0
    moved = rose | fell
    state["rises"] += rose.sum(axis=1)
    state["falls"] += fell.sum(axis=1)
    if (dropped := levels <= RESET_SHARE * before).any():
        state["resets"] += (dropped & fell & (levels >= 0)).sum(axis=1)
    smallest = np.where(moved, np.abs(change), np.inf).min(axis=1)
    state["smallest_move"] = np.minimum(state["smallest_move"], smallest)
    if state["two_valued"].any():
        state["two_valued"] &= ((levels == 0) | (levels == 1)).all(axis=1)
    counters = (state["kind"] == _COUNTER)[:, None]
    if not counters.any():
        return Readings(levels, arrived, moved, levels, arrived)
    # A rise from 0 may be the return from a dip, and so says as little as the fall did.
    rates, counted = _rates(change, times, arrived, ~fell & (before > 0), state)
    return Readings(
        levels, arrived, moved, np.where(counters, rates, levels), np.where(counters, counted, arrived)
    )


def settle(state: State, counters: Flags | None, pauses: Ints | int = 0) -> Flags:
    """Conclude kinds and steps, and return the channels that became or stopped being counters.

    A model fixes its `counters` in training. `pauses` counts the times that each channel stood still.
    """
    rises, falls, resets = state["rises"], state["falls"], state["resets"]
    if counters is None:
        counters = rises >= RISES_FOR_COUNTER + RISES_PER_FALL * (falls - resets) + RISES_PER_RESET * resets
        counters &= (state["level"] >= 0) & ~state["set_by_hand"]
    flipped: Flags = counters != (state["kind"] == Kind.COUNTER)
    by_hand = state["set_by_hand"] | (state["switched_by_hand"] & state["two_valued"])
    plain = np.where(state["two_valued"], Kind.SWITCH, Kind.GAUGE)
    state["kind"] = np.where(counters, Kind.COUNTER, np.where(by_hand, Kind.SETTING, plain))
    # A counter that rises with every reading has not shown its resolution, only its pace.
    shown = np.where(counters, pauses, rises + falls) >= MOVES_FOR_STEP
    state["step"] = np.where(shown, state["smallest_move"], 0)
    return flipped


def steps(state: State) -> Floats:
    """Each channel's resolution in the units that detectors see."""
    if not (counters := state["kind"] == _COUNTER).any():
        return state["step"]
    resolution: Floats = state["step"] / np.where(counters & (state["interval"] > 0), state["interval"], 1)
    return resolution


def usual_rate(levels: Floats, times: Floats) -> tuple[float, float]:
    """A counter's typical rise per second, and its seconds between readings."""
    gaps = np.diff(times)
    interval = float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0
    return (max(float(np.median(np.diff(levels))), 0) / interval if len(gaps) else 0.0), interval


def _rates(change: Floats, times: Floats, arrived: Flags, sound: Flags, state: State) -> tuple[Floats, Flags]:
    read_at = _held(state["read_at"], np.broadcast_to(times[:, :, None], change.shape), arrived)
    usual = np.where(state["interval"] > 0, state["interval"], 1)[:, None]
    elapsed = np.diff(read_at, axis=1)
    counted = arrived & sound & ~np.isnan(elapsed)  # a first reading has no rate
    rates = _held(state["rate"], change / np.where(elapsed > BURST_SHARE * usual, elapsed, usual), counted)
    state["read_at"], state["rate"] = read_at[:, -1], rates[:, -1]
    return rates[:, 1:], counted


def _held(last: Floats, values: Floats, known: Flags) -> Floats:
    """`last`, then `values` with each unknown one repeating the one before: (S, 1 + T, C)."""
    trail = joined(last[:, None], values)
    if known.all():
        return trail
    source = np.zeros(trail.shape, np.intp)
    source[:, 1:] = np.where(known, np.arange(1, trail.shape[1])[:, None], 0)
    return np.take_along_axis(trail, np.maximum.accumulate(source, axis=1), axis=1)
