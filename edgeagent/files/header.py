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
    if top is not None and _names_columns(above[top], data_columns):
        below = (row for row in above if row > top and not _holds_units(rows[row], above[row]))
        return Header(list(rows[top]), max(next(below, index), top + 1))
    first = next((row for row, shape in above.items() if shape.values and not shape.words), index)
    numbers = [cell for cell in rows[first] if cell]
    if len(numbers) > 1 and numbers == [str(place) for place in range(len(numbers))]:  # as pandas names them
        return Header(list(rows[first]), first + 1)
    return Header([""] * max(map(len, rows[first:])), first)


def _names_columns(shape: Shape, data_columns: set[int]) -> bool:
    """A title over a table without a header does not."""
    return bool(shape.words & data_columns) and 2 * len(shape.words | shape.values) >= len(data_columns)


def _holds_units(row: Sequence[str], shape: Shape) -> bool:
    only_like_values = all(re.fullmatch(r"1/\w+", row[place]) for place in shape.values)
    return only_like_values and (bool(shape.words or shape.values) or set(row) <= {"", "-"})
