"""Rows from a long table, which has a line for each reading."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError
from edgeagent.files.names import matching, unmatched
from edgeagent.files.numbers import Column, settle_decimal_marks
from edgeagent.files.options import Piece
from edgeagent.files.reader import Reader
from edgeagent.files.source import CHUNK_CELLS, MAX_COLUMNS, Chunk, as_text, printable, quoted
from edgeagent.rows import Rows

ROW_SPAN = 1.0  # seconds within which readings of different tags make one row
OPC_GOOD = 192


class Tag(NamedTuple):
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    faulty: NDArray[np.bool_]


class Long(Reader):
    def pieces(self) -> Iterator[list[Piece]]:
        layout, options = self.layout, self.options
        frame = pl.concat(self._readings(chunk, times) for chunk, times in self.data(set()))
        if layout.quality and (poor := poor_quality(frame["quality"])).any():
            self.remarks.append(f"skipped readings of bad or uncertain quality: {poor.sum()}")
            frame = frame.filter(~poor)
        if frame.n_unique(["machine", "tag"]) > MAX_COLUMNS:
            raise InputError(
                f"more than {MAX_COLUMNS:,} tags in {quoted(layout.tag)}; export fewer at a time"
            )
        parts = frame.partition_by("machine", "tag")
        columns = [Column(printable(part["tag"][0] or "") or "unnamed", part["value"]) for part in parts]
        tags = dict.fromkeys(column.name for column in columns)
        ignored, included = matching(options.ignore, tags), matching(options.include, tags)
        layout.remarks += unmatched(options, [*tags, *layout.columns])
        kept = []
        for column, part in zip(columns, parts, strict=True):
            if why := layout.why_left_out(column, ignored, included):
                layout.leave_out(column.name, why)
            else:
                kept.append((column, part))
        layout.require(kept)
        self.sensors = [column for column, _ in kept]
        settle_decimal_marks(self.sensors, options.decimal)
        machines: dict[str, dict[str, Tag]] = {}
        names = list(self.machines)
        for column, part in kept:
            values = column.read(part["value"], part["line"].to_numpy())
            tag = Tag(part["time"].to_numpy(), values, part["faulty"].to_numpy())
            machines.setdefault(names[part["machine"][0]], {})[column.name] = tag
        position = 0
        for machine, own in machines.items():
            stream = f"{self.path}/{machine}" if len(names) > 1 else self.path
            for piece in assemble(stream, own, position, bool(layout.label)):
                position += len(piece.positions)
                yield [piece]

    def _readings(self, chunk: Chunk, times: NDArray[np.float64]) -> pl.DataFrame:
        layout = self.layout
        roles = {"tag": layout.tag, "value": layout.value, "quality": layout.quality}
        cells = {role: as_text(chunk.cells[name]) for role, name in roles.items() if name}
        machines, faulty = self.machine_numbers(chunk), self.faulty(chunk)
        return pl.DataFrame(
            {**cells, "machine": machines, "time": times, "faulty": faulty, "line": chunk.lines}
        )


def poor_quality(cells: pl.Series, known_opc: bool = False) -> NDArray[np.bool_]:
    """0 is good to some historians and bad to others, so codes count only where OPC's 192 is in use."""
    text = as_text(cells)
    codes = text.cast(pl.Float64, strict=False).to_numpy()
    poor = text.str.contains("(?i)^(bad|uncertain|false)").fill_null(False).to_numpy()
    return np.asarray(poor | (codes < OPC_GOOD) if known_opc or OPC_GOOD in codes else poor)


def assemble(stream: str, tags: dict[str, Tag], first_position: int, labelled: bool) -> Iterator[Piece]:
    """In order of time, whatever the file's order. A row has the time of its last reading."""
    times, values, faulty = (np.concatenate(parts) for parts in zip(*tags.values(), strict=True))
    channels = np.repeat(np.arange(len(tags)), [len(tag.times) for tag in tags.values()])
    repeats = np.concatenate([_repeats(tag.times) for tag in tags.values()])
    order = np.lexsort((repeats, times))
    times, values, faulty, channels, repeats = (
        it[order] for it in (times, values, faulty, channels, repeats)
    )
    starts = _row_starts(times, repeats, channels)
    step = CHUNK_CELLS // len(tags) + 1
    for first in range(0, len(starts) - 1, step):
        edges = starts[first : first + step + 1]
        count, readings = len(edges) - 1, slice(edges[0], edges[-1])
        table = np.full((count, len(tags)), np.nan)
        table[np.repeat(np.arange(count), np.diff(edges)), channels[readings]] = values[readings]
        marked = np.logical_or.reduceat(faulty[readings], edges[:-1] - edges[0]) if labelled else None
        rows = Rows(stream, tuple(tags), times[edges[1:] - 1], table)
        yield Piece(rows, first_position + first + np.arange(count), marked)


def _repeats(times: NDArray[np.float64]) -> NDArray[np.int64]:
    """How many earlier readings have the same time."""
    order = np.argsort(times, kind="stable")
    repeats = np.empty(len(times), np.int64)
    repeats[order] = np.arange(len(times)) - np.searchsorted(times[order], times[order])
    return repeats


def _row_starts(
    times: NDArray[np.float64], repeats: NDArray[np.int64], channels: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Readings of one instant stay together. A row ends before an instant that is late or repeats a tag."""
    instants = np.flatnonzero(np.r_[True, (np.diff(times) != 0) | (np.diff(repeats) != 0)])
    by_channel = np.argsort(channels, kind="stable")
    previous = np.full(len(times), -1)  # the same tag's reading before this one
    same = np.diff(channels[by_channel]) == 0
    previous[by_channel[1:][same]] = by_channel[:-1][same]
    latest = np.maximum.reduceat(previous, instants)
    starts, opened = [0], times[0]
    for start, time, before in zip(instants.tolist(), times[instants].tolist(), latest.tolist(), strict=True):
        if before >= starts[-1] or time - opened >= ROW_SPAN:
            starts.append(start)
            opened = time
    return np.array([*starts, len(times)])
