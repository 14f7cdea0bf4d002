"""Sorts the rows of a call to `learn`: which each view may learn, and how old each channel is."""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, State, allocate, arranged
from edgeagent_baseline.arrays import Array
from edgeagent_baseline.features import CONTEXT, MEAN_64, SPAN, UNREST_64, WEAR

# These still hold an alert's rows long after it has ended.
_LINGERS = CONTEXT * np.isin(np.arange(len(SPAN)), (MEAN_64, WEAR, UNREST_64))[:, None]


class Lesson(NamedTuple):
    normal: Flags  # (S, T, C)
    usable: Flags  # (S, T, views or 1, C), normal and with all that the view needs
    alerting: Flags  # (S, T)
    meaningful: Flags  # like `usable`, normal or not
    adopting: Flags  # (S,)
    age: Array  # (S, C), in seconds, or in rows where there are no times


def start(channels: int) -> Arrays:
    return {
        "rows": np.zeros(channels, np.int64),  # since each channel's first reading
        "readings": np.zeros(channels, np.int64),
        "age": np.zeros(channels),
        "last_time": np.array(np.inf),
        "calm_rows": np.array(CONTEXT),
    }


def prepare(batch: Batch, normal: Flags, state: State) -> Lesson:
    alerting = np.zeros_like(normal) if batch.alerting is None else batch.alerting
    streams, count = normal.shape
    shape = (streams, count, len(SPAN), batch.values.shape[2])
    state["readings"] += (batch.present & normal[:, :, None]).sum(axis=1)
    if normal.all() and (state["rows"] > CONTEXT).all() and (state["calm_rows"] >= CONTEXT).all():
        live = np.ones_like(batch.present)
        usable = meaningful = live[:, :, None]
        state["rows"] += count
    else:
        live = np.logical_or.accumulate(batch.present, axis=1) | (state["rows"] > 0)[:, None]
        live &= (normal | alerting)[:, :, None]
        rows = state["rows"][:, None] + live.cumsum(axis=1)
        numbers = np.arange(count)
        last_alert = np.where(alerting & ~normal, numbers, -1 - state["calm_rows"][:, None])
        calm = numbers - np.maximum.accumulate(last_alert, axis=1)
        meaningful = np.greater(arranged(rows * live)[:, :, None], SPAN, out=allocate(shape, bool))
        usable = meaningful.copy("K")
        usable &= (calm * normal)[:, :, None, None] > _LINGERS
        state.update(rows=rows[:, -1], calm_rows=calm[:, -1])
    now = batch.times[:, -1]
    elapsed = np.maximum(now - np.where(np.isinf(state["last_time"]), now, state["last_time"]), 0)
    state["age"] += elapsed[:, None] * (state["rows"] > 0)
    state["last_time"] = np.where(live.any(axis=(1, 2)), now, state["last_time"])
    adopting = np.asarray((alerting & normal).any(axis=1))
    return Lesson(live & normal[:, :, None], usable, alerting, meaningful, adopting, state["age"])
