"""Rows from a wide table, which has a column for each sensor."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.files.long import poor_quality
from edgeagent.files.numbers import settle_decimal_marks
from edgeagent.files.options import Piece
from edgeagent.files.reader import Reader
from edgeagent.rows import Rows


class Block(NamedTuple):
    """A chunk's data rows, an entry of each field to a row."""

    machines: NDArray[np.int64]
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    faulty: NDArray[np.bool_]
    positions: NDArray[np.int64]


class Wide(Reader):
    def pieces(self) -> Iterator[list[Piece]]:
        settle_decimal_marks(self.sensors, self.options.decimal)
        channels = tuple(column.name for column in self.sensors)
        several = self.holds_several_machines()
        counts: Counter[int] = Counter()
        for block in self._oldest_first(self._blocks()):
            pieces, names = [], list(self.machines)
            for machine, rows in _groups(block.machines):
                times = block.times[rows]
                if not self.layout.times:
                    times = counts[machine] + np.arange(len(times), dtype=np.float64)
                    counts[machine] += len(times)
                stream = f"{self.path}/{names[machine]}" if several else self.path
                found = Rows(stream, channels, times, block.values[rows], bool(self.layout.times))
                faulty = block.faulty[rows] if self.layout.label else None
                pieces.append(Piece(found, block.positions[rows], faulty))
            yield pieces

    def _blocks(self) -> Iterator[Block]:
        position = skipped = 0
        plain = {column.name for column in self.sensors if column.plain and column.mark != ","}
        for chunk, times in self.data(plain):
            values = np.stack([it.read(chunk.cells[it.name], chunk.lines) for it in self.sensors], axis=1)
            for place, sensor in enumerate(self.sensors):
                if sensor.name in self.layout.qualities:
                    quality, is_opc = self.layout.qualities[sensor.name]
                    poor = poor_quality(chunk.cells[quality], is_opc)
                    values[poor, place] = np.nan
                    skipped += int(poor.sum())
            positions = np.arange(position, position := position + len(times))
            yield Block(self.machine_numbers(chunk), times, values, self.faulty(chunk), positions)
        self.remarks += [f"skipped readings of bad or uncertain quality: {skipped}"] * bool(skipped)

    def _oldest_first(self, blocks: Iterator[Block]) -> Iterator[Block]:
        first = next(blocks)
        steps = np.diff(first.times[np.argsort(first.machines, kind="stable")])
        if self.layout.times and 2 * np.sum(steps == 0) >= len(steps) > 2:
            self.remarks.append("most times repeat; if a column tells machines apart, give --machine-column")
        if (back := np.sum(steps < 0)) <= 4 * np.sum(steps > 0) + 1:
            if back > len(np.unique(first.machines)) + len(steps) // 20:
                self.remarks.append("the times often step back, and rows are scored as they stand; sort them")
            return chain([first], blocks)
        self.remarks.append("the newest row comes first, so the rows are read from the last")
        return iter(
            [Block(*(np.concatenate(parts)[::-1].copy() for parts in zip(first, *blocks, strict=True)))]
        )


def _groups(machines: NDArray[np.int64]) -> Iterator[tuple[int, slice | NDArray[np.int64]]]:
    if (machines == machines[0]).all():
        yield int(machines[0]), slice(None)
        return
    order = np.argsort(machines, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(machines[order])) + 1):
        yield int(machines[rows[0]]), rows
