"""Parquet files and Excel workbooks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import fastexcel
import numpy as np
import polars as pl

from edgeagent.errors import InputError
from edgeagent.files.header import HEAD_ROWS, find_header
from edgeagent.files.names import matching, no_match
from edgeagent.files.source import CHUNK_CELLS, Chunk, Source, as_text, column_names, listed, quoted

MAX_WORKBOOK_BYTES = 1 << 30  # unpacked


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        with _refusing("Parquet file"):
            self._scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
            self.names = column_names(cells.name for cells in self._columns(self._scan.head(0).collect()))

    def read(self, numeric: Collection[str]) -> Iterator[Chunk]:
        line, rows = 1, 2 * CHUNK_CELLS // max(len(self.names), 8) + 1000
        with _refusing("Parquet file"):
            while len(frame := self._scan.slice(line - 1, rows).collect()):
                yield self.chunk_of(self._columns(frame), np.arange(line, line + len(frame)))
                line += len(frame)

    def _columns(self, frame: pl.DataFrame, prefix: str = "") -> Iterator[pl.Series]:
        for cells in frame:
            if cells.dtype == pl.Struct:
                yield from self._columns(cells.struct.unnest(), f"{prefix}{cells.name}.")
            else:
                yield _readable(cells.alias("")).alias(prefix + cells.name)


class Workbook(Source):
    def __init__(self, path: Path, wanted: str | None) -> None:
        with _refusing("workbook"):
            if is_zipfile(path):
                with ZipFile(path) as archive:
                    if sum(entry.file_size for entry in archive.infolist()) > MAX_WORKBOOK_BYTES:
                        raise InputError("the workbook unpacks to more than 1 GB; save the sheet as CSV")
            book = fastexcel.read_excel(path.read_bytes())
            self._sheets = book.sheet_names
            if wanted and not matching([wanted], self._sheets):
                raise InputError(no_match("--sheet", wanted, self._sheets))
            sheets = [name for name in self._sheets if not wanted or matching([wanted], [name])]
            loaded = {
                name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in sheets
            }
            self._sheet = max(sheets, key=lambda name: loaded[name].height)
            text = loaded[self._sheet].to_polars()
            header, start = find_header(
                [[(cell or "").strip() for cell in row] for row in text.head(HEAD_ROWS).rows()]
            )
            if start >= len(text):
                raise InputError(f"sheet {quoted(self._sheet)} has no data rows with numbers")
            # As text, numbers are cut to nine decimals.
            numbers = book.load_sheet(self._sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
        self.has_header = any(header)
        self.names = column_names(header)
        columns = (_sheet_column(*pair) for pair in zip(text[start:], numbers[start:], strict=True))
        self._chunk = self.chunk_of(columns, np.arange(start, len(text)) + 1)

    def notes(self) -> list[str]:
        others = [quoted(name) for name in self._sheets if name != self._sheet]
        return [f"sheet: {quoted(self._sheet)}; --sheet chooses {listed(others)}"] if others else []

    def read(self, numeric: Collection[str]) -> Iterator[Chunk]:
        yield self._chunk


def _sheet_column(text: pl.Series, numbers: pl.Series) -> pl.Series:
    is_number = text.cast(pl.Float64, strict=False).is_not_null() & numbers.is_not_null()
    if is_number.sum() == text.count():
        return numbers
    # With an exponent, a true number says nothing about the decimal mark of the cells that are text.
    spelled = as_text(numbers).str.replace(r"\.\d+$", "${0}e0")
    text = spelled.zip_with(is_number, text)
    # A time of day comes on the spreadsheet's day zero, and a day comes with its midnight.
    text = text.str.replace(r"^1899-12-3\d ", "")
    days = text.str.strip_suffix(" 00:00:00")
    return text if days.str.contains(":").any() else days


def _readable(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_integer() or cells.dtype.is_float() or cells.dtype in (pl.Datetime, pl.Boolean):
        return cells
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return pl.repeat("not a single value", len(cells), eager=True)
    return cells.cast(pl.String)


@contextmanager
def _refusing(kind: str) -> Iterator[None]:
    try:
        yield
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        fastexcel.FastExcelError,
        BadZipFile,
    ) as error:
        raise InputError(f"not a readable {kind}: {str(error).splitlines()[0]}") from None
