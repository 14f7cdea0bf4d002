"""Sorts rows by stream and time on disk, so that files may come in any order and be split in any way."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import IO, NamedTuple

import numpy as np

from edgeagent.files.long import ROW_SPAN, Tag, assemble
from edgeagent.rows import Rows

SEGMENT_CELLS = 2**15


class Segment(NamedTuple):
    first: float
    offset: int
    rows: int
    channels: tuple[str, ...]
    path: str


@dataclass
class Sorted:
    """One stream's rows."""

    channels: dict[str, None] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)
    rows: int = 0
    first: float = inf
    last: float = -inf


class Sorter:
    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self.streams: dict[str, Sorted] = {}

    def add(self, rows: Rows, path: str) -> None:
        if not len(rows.times):
            return
        own = self.streams.setdefault(rows.stream, Sorted())
        table = np.column_stack([rows.times, rows.values])[np.argsort(rows.times, kind="stable")]
        read = np.asarray(np.isfinite(rows.values).any(axis=0))
        own.channels |= dict.fromkeys(
            name for name, is_read in zip(rows.channels, read, strict=True) if is_read
        )
        own.first, own.last = min(own.first, table[0, 0]), max(own.last, table[-1, 0])
        own.rows += len(table)
        for part in np.array_split(table, min(table.size // SEGMENT_CELLS + 1, len(table))):
            own.segments.append(Segment(part[0, 0], self._scratch.tell(), len(part), rows.channels, path))
            self._scratch.write(part.tobytes())

    def read(self, stream: str) -> Iterator[Rows]:
        """In order of time, with all of the stream's channels. Where files overlap, a reading counts once."""
        self._scratch.flush()
        channels, segments = tuple(self.streams[stream].channels), sorted(self.streams[stream].segments)
        held: dict[str, Rows] = {}  # by file: rows that a segment yet to come may overlap
        for segment, upcoming in zip(segments, [*(one.first for one in segments[1:]), inf], strict=True):
            rows = self._load(stream, segment, channels)
            held[segment.path] = _in_order(held[segment.path], rows) if segment.path in held else rows
            ready = [
                part for one in held.values() if len((part := _cut(one, -inf, upcoming - ROW_SPAN)).times)
            ]
            rests = {path: _cut(one, upcoming - ROW_SPAN, inf) for path, one in held.items()}
            held = {path: rest for path, rest in rests.items() if len(rest.times)}
            yield from _joined(ready) if len(ready) > 1 else ready

    def _load(self, stream: str, segment: Segment, channels: tuple[str, ...]) -> Rows:
        content = os.pread(
            self._scratch.fileno(), 8 * segment.rows * (len(segment.channels) + 1), segment.offset
        )
        table = np.frombuffer(content).reshape(segment.rows, -1)
        rows = Rows(stream, segment.channels, table[:, 0], table[:, 1:])
        return rows._replace(channels=channels, values=rows.columns(channels))


def _cut(rows: Rows, start: float, end: float) -> Rows:
    return rows.where(slice(*rows.times.searchsorted([start, end])))


def _in_order(earlier: Rows, later: Rows) -> Rows:
    both = earlier.then(later)
    return both.where(np.argsort(both.times, kind="stable"))


def _joined(parts: list[Rows]) -> Iterator[Rows]:
    """Rows made of several files' readings, as those of a long table are."""
    tags = {}
    for column, channel in enumerate(parts[0].channels):
        times, values = np.empty(0), np.empty(0)
        for part in parts:
            if (new := ~np.isnan(part.values[:, column])).any():
                new &= ~np.isin(part.times, times)
                times, values = np.append(times, part.times[new]), np.append(values, part.values[new, column])
        tags[channel] = Tag(times, values, np.zeros(len(times), bool))
    return (piece.rows for piece in assemble(parts[0].stream, tags, 0, labelled=False))
