"""Whole files in memory, for training and replaying."""

from collections.abc import Sequence

from edgeagent.files import ReadOptions, open_table
from edgeagent.models.dataset import Series, joined
from edgeagent.offline.detect import log_notes


def read_series(paths: Sequence[str], reading: ReadOptions) -> list[Series]:
    series = []
    for path in paths:
        table = open_table(path, reading)
        series += joined((piece.rows, piece.faulty) for pieces in table for piece in pieces)
        log_notes(path, table.notes)
    return series
