"""Reads one stream's rows in pieces, so that the work follows what is wanted, not what is kept."""

from collections.abc import Iterator
from math import inf
from sqlite3 import Connection

from edgeagent.store.history import RECORDS, UNFILED, Journal, Past, gathered, unpacked


def latest(db: Connection, journal: Journal, stream: str, count: int, before: float = inf) -> Past:
    """The last `count` rows before a time. For the writer's thread."""
    pieces, missing = [], count
    for piece in _backwards(db, journal, stream, before):
        pieces.append(piece)
        times = piece.rows.times
        if (missing := missing - (len(times) if before == inf else int((times < before).sum()))) <= 0:
            break
    rows, scores = gathered(stream, pieces[::-1], -inf, inf)
    last = (rows.times < before).nonzero()[0][-count:]
    return Past(rows._replace(times=rows.times[last], values=rows.values[last]), scores[last])


def pieces_since(db: Connection, stream: str, start: float) -> Iterator[Past]:
    """What is on disk from `start` on, with some earlier rows. For any thread."""
    filed = "SELECT channels, rows FROM history WHERE stream = ? AND last >= ? ORDER BY id"
    for record in db.execute(filed, (stream, start)):
        yield from unpacked(stream, [record])
    yield from unpacked(
        stream, db.execute(f"{RECORDS} WHERE stream = ? AND {UNFILED} ORDER BY id", (stream,))
    )


def _backwards(db: Connection, journal: Journal, stream: str, before: float) -> Iterator[Past]:
    yield from reversed(journal.waiting(stream))
    for number in reversed(journal.unfiled.get(stream) or []):
        yield from unpacked(stream, db.execute(f"{RECORDS} WHERE id = ?", (number,)))
    filed = "SELECT channels, rows FROM history WHERE stream = ? AND first < ? ORDER BY id DESC"
    for record in db.execute(filed, (stream, before)):
        yield from unpacked(stream, [record])
