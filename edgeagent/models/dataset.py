"""Training data: whole series, conditioned just as the engine will condition live rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Arrays, Flags, Floats, Kind
from edgeagent.engine import calibration, channels
from edgeagent.errors import InputError
from edgeagent.rows import Rows


@dataclass(frozen=True)
class Series:
    """All of one stream's rows."""

    rows: Rows
    faulty: Flags | None = None

    def cut(self, span: slice) -> "Series":
        return Series(self.rows.where(span), None if self.faulty is None else self.faulty[span])

    def with_channels(self, names: tuple[str, ...]) -> "Series":
        if missing := [name for name in names if name not in self.rows.channels]:
            raise InputError(
                f"{self.rows.stream} lacks channels that the first file has: {', '.join(missing)}"
            )
        return replace(self, rows=self.rows._replace(channels=names, values=self.rows.columns(names)))

    def healthy_runs(self) -> list["Series"]:
        if self.faulty is None:
            return [self]
        return [self.cut(slice(start, stop)) for start, stop in stretches(~self.faulty)]


def stretches(flags: Flags) -> NDArray[np.intp]:
    """The start and stop of each run of true flags, (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def with_lead(faulty: Flags, rows: int) -> Flags:
    """Also marks that many rows before each marked one, since a fault begins before it is noticed."""
    return np.convolve(faulty, np.ones(rows + 1))[rows:] > 0 if len(faulty) else faulty


def joined(pieces: Iterable[tuple[Rows, Flags | None]]) -> list[Series]:
    """Put each stream's pieces end to end."""
    streams: dict[str, list[tuple[Rows, Flags | None]]] = defaultdict(list)
    for rows, faulty in pieces:
        streams[rows.stream].append((rows, faulty))
    series = []
    for own in streams.values():
        names = tuple(dict.fromkeys(name for rows, _ in own for name in rows.channels))
        times = np.concatenate([rows.times for rows, _ in own])
        values = np.concatenate([rows.columns(names) for rows, _ in own])
        labels = [faulty for _, faulty in own if faulty is not None]
        whole = own[0][0]._replace(channels=names, times=times, values=values)
        series.append(Series(whole, np.concatenate(labels) if labels else None))
    return series


def find_counters(rows: Rows) -> Arrays:
    """Which channels are counters, and the usual seconds between each one's readings."""
    state, _ = _condition(rows, {})
    channels.settle(state, None)
    read = np.isfinite(rows.values).T
    intervals = [
        channels.usual_rate(column[own], rows.times[own])[1]
        for column, own in zip(rows.values.T, read, strict=True)
    ]
    return {"counters": state["kind"][0] == Kind.COUNTER, "interval": np.array(intervals)}


def conditioned(rows: Rows, counters: Arrays) -> Floats:
    """The values that a detector would see. Those before a channel's first one take that first one."""
    kinds = np.where(counters["counters"], Kind.COUNTER, Kind.GAUGE)
    _, readings = _condition(rows, {"kind": kinds[None], "interval": counters["interval"][None]})
    values, present = readings.values[0], readings.present[0]
    first = values[present.argmax(axis=0), np.arange(values.shape[1])]
    filled: Floats = np.where(np.logical_or.accumulate(present, axis=0), values, first)
    return filled


def scaling(parts: Sequence[Floats]) -> Arrays:
    values = np.concatenate(parts)[None]
    state = {name: array[None] for name, array in calibration.start(values.shape[2]).items()}
    calibration.fit_scaling(values, np.ones(values.shape, bool), state)
    return {name: state[name][0] for name in ("centre", "scale")}


def _condition(rows: Rows, known: Arrays) -> tuple[Arrays, channels.Readings]:
    raw = channels.in_range(rows.values)
    state = {name: array[None] for name, array in channels.start(len(rows.channels)).items()} | known
    state["level"] = raw[np.isfinite(raw).argmax(axis=0), np.arange(raw.shape[1])][None]
    return state, channels.condition(raw[None], rows.times[None], np.ones((1, len(raw)), bool), state)
