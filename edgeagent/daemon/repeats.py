"""Drops rows that were stored just before a crash and are delivered again after it.

Ingest knows redeliveries too, but only as far as its last saved state.
"""

from collections.abc import Callable, Iterable

import numpy as np

from edgeagent.rows import Rows

REMEMBERED_ROWS = 2000  # of each stream


class Repeats:
    def __init__(
        self, streams: Iterable[str] = (), latest: Callable[[str, int], list[Rows]] | None = None
    ) -> None:
        """`latest` reads about so many of a stream's last stored rows."""
        self._watched, self._latest = set(streams), latest

    def watch(self, streams: Iterable[str]) -> None:
        self._watched.update(streams)

    def drop_from(self, runs: list[Rows]) -> tuple[list[Rows], int]:
        """The fresh rows, and how many were not."""
        if not self._watched:
            return runs, 0
        fresh = [self._fresh(rows) if rows.stream in self._watched else rows for rows in runs]
        repeated = sum(len(rows.times) - len(kept.times) for rows, kept in zip(runs, fresh, strict=True))
        return [rows for rows in fresh if len(rows.times)], repeated

    def _fresh(self, rows: Rows) -> Rows:
        keep = np.ones(len(rows.times), bool)
        for known in self._latest(rows.stream, REMEMBERED_ROWS) if self._latest else ():
            last = slice(-REMEMBERED_ROWS, None)
            new, old = np.nonzero(rows.times[:, None] == known.times[last])
            values = rows.values[new]
            same = (values == known.columns(rows.channels)[last][old]) | np.isnan(values)
            keep[new[same.all(axis=1)]] = False
        if keep[-1]:  # redeliveries come first
            self._watched.discard(rows.stream)
        return rows._replace(times=rows.times[keep], values=rows.values[keep])
