"""CSV, TSV and their like."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice, pairwise
from typing import TextIO

import numpy as np
import polars as pl

from edgeagent.errors import InputError
from edgeagent.files.header import HEAD_ROWS, VALUE, find_header
from edgeagent.files.source import Chunk, Source, column_names, quoted
from edgeagent.files.text import TextFile

SEPARATORS = "\t;|,"  # the comma last, for it may mark decimals
SPACES = " "
BLOCK_LETTERS = 2 << 20
COLUMN_LETTERS = 16 << 10  # a wide table gets longer blocks, since each costs something per column
SPARE_COLUMNS = 2
MAX_CELL_LINES = 1000
LONE_NUMBER = re.compile(r"-?\d+(,\d+)?\s*")


class Delimited(Source):
    def __init__(self, file: TextFile) -> None:
        self._file = file
        with file.open() as text:
            lines = list(islice(file.lines(text), HEAD_ROWS))
        self._separator = _separator([line for line in lines if line.strip()])
        head = "".join(lines)
        self._loose_quotes = f'{self._separator} "' in head
        if head.count('"') % 2:  # a stray one would swallow the lines after it
            lines = [line.replace('"', "") if line.count('"') % 2 else line for line in lines]
        rows, starts = self._split(lines, 1, strict=False)
        rows = [[cell.strip() for cell in row] for row in rows]
        header, data_start = find_header(rows)
        if data_start >= len(rows):
            raise InputError("no data rows with numbers")
        self._skip = starts[data_start] - 1
        self.has_header = any(header)
        self.names = column_names([""] * _has_row_names(header, rows[data_start:]) + header)

    def read(self, numeric: Collection[str]) -> Iterator[Chunk]:
        schema = {str(place): pl.String() for place in range(len(self.names) + SPARE_COLUMNS)}
        typed = schema | {
            str(place): pl.Float64() for place, name in enumerate(self.names) if name in numeric
        }
        with self._file.open() as text:
            line = 1 + sum(1 for _ in islice(text, self._skip))
            while block := self._block(text):
                count = block.count("\n")
                frame = self._parse(block, typed, count) if numeric else None
                frame = self._parse(block, schema, count) if frame is None else frame
                lines = np.arange(line, line + count)
                if frame is None:
                    frame, lines = self._parse_slowly(block, line, len(schema))
                self._refuse_spare_cells(frame, lines)
                yield self.chunk_of(frame.get_columns(), lines)
                line += count

    def _block(self, text: TextIO) -> str:
        """Whole rows."""
        block = text.read(max(BLOCK_LETTERS, min(len(self.names), 2000) * COLUMN_LETTERS))
        open_quote = '"' in block and block.count('"') % 2
        rest = []
        for line in islice(self._file.lines(text), MAX_CELL_LINES):
            rest.append(line)
            if not (open_quote := open_quote ^ line.count('"') % 2):
                break
        block += "".join(rest)
        return block if block.endswith("\n") or not block else block + "\n"

    def _parse(self, block: str, schema: Mapping[str, pl.DataType], count: int) -> pl.DataFrame | None:
        """None unless each line is one tidy row."""
        if self._loose_quotes:
            return None
        if self._separator == SPACES:
            block = re.sub(r"(?m)^ +| +$| (?= )", "", block)
        try:
            frame = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self._separator,
                schema=schema,
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        return frame if len(frame) == count else None

    def _parse_slowly(self, block: str, line: int, width: int) -> tuple[pl.DataFrame, np.ndarray]:
        """Takes stray quotes and cells of several lines, and knows the line of a fault."""
        rows, starts = self._split(io.StringIO(block).readlines(), line, strict=True)
        rows = [
            [*row[: width - 1], "".join(row[width - 1 :])] + [""] * (width - 1 - len(row)) for row in rows
        ]
        columns = [
            pl.Series(str(place), cells).replace("", None)
            for place, cells in enumerate(zip(*rows, strict=True))
        ]
        return pl.DataFrame(columns), np.array(starts)

    def _split(self, lines: list[str], first: int, strict: bool) -> tuple[list[list[str]], list[int]]:
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=strict)
        rows, starts = [], [first]
        try:
            for row in reader:
                rows.append(row)
                starts.append(first + reader.line_num)
        except csv.Error as error:
            raise InputError(
                f"line {starts[-1]}: a quotation mark is out of place or missing ({error})"
            ) from None
        return rows, starts[:-1]

    def _refuse_spare_cells(self, frame: pl.DataFrame, lines: np.ndarray) -> None:
        for cells in frame.get_columns()[len(self.names) :]:
            if cells.null_count() < len(cells) and len(rows := (cells.str.strip_chars() != "").arg_true()):
                raise InputError(
                    f"line {lines[rows[0]]}: {quoted(cells[rows[0]])} lies beyond the {len(self.names)} "
                    f"columns of the header; a cell that holds the separator {self._separator!r} needs quotes"
                )


def _separator(lines: list[str]) -> str:
    """The one that cuts the most numbers and dates out of the last lines."""

    def values(separator: str) -> int:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in sample]
        split = [row for row in rows if len(row) > 1]
        clean = [cell for row in split for cell in row if VALUE.match(cell) and not re.search("[\t;|]", cell)]
        return len(clean) + len(split) if 2 * len(split) >= len(rows) else 0

    body = [line for line in lines if re.search(r"\d", line)] or lines
    sample = [line[:1000] for line in body[len(body) // 2 :][-10:]]
    scores = {separator: values(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if best == "," and "," not in lines[0] and all(LONE_NUMBER.fullmatch(line) for line in lines[1:]):
        return ";"
    if scores[best]:
        return best
    spaced = all(len(cells := line.split()) > 1 and VALUE.match(cells[1]) for line in sample)
    return SPACES if spaced else ";"


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """R writes a row number before each row and nothing above it."""
    longer = [row for row in rows if len(row) == len(header) + 1 and row[-1]]
    numbers = [int(row[0]) for row in longer if row[0].isdecimal() and len(row[0]) < 10]
    return 2 * len(numbers) > len(rows) and all(before < after for before, after in pairwise(numbers))
