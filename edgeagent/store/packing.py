"""Rows as bytes. Most readings have few digits, so a longer run is packed to about a third, without loss."""

from functools import lru_cache
from typing import Any

import numpy as np

# Plain rows start with a time, which is never this NaN. The first byte is the version.
MARK = b"\x01" + b"\xff" * 7
FEWEST_ROWS = 32  # for packing to be worth its time
MILLION = 1e6  # a reading with up to six decimals is a whole number of millionths

Table = Any  # an array of `row_type`
_COLUMN = np.dtype([("least", "<i8"), ("step", "<u8"), ("bytes", "u1"), ("decimal", "?")])
_BYTE_LIMITS = np.uint64(256) ** np.arange(8, dtype=np.uint64)
_PLACES = np.arange(8)


@lru_cache(256)
def row_type(width: int) -> np.dtype[np.void]:
    return np.dtype([("time", "<f8"), ("score", "<f4"), ("values", "<f8", (width,))])


def pack(table: Table) -> bytes:
    """Each column is kept as steps above its least, in millionths or else in its bits, in as few bytes as do.

    After the mark come the number of rows, a `_COLUMN` each, the columns byte by byte, and which are NaN.
    """
    if len(table) < FEWEST_ROWS:
        return bytes(table.tobytes())
    columns = np.empty((2 + table["values"].shape[1], len(table)))
    columns[0], columns[1], columns[2:] = table["time"], table["score"], table["values"].T
    absent, gaps = np.isnan(columns), b""
    if absent.any():
        gaps = np.packbits(absent).tobytes()
        np.copyto(columns, np.fmax.reduce(columns, 1, keepdims=True), where=absent)
    with np.errstate(all="ignore"):  # whatever overflows fails the comparison
        numbers = np.rint(columns * MILLION).astype("<i8")
    head = np.empty(len(columns), _COLUMN)
    head["decimal"] = decimal = (numbers / MILLION == columns).all(1)
    np.copyto(numbers, columns.view("<i8"), where=~decimal[:, None])
    head["least"] = least = numbers.min(1)
    steps = (numbers - least[:, None]).view("<u8")
    head["step"] = step = np.maximum(np.gcd.reduce(steps, 1), 1)
    steps //= step[:, None]
    head["bytes"] = sizes = _BYTE_LIMITS.searchsorted(steps.max(1), "right")
    body = _by_byte(steps)[sizes[:, None] > _PLACES]
    return b"".join([MARK, len(table).to_bytes(4, "little"), head.tobytes(), body.tobytes(), gaps])


def unpack(content: bytes, width: int) -> bytes:
    """Plain rows, which can be joined."""
    if not content.startswith(MARK):
        return content
    rows, head = int.from_bytes(content[8:12], "little"), np.frombuffer(content, _COLUMN, 2 + width, 12)
    rest, kept = np.frombuffer(content, "u1", offset=12 + head.nbytes), head["bytes"][:, None] > _PLACES
    steps, end = np.zeros((len(head), rows), "<u8"), rows * np.count_nonzero(kept)
    _by_byte(steps)[kept] = rest[:end].reshape(-1, rows)
    numbers = (steps * head["step"][:, None]).view("<i8") + head["least"][:, None]
    columns = np.where(head["decimal"][:, None], numbers / MILLION, numbers.view("<f8"))
    if len(rest) > end:
        columns[np.unpackbits(rest[end:], count=columns.size).view(bool).reshape(columns.shape)] = np.nan
    table = np.empty(rows, row_type(width))
    table["time"], table["score"], table["values"] = columns[0], columns[1], columns[2:].T
    return table.tobytes()


def _by_byte(steps: Any) -> Any:
    """A view of (columns, rows) as (columns, 8 bytes from the lowest, rows)."""
    return steps.view("u1").reshape(*steps.shape, 8).transpose(0, 2, 1)
