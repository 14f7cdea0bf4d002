"""What every file format is reduced to: named columns of raw cells, a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError

MAX_COLUMNS = 10_000
CHUNK_CELLS = 500_000


class Chunk(NamedTuple):
    cells: dict[str, pl.Series]
    lines: NDArray[np.int64]  # where the user finds each row

    def where(self, keep: NDArray[np.bool_]) -> "Chunk":
        if keep.all():
            return self
        return Chunk({name: cells.filter(keep) for name, cells in self.cells.items()}, self.lines[keep])


@dataclass
class Skipped:
    """Counts what could not be read, and keeps the first case to show."""

    what: str
    count: int = 0
    first: str = ""

    def add(self, count: int, line: int, text: object) -> None:
        self.count += count
        self.first = self.first or f"line {line}: {quoted(text)}"

    def notes(self) -> list[str]:
        return [f"skipped {self.what}: {self.count} (first at {self.first})"] if self.count else []


class Source(ABC):
    names: list[str]
    has_header = True

    @abstractmethod
    def read(self, numeric: Collection[str]) -> Iterator[Chunk]:
        """From the top. The `numeric` columns may come as floats, where that is quicker."""

    def notes(self) -> list[str]:
        return []

    @cached_property
    def head(self) -> list[Chunk]:
        """The first chunk, and the second if the file has one."""
        chunks = (chunk for chunk in self.read(()) if len(chunk.lines))
        head = [chunk for _, chunk in zip(range(2), chunks, strict=False)]
        if not head:
            raise InputError("no data rows")
        return head

    def chunks(self, numeric: Collection[str] = ()) -> Iterable[Chunk]:
        return self.head if len(self.head) == 1 else self.read(numeric)

    def chunk_of(self, columns: Iterable[pl.Series], lines: NDArray[np.int64]) -> Chunk:
        # Polars takes some names for patterns, so users' names stay out of it.
        return Chunk({name: cells.alias("") for name, cells in zip(self.names, columns, strict=False)}, lines)


def column_names(header: Iterable[str]) -> list[str]:
    """Printable and distinct. A column without a name is called after its place."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        if place > MAX_COLUMNS:
            raise InputError(
                f"more than {MAX_COLUMNS:,} columns; give each sensor a column and each time a row"
            )
        name = printable(cell) or f"column_{place}"
        while name in names:
            name = f"{name}_{place}"
        names[name] = None
    return list(names)


def as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text.str.strip_chars()


def printable(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def quoted(text: object) -> str:
    return f'"{printable(str("" if text is None else text)[:60])}"'


def listed(names: Collection[str], most: int = 12) -> str:
    shown = ", ".join(list(names)[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
