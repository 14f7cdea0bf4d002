"""What wide and long tables share: which lines are data, and each one's time, machine and label."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError
from edgeagent.files.layout import Layout
from edgeagent.files.numbers import MISSING
from edgeagent.files.options import Piece, ReadOptions
from edgeagent.files.source import MAX_COLUMNS, Chunk, Skipped, Source, as_text, listed, printable, quoted

HEALTHY = (*MISSING, "normal", "ok", "good", "healthy", "false", "no", "off", "n", "benign")
FOOTER = r"(?i)^\s*(```|# |(grand )?(total|sum|summe|average|mean|min|max)s?:?\s*$)"


class Reader(ABC):
    def __init__(self, path: str, source: Source, layout: Layout, options: ReadOptions) -> None:
        self.path, self._source, self.options = path, source, options
        self.layout = layout
        self.sensors = self.layout.sensors
        self.machines: dict[str, int] = {}
        self._no_data = Skipped(
            "rows without a readable time" if self.layout.times else "rows that hold no data"
        )
        self._rows = self._misspelled = 0
        self.remarks: list[str] = []

    @abstractmethod
    def pieces(self) -> Iterator[list[Piece]]: ...

    def notes(self) -> list[str]:
        layout = self.layout
        channels = list(dict.fromkeys(column.name for column in self.sensors))
        roles = [f"time: {layout.times.name}" if layout.times else "no dates, so rows are evenly spaced"]
        roles += [f"machine: {', '.join(layout.machine)}"] * bool(layout.machine)
        roles += [f"tag: {layout.tag}; value: {layout.value}"] * bool(layout.tag)
        roles += [f"label: {layout.label.name}"] if layout.label else []
        skipped = [note for column in self.sensors for note in column.skipped.notes()]
        return [
            *self._source.notes(),
            "; ".join([*roles, f"sensors: {listed(channels)}"]),
            *layout.exclusions(),
            *layout.remarks,
            *self.remarks,
            *self._no_data.notes(),
            *skipped[:5],
            *[f"skipped cells in {len(skipped) - 5} more columns"] * (len(skipped) > 5),
        ]

    def data(self, numeric: set[str]) -> Iterator[tuple[Chunk, NDArray[np.float64]]]:
        """The chunks without their blank lines, totals and footers, and their times."""
        for chunk in self._source.chunks(numeric):
            times = self.layout.times.read(chunk) if self.layout.times else _untimed(chunk)
            keep = ~np.isnan(times)
            self._rows += int(keep.sum())
            if not keep.all():
                self._count_skipped(chunk.where(~keep))
            if keep.any():
                yield chunk.where(keep), times[keep]
        if not self._rows:
            raise InputError(f"no data rows{' with a time' * bool(self.layout.times)}")

    def _count_skipped(self, chunk: Chunk) -> None:
        first = as_text(next(iter(chunk.cells.values())))
        annotation = first.str.contains("^#[a-z ]").fill_null(False).to_numpy()
        chunk = chunk.where((_filled(chunk) > 0) & ~annotation & ~self._repeats_header(chunk))
        if not len(chunk.lines):
            return
        times = self.layout.times
        text = times.text(chunk) if times else as_text(next(iter(chunk.cells.values())))
        self._no_data.add(len(text), chunk.lines[0], text[0])
        misspelled = text.fill_null("").str.contains(r"\d|^$").arg_true()
        self._misspelled += len(misspelled)
        # A few damaged rows lose nothing else, but many mean that the spelling is misunderstood.
        if times and len(misspelled) and (self._misspelled > 3 + self._rows // 100 or not self._rows):
            raise InputError(
                f"line {chunk.lines[misspelled[0]]}: cannot read {quoted(text[misspelled[0]])} in "
                f"{quoted(times.name)} as a time; each row needs one, spelled alike or as --time-format says"
            )

    def _repeats_header(self, chunk: Chunk) -> NDArray[np.bool_]:
        """Exports are often joined end to end, which is safe only if their columns agree."""
        layout = self.layout
        used = [*(column.name for column in layout.sensors), layout.tag, layout.value]
        repeats = np.zeros(len(chunk.lines), np.bool_)
        for name in filter(None, used):
            text = as_text(chunk.cells[name])
            repeats |= (text == name).fill_null(False).to_numpy()
            if len(moved := (text.is_in(self._source.names) & (text != name)).arg_true()):
                raise InputError(
                    f"line {chunk.lines[moved[0]]}: a second header, with other columns; split the file"
                )
        return repeats

    def _machine_names(self, chunk: Chunk) -> pl.Series:
        parts = [
            as_text(chunk.cells[name]).replace("", None).fill_null("unnamed") for name in self.layout.machine
        ]
        return pl.select(pl.concat_str(parts, separator="/")).to_series()

    def machine_numbers(self, chunk: Chunk) -> NDArray[np.int64]:
        if not self.layout.machine:
            self.machines = {"": 0}
            return np.zeros(len(chunk.lines), np.int64)
        names = self._machine_names(chunk)
        known = self.machines
        numbers = {
            name: known.setdefault(printable(name), len(known)) for name in names.unique(maintain_order=True)
        }
        if len(known) > MAX_COLUMNS:
            raise InputError(
                f"more than {MAX_COLUMNS:,} machines in {listed(self.layout.machine)}; "
                "if that column names no machines, leave it out with --ignore"
            )
        return names.replace_strict(numbers, return_dtype=pl.Int64).to_numpy()

    def holds_several_machines(self) -> bool:
        seen: set[str] = set()
        for chunk in self._source.chunks() if self.layout.machine else ():
            seen.update(self._machine_names(chunk).unique())
            if len(seen - {"unnamed"}) > 1:
                return True
        return False

    def faulty(self, chunk: Chunk) -> NDArray[np.bool_]:
        if not self.layout.label:
            return np.zeros(len(chunk.lines), np.bool_)
        cells = chunk.cells[self.layout.label.name]
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() > cells.null_count():
            text = as_text(cells).str.to_lowercase().str.replace(",", ".")
            numbers = text.cast(pl.Float64, strict=False).fill_null((~text.is_in(HEALTHY)).cast(pl.Float64))
        return np.asarray(np.nan_to_num(numbers.to_numpy()) != 0)


def _filled(chunk: Chunk) -> NDArray[np.int64]:
    """How many cells of each row hold anything."""
    filled = np.zeros(len(chunk.lines), np.int64)
    for cells in chunk.cells.values():
        filled += (as_text(cells) != "").fill_null(False).to_numpy()
    return filled


def _untimed(chunk: Chunk) -> NDArray[np.float64]:
    """NaN for a row that is no data, as a time column would give."""
    first = next(iter(chunk.cells.values()))
    numbers = first.cast(pl.Float64, strict=False)
    doubtful = numbers.is_null().to_numpy()
    times = np.zeros(len(first))
    if doubtful.any():
        footer = as_text(first.filter(doubtful)).str.contains(FOOTER).fill_null(False).to_numpy()
        times[doubtful] = np.where(footer | (_filled(chunk.where(doubtful)) == 0), np.nan, 0)
    return times
