"""Cells as numbers, however they are spelled."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from math import nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError
from edgeagent.files.source import Skipped, as_text, quoted
from edgeagent.ingest.values import number

MISSING = frozenset(
    ("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unavailable", "unknown")
)
NUMBER = re.compile(
    r"(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,]|[ '\u2019]\d{3})*)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<minus>[-)]?)(?P<unit> ?[%°]\w?| [^\W\d][\w/%°]{0,7})?"
)
OTHER_MARK = {".": ",", ",": "."}
# Digits in groups of three, by the decimal mark that makes them so.
GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in OTHER_MARK.items()
}
EITHER_MARK = "may mark decimals or thousands; give --decimal , or --decimal ."
SAMPLE_CELLS = 200


class Column:
    """Reads one column, or one tag, in the spelling that its first cells show."""

    def __init__(self, name: str, cells: pl.Series) -> None:
        self.name = name
        self.cells = cells
        self.mark: str | None = None  # the decimal mark, if anything shows it
        self.skipped = Skipped(f"cells of {quoted(name)} that are no number")
        self._unit = ""

    @cached_property
    def plain(self) -> bool:
        """Every cell is a number as a program writes it."""
        cells = self.cells
        return not cells.dtype.is_temporal() and _floats(cells).null_count() == cells.null_count() < len(
            cells
        )

    @cached_property
    def sample(self) -> list[str]:
        """Filled cells from all over the first chunk."""
        cells = self.cells.drop_nulls()
        for _ in range(2):
            spread = cells.gather_every(len(cells) // SAMPLE_CELLS + 1).cast(pl.String).to_list()
            sample = [text for text in map(str.strip, spread) if text.lower() not in MISSING]
            if 2 * len(sample) >= len(spread):
                break
            cells = cells.filter(~as_text(cells).str.to_lowercase().is_in(MISSING))
        return sample

    @property
    def varies(self) -> bool:
        return len(set(self.sample)) > 1

    @cached_property
    def numeric(self) -> bool:
        if self.plain:
            return True
        readable = [text for text in self.sample if _parts(text) or _word(text) is not None]
        # A sensor can be out for most of the time, but then says so in few words.
        varied = len({text for text in readable if not text.isalpha()}) + len(set(readable))
        return len(readable) > 0.8 * len(self.sample) or varied > len(set(self.sample) - set(readable))

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves: 0,25 does and 1,250 does not."""
        if self.cells.dtype != pl.String:
            return set()
        spelled = [parts["digits"] for parts in map(_parts, self.sample) if parts and not parts["exponent"]]
        proved = {mark for digits in spelled for mark in OTHER_MARK if _proves(digits, mark)}
        return proved or {mark for digits in spelled if (mark := _implied_by_groups(digits))}

    @cached_property
    def hints_at_thousands(self) -> bool:
        """998 beside 1.002, and no other kind of number."""
        cells = (
            set(self.cells.head(SAMPLE_CELLS).to_list()) - {None} if self.cells.dtype == pl.String else set()
        )
        if not all(text.isdecimal() or GROUPED[","].fullmatch(text) for text in cells):
            return False
        return any("." in text for text in cells) and any(len(text) == 3 for text in cells)

    def read(self, cells: pl.Series, lines: NDArray[np.int64]) -> NDArray[np.float64]:
        """NaN where there is no reading."""
        text, numbers = cells, None
        if cells.dtype == pl.String and not (self.plain and self.mark != ","):
            text = cells.str.strip_chars()
            if self.mark == ",":  # a cell with a point is spoiled, to be read with the odd ones
                numbers = _floats(
                    text.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
                )
        numbers = _floats(text) if numbers is None else numbers
        values = numbers.to_numpy()
        if numbers.null_count() > cells.null_count():
            odd = np.flatnonzero((numbers.is_null() & cells.is_not_null()).to_numpy())
            values = values.copy()
            values[odd] = self._read_odd(cells.gather(odd).to_list(), lines[odd].tolist())
        return np.where(np.isfinite(values), values, nan)

    def _read_odd(self, texts: list[str], lines: list[int]) -> list[float]:
        known: dict[str, float | None] = {}
        values = []
        for text, line in zip(texts, lines, strict=True):
            if text not in known:
                known[text] = self._number(text.strip(), line)
            if (value := known[text]) is None:
                self.skipped.add(1, line, text)
            values.append(nan if value is None else value)
        return values

    def _number(self, text: str, line: int) -> float | None:
        if not (parts := _parts(text)):
            return nan if text.lower() in MISSING else _word(text)
        digits, unit = parts["digits"], (parts["unit"] or "").strip()
        self._unit = self._unit or unit
        if unit and unit != self._unit:
            raise InputError(
                f"line {line}: {quoted(text)} in {quoted(self.name)} is not in {self._unit} like the cells "
                "before it; export unformatted values, or leave the column out with --ignore"
            )
        mark = _implied_by_groups(digits) or self.mark
        grouped = not parts["exponent"] and GROUPED[mark or "."].fullmatch(digits)
        if grouped and not mark:
            raise InputError(f"line {line}: the comma of {quoted(text)} in {quoted(self.name)} {EITHER_MARK}")
        if grouped:
            digits = re.sub(rf"[^\d{mark}]", "", digits)
        negative = parts["sign"] in ("-", "(") or parts["minus"] == "-"
        try:
            return float("-" * negative + digits.replace(",", ".") + (parts["exponent"] or ""))
        except ValueError:
            return None


def settle_decimal_marks(columns: Iterable[Column], given: str | None) -> None:
    """A column goes by the option, else by its own cells, else by its neighbours'."""
    columns = list(columns)
    if given not in (None, ".", ","):
        raise InputError(f"--decimal {quoted(given)}: give . or ,")
    if not given and all(column.plain and not column.hints_at_thousands for column in columns):
        return
    proved = {given} if given else set().union(*(column.marks for column in columns))
    for column in columns:
        marks = proved if given else column.marks or proved
        column.mark = next(iter(marks)) if len(marks) == 1 else None
        if not column.mark and column.hints_at_thousands:
            raise InputError(f"the points in {quoted(column.name)} {EITHER_MARK}")


def _floats(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)


def _word(text: str) -> float | None:
    """On, off and the like, as in a message."""
    return number(text) if text.isalpha() else None


def _parts(text: str) -> re.Match[str] | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return NUMBER.fullmatch(text)


def _proves(digits: str, mark: str) -> bool:
    last = digits.count(mark) == 1 and digits.rfind(mark) > digits.rfind(OTHER_MARK[mark])
    return last and not GROUPED[OTHER_MARK[mark]].fullmatch(digits)


def _implied_by_groups(digits: str) -> str | None:
    """1.234.567 and 1 234,5 can be read one way only."""
    marks = [mark for mark, grouped in GROUPED.items() if grouped.fullmatch(digits)]
    if digits.count(".") + digits.count(",") == 1 and digits.replace(",", ".").replace(".", "").isdigit():
        return None
    return marks[0] if marks else None
