"""A stream's rows made ready to draw: a bounded number of points, with the band that was expected."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edgeagent.api import Floats, Kind
from edgeagent.engine import Engine
from edgeagent.engine.stream import Stream
from edgeagent.engine.trace import LARGEST
from edgeagent.store.history import Past

VERSION = 1
SERIES = ("least", "most", "low", "high")  # the values of a point's rows, and their band


class Plot(NamedTuple):
    names: tuple[str, ...]
    rates: tuple[bool, ...]  # counters are drawn as they are judged, by their rise a second
    times: Floats  # (points,) rising
    scores: Floats  # (points,) the highest of each point's rows
    table: Floats  # (points, channels, SERIES); NaN where nothing is known

    def then(self, later: "Plot") -> "Plot":
        """With the points that `later` has beyond these. Both have the same channels."""
        new = later.only(later.times > self.times.max(initial=-np.inf))
        return Plot(*later[:2], *map(np.concatenate, zip(self[2:], new[2:], strict=True)))

    def only(self, points: Any) -> "Plot":
        return self._replace(times=self.times[points], scores=self.scores[points], table=self.table[points])

    def thinned(self, seconds: float) -> "Plot":
        """At most a point for every so many seconds. No peak is lost."""
        if not len(self.times) or seconds <= 0:
            return self
        starts = np.flatnonzero(np.diff(self.times // seconds, prepend=-np.inf))
        table = np.fmin.reduceat(self.table, starts)
        table[:, :, 1::2] = np.fmax.reduceat(self.table[:, :, 1::2], starts)
        scores = np.fmax.reduceat(self.scores, starts)
        return self._replace(times=self.times[starts], scores=scores, table=table)

    def within(self, points: int) -> "Plot":
        return self if len(self.times) <= points else self.thinned(1.5 * float(np.ptp(self.times)) / points)

    def to_json(self) -> dict[str, Any]:
        channels = [
            {"name": name, "rate": rate} | dict(zip(SERIES, _rounded(series).tolist(), strict=True))
            for name, rate, series in zip(self.names, self.rates, self.table.transpose(1, 2, 0), strict=True)
        ]
        return {"times": self.times.tolist(), "scores": self.scores.round(3).tolist(), "channels": channels}

    def to_bytes(self) -> bytes:
        numbers = (array.clip(-LARGEST, LARGEST).astype("<f4").tobytes() for array in self[3:])
        fields = (VERSION, self.names, self.rates, self.times.astype("<f8").tobytes(), *numbers)
        return zlib.compress(msgspec.msgpack.encode(fields), 1)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Plot":
        _, names, rates, times, scores, table = msgspec.msgpack.decode(zlib.decompress(content))
        return cls(
            tuple(names),
            tuple(rates),
            np.frombuffer(times, "<f8"),
            np.frombuffer(scores, "<f4").astype(float),
            np.frombuffer(table, "<f4").astype(float).reshape(-1, len(names), len(SERIES)),
        )


class Lens(msgspec.Struct):
    """What the engine knows that turns stored rows into a plot. It is a copy, so any thread may use it."""

    names: tuple[str, ...]
    rates: tuple[bool, ...]
    starts: list[float]  # of the spans that have a band
    bands: list[list[tuple[float | None, float | None]]]  # (spans, channels)

    @classmethod
    def of(cls, engine: Engine, stream: Stream, names: Sequence[str]) -> "Lens":
        """`names` are among the stream's channels."""
        saved, columns = engine.group_of(stream).read(stream), list(map(stream.channels.index, names))
        trace = saved["trace"]
        order = np.argsort(trace["first"])[: np.count_nonzero(trace["bucket"] >= 0)]
        bands = np.stack([trace[side][order][:, columns] for side in ("low", "high")], axis=2)
        rates = saved["channels"]["kind"][columns] == Kind.COUNTER
        return cls(tuple(names), tuple(rates.tolist()), trace["first"][order].tolist(), bands.tolist())

    def plot(self, past: Past) -> Plot:
        order = np.argsort(past.rows.times, kind="stable")
        times, values = past.rows.times[order], past.rows.columns(self.names)[order]
        for column in np.flatnonzero(self.rates):
            values[:, column] = _rates(times, values[:, column])
        unknown = [[(None, None)] * len(self.names)]
        bands = np.array([*unknown, *self.bands], float)[np.searchsorted(self.starts, times, "right")]
        table = np.concatenate([np.stack([values, values], axis=2), bands], axis=2)
        table[np.isinf(table)] = np.nan
        return Plot(self.names, self.rates, times, past.scores[order].astype(float), table)

    def survey(self, pieces: Iterable[Past], start: float, end: float, points: int) -> Plot:
        """Any amount of history, given as one or more pieces, in about so many points."""
        plots, first = [], end
        for piece in pieces:
            plot = self.plot(piece)
            plot = plot.only((start <= plot.times) & (plot.times <= end))
            first = plot.times.min(initial=first)
            plots.append(plot.thinned((end - first) / points))
        times, scores, table = (np.concatenate(parts) for parts in zip(*(p[2:] for p in plots), strict=True))
        whole = Plot(self.names, self.rates, times, scores, table).only(np.argsort(times))
        return whole.thinned((end - first) / points)


def _rates(times: Floats, levels: Floats) -> Floats:
    read, rates = np.flatnonzero(np.isfinite(levels)), np.full(len(levels), np.nan)
    rises, gaps = np.diff(levels[read]), np.diff(times[read])
    sound = (rises >= 0) & (gaps > 0)
    rates[read[1:][sound]] = rises[sound] / gaps[sound]
    return rates


def _rounded(series: Floats) -> Floats:
    """To what a plot and its readout can show, which makes the JSON a third as long."""
    if not (known := series[np.isfinite(series)]).size:
        return series
    finest = max(1e-4 * np.ptp(known), 1e-7 * np.abs(known).max() * (np.ptp(known) == 0), 1e-30)
    return series.round(max(-int(np.floor(np.log10(finest))), 0))
