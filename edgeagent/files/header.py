"""Finds the column names among the titles, export details and units above a table."""

import re
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from edgeagent.files.names import TIME, key
from edgeagent.files.numbers import MISSING

HEAD_ROWS = 200
VALUE = re.compile(
    r"[-+\u2212(]?[.,]?\d|(?:[A-Za-z]{3,9},? ){1,2}\d\d?,? .*\d{4}"
)  # starts a number or a date


class Header(NamedTuple):
    cells: list[str]  # one for each column; all empty if the table has no header
    data_start: int


class Shape(NamedTuple):
    """The places of a row's cells, by kind."""

    values: set[int]
    words: set[int]


def shape_of(row: Sequence[str]) -> Shape:
    values = {place for place, cell in enumerate(row) if VALUE.match(cell)}
    filled = {place for place, cell in enumerate(row) if place not in values and cell.lower() not in MISSING}
    return Shape(values, filled)


def find_header(rows: Sequence[Sequence[str]]) -> Header:
    """The header is the row above the data with the most words over columns of numbers and dates."""
    filled = [index for index, row in enumerate(rows) if any(row) and not row[0].startswith(("# ", "```"))]
    body = [shape_of(rows[index]) for index in filled[len(filled) // 2 :][-20:]]
    body = [shape for shape in body if shape.values]
    if not body:
        return Header(list(rows[filled[0]]), filled[0] + 1) if filled else Header([], len(rows))
    data_columns = set().union(*(shape.values for shape in body))
    values = median_low(len(shape.values) for shape in body)
    words = median_low(len(shape.words) for shape in body)

    above: dict[int, Shape] = {}
    for index in (index for index, row in enumerate(rows) if any(row)):
        shape = shape_of(rows[index])
        if len(shape.values) >= values and len(shape.words) <= words and data_columns & shape.values:
            break
        above[index] = shape

    def fitness(top: int) -> tuple[int, bool, bool, int]:
        covered = len(above[top].words & data_columns)
        names_time = any(key(cell) in TIME for cell in rows[top]) and not above[top].values
        annotation = rows[top][0].startswith("#") and not names_time
        return covered + names_time - annotation, names_time, not above[top].values, -top

    top = max(above, key=fitness, default=None)
    if top is not None and above[top].words & data_columns and _spans(above[top], data_columns):
        data_start = next((row for row in above if row > top and _is_data(rows[row], data_columns)), index)
        return Header(list(rows[top]), max(data_start, top + 1))
    return _numbered_or_nameless(rows, index)


def _spans(shape: Shape, data_columns: set[int]) -> bool:
    return 2 * len(shape.words | shape.values) > len(data_columns)


def _is_data(row: Sequence[str], data_columns: set[int]) -> bool:
    """Units such as 1/min start with a digit too, but stand among words."""
    shape = shape_of(row)
    dated = any(len(row[place]) >= 8 for place in shape.values)
    return dated or len(shape.values) > len(shape.words & data_columns)


def _numbered_or_nameless(rows: Sequence[Sequence[str]], first: int) -> Header:
    """Pandas writes 0, 1, 2... over columns that have no names."""
    numbers = [cell for cell in rows[first] if cell]
    if len(numbers) > 1 and numbers == [str(place) for place in range(len(numbers))]:
        return Header(list(rows[first]), first + 1)
    return Header([""] * max(map(len, rows[first:])), first)
