"""Exported tables and recordings, read as rows. The daemon never imports this package."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError
from edgeagent.rows import Rows


@dataclass(frozen=True)
class ReadOptions:
    ignore: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    label: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    machine_column: str | None = None
    decimal: str | None = None
    sheet: str | None = None


class Piece(NamedTuple):
    rows: Rows
    positions: NDArray[np.int64]
    faulty: NDArray[np.bool_] | None


class Table:
    def __init__(self, path: str, options: ReadOptions) -> None:
        try:
            with Path(path).open("rb") as file:
                separator = ";" if b";" in file.readline() else ","
            frame = pl.read_csv(path, separator=separator, infer_schema=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{path}: {error}") from None
        time = options.time_column or next(
            (name for name in frame.columns if name.lower() in ("time", "datetime", "timestamp")), None
        )
        label = options.label or next((name for name in frame.columns if name in ("anomaly", "label")), None)
        skipped = {time, label, "changepoint", *options.ignore}
        channels = tuple(name for name in frame.columns if name not in skipped)
        positions = np.arange(len(frame))
        times = frame[time].str.to_datetime().dt.epoch("us").to_numpy() / 1e6 if time else positions * 1.0
        values = frame.select(channels).cast(pl.Float64, strict=False).to_numpy(order="c")
        faulty = frame[label].cast(pl.Float64).to_numpy() > 0 if label else None
        self.notes = [f"time: {time}; sensors: {', '.join(channels)}"]
        self._piece = Piece(Rows(path, channels, times, values, bool(time)), positions, faulty)

    def __iter__(self) -> Iterator[list[Piece]]:
        yield [self._piece]


def open_table(path: str, options: ReadOptions) -> Table:
    return Table(path, options)
