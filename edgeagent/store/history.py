"""Rows and their scores on disk.

A commit appends them to the journal, packed, a record for each stream. When a stream's snapshot is taken,
its records are joined and filed in the history, which is indexed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import groupby
from math import inf
from operator import itemgetter
from sqlite3 import Connection
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edgeagent.api import Floats
from edgeagent.rows import Rows

RECORD_BYTES = 20  # SQLite's own, for each
CHUNK_BYTES = 256_000  # of the history: the least that a read or an eviction touches
RECORDS = "SELECT channels, rows FROM journal CROSS JOIN layouts USING (layout)"
UNFILED = "journal.batch > coalesce((SELECT batch FROM filed WHERE filed.stream = journal.stream), -1)"

Record = tuple[str, bytes]  # the channels as JSON, and the packed rows


class Past(NamedTuple):
    rows: Rows
    scores: Floats  # NaN where a row got none


def read_history(
    db: Connection, stream: str, start: float = -inf, end: float = inf, unsaved: Iterable[Past] = ()
) -> Past:
    """One stream's rows from `start` to `end` in the data's time, as they arrived, with all its channels."""
    filed = "SELECT channels, rows FROM history WHERE stream = ? AND last >= ? AND first <= ? ORDER BY id"
    recent = f"{RECORDS} WHERE stream = ? AND {UNFILED} ORDER BY id"
    records = [*db.execute(filed, (stream, start, end)), *db.execute(recent, (stream,))]
    return gathered(stream, [*unpacked(stream, records), *unsaved], start, end)


def gathered(stream: str, parts: list[Past], start: float, end: float) -> Past:
    if not parts:
        return Past(Rows(stream, (), np.empty(0), np.empty((0, 0))), np.empty(0))
    names = tuple(dict.fromkeys(name for rows, _ in parts for name in rows.channels))
    times = np.concatenate([rows.times for rows, _ in parts])
    wanted = (start <= times) & (times <= end)
    values = np.concatenate([rows.columns(names) for rows, _ in parts])[wanted]
    return Past(Rows(stream, names, times[wanted], values), np.concatenate([s for _, s in parts])[wanted])


def latest_filed(db: Connection, stream: str, count: int) -> list[Rows]:
    """The stream's last `count` rows before its journal."""
    runs: list[Rows] = []
    query = "SELECT channels, rows FROM history WHERE stream = ? ORDER BY id DESC"
    for record in db.execute(query, (stream,)):
        ((rows, _),) = unpacked(stream, [record])
        runs.insert(0, rows._replace(times=rows.times[-count:], values=rows.values[-count:]))
        if (count := count - len(rows.times)) <= 0:
            break
    return runs


def unpacked(stream: str, records: Iterable[Record]) -> Iterator[Past]:
    for channels, packed in _joined(records):
        names = _names(channels)
        table = np.frombuffer(packed, _row_type(len(names)))
        yield Past(Rows(stream, names, table["time"].copy(), table["values"].copy()), table["score"].copy())


class Journal:
    """The writer's side. Methods that take the connection run inside the caller's transaction."""

    def __init__(self) -> None:
        self.unsaved: dict[str, list[tuple[Rows, Floats]]] = defaultdict(list)
        self.unfiled: dict[str, list[int]] = defaultdict(list)  # each stream's records
        self.rows = self.bytes = 0  # written since the last `turn_page`
        self._written: list[tuple[str, int]] = []
        self._filed: list[str] = []

    def add(self, runs: Sequence[Rows], scores: Iterable[Floats]) -> None:
        for run in zip(runs, scores, strict=True):
            self.unsaved[run[0].stream].append(run)

    def write(self, db: Connection, batch: int) -> None:
        self._written, self._filed = [], []
        number = db.execute("SELECT coalesce(max(id), 0) FROM journal").fetchone()[0]
        records, layout_of = [], cache(partial(_layout, db))
        for stream, runs in self.unsaved.items():
            for names, alike in groupby(runs, lambda run: run[0].channels):
                table = _table(len(names), list(alike))
                records.append((number := number + 1, batch, stream, layout_of(names), table.tobytes()))
                self._written.append((stream, number))
                self.rows += len(table)
                self.bytes += table.nbytes + len(stream) + RECORD_BYTES
        db.executemany("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", records)

    def file(self, db: Connection, stream: str, batch: int, wall: float, keep: bool) -> None:
        """Move a stream's records, this batch's too, to the history."""
        numbers = self.unfiled.get(stream, []) + [number for name, number in self._written if name == stream]
        for channels, packed in _joined(_records(db, numbers) if keep else []):
            table = np.frombuffer(packed, _row_type(len(_names(channels))))
            for chunk in np.array_split(table, min(-(-table.nbytes // CHUNK_BYTES), len(table))):
                span = chunk["time"].min(), chunk["time"].max()
                db.execute(
                    "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                    (stream, *span, wall, chunk.nbytes + len(channels), channels, chunk.tobytes()),
                )
        db.execute("INSERT OR REPLACE INTO filed VALUES (?, ?)", (stream, batch))
        self._filed.append(stream)

    def committed(self) -> None:
        self.unsaved = defaultdict(list)
        for stream, number in self._written:
            self.unfiled[stream].append(number)
        for stream in self._filed:
            self.unfiled.pop(stream, None)

    def discard(self, db: Connection, batch: int) -> None:
        """Every stream has been filed up to this batch."""
        db.execute("DELETE FROM journal WHERE batch <= ?", (batch,))
        db.execute("DELETE FROM filed WHERE batch <= ?", (batch,))
        db.execute("DELETE FROM layouts WHERE layout NOT IN (SELECT layout FROM journal)")

    def turn_page(self) -> None:
        self.rows = self.bytes = 0

    def resume(self, db: Connection) -> None:
        """Find the records that the last run left unfiled."""
        self.unfiled.clear()
        for number, stream in db.execute(f"SELECT id, stream FROM journal WHERE {UNFILED} ORDER BY id"):
            self.unfiled[stream].append(number)

    def read_unfiled(self, db: Connection, stream: str) -> list[Rows]:
        return [rows for rows, _ in unpacked(stream, _records(db, self.unfiled.get(stream, [])))]


def _records(db: Connection, numbers: list[int]) -> list[Record]:
    query = f"{RECORDS} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return db.execute(query, (msgspec.json.encode(numbers).decode(),)).fetchall()


def _joined(records: Iterable[Record]) -> Iterator[Record]:
    for channels, alike in groupby(records, itemgetter(0)):
        yield channels, b"".join(map(itemgetter(1), alike))


def _table(width: int, runs: list[tuple[Rows, Floats]]) -> Any:
    times = np.concatenate([rows.times for rows, _ in runs])
    table = np.empty(len(times), _row_type(width))
    table["time"] = times
    table["score"] = np.concatenate([scores for _, scores in runs])
    table["values"] = np.concatenate([rows.values for rows, _ in runs])
    return table


@lru_cache(256)
def _row_type(width: int) -> np.dtype[np.void]:
    return np.dtype([("time", "<f8"), ("score", "<f4"), ("values", "<f8", (width,))])


@lru_cache(1024)
def _names(channels: str) -> tuple[str, ...]:
    return msgspec.json.decode(channels, type=tuple[str, ...])


def _layout(db: Connection, names: tuple[str, ...]) -> int:
    channels = (msgspec.json.encode(names).decode(),)
    db.execute("INSERT OR IGNORE INTO layouts VALUES (NULL, ?)", channels)
    return int(db.execute("SELECT layout FROM layouts WHERE channels = ?", channels).fetchone()[0])
