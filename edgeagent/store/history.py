"""Rows and their scores on disk.

A commit appends them to the journal, packed, a record for each stream. When a stream's snapshot is taken,
its records are joined and filed in the history, which is indexed.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from io import BytesIO
from itertools import groupby
from math import inf
from operator import itemgetter
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
import numpy as np

from edgeagent.api import Floats
from edgeagent.rows import Rows
from edgeagent.store.packing import Table, pack, row_type, unpack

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
    return (_past(stream, _names(channels), table) for channels, table in _joined(records))


class Journal:
    """The writer's side. Methods that take the connection run inside the caller's transaction."""

    def __init__(self) -> None:
        self.unsaved: dict[str, list[tuple[tuple[str, ...], bytearray]]] = {}  # channels, and plain rows
        self.unsaved_bytes = 0
        self.unfiled: dict[str, array[int]] = defaultdict(partial(array, "q"))  # each stream's records
        self.rows = self.bytes = 0  # written since the last `turn_page`, as plain rows
        self._written: list[tuple[str, int]] = []
        self._filed: list[str] = []

    def add(self, runs: Sequence[Rows], scores: Iterable[Floats]) -> None:
        by_width = defaultdict(list)
        for run in zip(runs, scores, strict=True):
            by_width[len(run[0].channels)].append(run)
        tables = {width: _table(width, alike) for width, alike in by_width.items()}
        self.unsaved_bytes += sum(table.nbytes for table in tables.values())
        readers = {width: (BytesIO(table).read, table.itemsize) for width, table in tables.items()}
        for rows in runs:
            read, row_bytes = readers[len(names := rows.channels)]
            plain = read(len(rows.times) * row_bytes)
            if (own := self.unsaved.get(rows.stream)) and own[-1][0] == names:
                own[-1][1].extend(plain)
            else:
                self.unsaved.setdefault(rows.stream, []).append((names, bytearray(plain)))

    def waiting(self, stream: str) -> list[Past]:
        """The stream's rows that await a commit. Any thread may call it."""
        return [
            _past(stream, names, np.frombuffer(bytes(plain), row_type(len(names))))
            for names, plain in list(self.unsaved.get(stream, ()))
        ]

    def drop_unsaved(self) -> None:
        self.unsaved, self.unsaved_bytes = {}, 0

    def write(self, db: Connection, batch: int) -> None:
        self._written, self._filed = [], []
        number = db.execute("SELECT coalesce(max(id), 0) FROM journal").fetchone()[0]
        records, layout_of = [], cache(partial(_layout, db))
        for stream, runs in self.unsaved.items():
            for names, plain in runs:
                table = np.frombuffer(bytes(plain), row_type(len(names)))
                records.append((number := number + 1, batch, stream, layout_of(names), pack(table)))
                self._written.append((stream, number))
                self.rows += len(table)
                self.bytes += table.nbytes + len(stream) + RECORD_BYTES
        db.executemany("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", records)

    def file(self, db: Connection, stream: str, batch: int, wall: float, keep: bool) -> None:
        """Move a stream's records, this batch's too, to the history."""
        numbers = [*self.unfiled.get(stream, ()), *(one for name, one in self._written if name == stream)]
        for channels, table in _joined(_records(db, numbers) if keep else []):
            for chunk in np.array_split(table, min(-(-table.nbytes // CHUNK_BYTES), len(table))):
                span, packed = (chunk["time"].min(), chunk["time"].max()), pack(chunk)
                db.execute(
                    "INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                    (stream, *span, wall, len(packed) + len(channels), channels, packed),
                )
        db.execute("INSERT OR REPLACE INTO filed VALUES (?, ?)", (stream, batch))
        self._filed.append(stream)

    def committed(self) -> None:
        self.drop_unsaved()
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
        return [rows for rows, _ in unpacked(stream, _records(db, [*self.unfiled.get(stream, ())]))]


def _records(db: Connection, numbers: list[int]) -> list[Record]:
    query = f"{RECORDS} WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
    return db.execute(query, (msgspec.json.encode(numbers).decode(),)).fetchall()


def _joined(records: Iterable[Record]) -> Iterator[tuple[str, Table]]:
    for channels, alike in groupby(records, itemgetter(0)):
        width = len(_names(channels))
        yield channels, np.frombuffer(b"".join([unpack(rows, width) for _, rows in alike]), row_type(width))


def _past(stream: str, names: tuple[str, ...], table: Table) -> Past:
    return Past(Rows(stream, names, table["time"].copy(), table["values"].copy()), table["score"].copy())


def _table(width: int, runs: list[tuple[Rows, Floats]]) -> Table:
    times = np.concatenate([rows.times for rows, _ in runs])
    table = np.empty(len(times), row_type(width))
    table["time"] = times
    table["score"] = np.concatenate([scores for _, scores in runs])
    table["values"] = np.concatenate([rows.values for rows, _ in runs])
    return table


@lru_cache(1024)
def _names(channels: str) -> tuple[str, ...]:
    return msgspec.json.decode(channels, type=tuple[str, ...])


def _layout(db: Connection, names: tuple[str, ...]) -> int:
    channels = (msgspec.json.encode(names).decode(),)
    db.execute("INSERT OR IGNORE INTO layouts VALUES (NULL, ?)", channels)
    return int(db.execute("SELECT layout FROM layouts WHERE channels = ?", channels).fetchone()[0])
