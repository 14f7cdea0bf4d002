"""The alert log, and the outbox of messages that their destination has not yet accepted."""

from collections.abc import Collection, Iterable
from itertools import islice
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from edgeagent.alerts.message import Alert

MQTT = "mqtt"
MOST_WAITING = 100_000  # messages for one destination; past this the oldest give way

_decode = msgspec.json.Decoder(Alert).decode


class Letter(NamedTuple):
    id: int
    destination: str
    alert: Alert


def read_alerts(db: Connection, stream: str | None = None, count: int = -1) -> list[Alert]:
    """Each alert's latest message, newest first."""
    where, names = ("", ()) if stream is None else ("WHERE stream = ?", (stream,))
    query = f"SELECT message FROM alerts {where} ORDER BY changed DESC LIMIT ?"
    return [_decode(message) for (message,) in db.execute(query, (*names, count))]


def open_alerts(db: Connection) -> list[Alert]:
    query = "SELECT message FROM alerts WHERE state = 'firing' ORDER BY changed"
    return [_decode(message) for (message,) in db.execute(query)]


class Outbox:
    """The writer's side. What a full disk would not take waits in memory, and is sent all the same."""

    def __init__(self) -> None:
        self.destinations = [MQTT]  # each gets its own copy of every alert message
        self.dropped = 0
        self._unlogged: dict[str, tuple[float, Alert]] = {}
        self._unsaved: dict[int, Letter] = {}
        self._accepted: set[int] = set()
        self._last_id = 0

    @property
    def changed(self) -> bool:
        return bool(self._unlogged or self._unsaved or self._accepted)

    def resume(self, db: Connection) -> None:
        stored = db.execute("SELECT coalesce(max(id), 0) FROM outbox").fetchone()[0]
        self._last_id = max(self._last_id, stored)

    def add(self, alerts: Iterable[Alert], wall: float) -> None:
        for alert in alerts:
            self._unlogged.pop(alert.id, None)
            self._unlogged[alert.id] = wall, alert
            for destination in self.destinations:
                self._last_id += 1
                self._unsaved[self._last_id] = Letter(self._last_id, destination, alert)
        for number in list(islice(self._unsaved, max(len(self._unsaved) - MOST_WAITING, 0))):
            del self._unsaved[number]
            self.dropped += 1
        for name in list(islice(self._unlogged, max(len(self._unlogged) - MOST_WAITING, 0))):
            del self._unlogged[name]

    def restate(self, alerts: Iterable[Alert], wall: float) -> None:
        """Log open alerts again, without sending them, after the log was lost."""
        for alert in alerts:
            self._unlogged.setdefault(alert.id, (wall, alert))

    def waiting(
        self, db: Connection, destination: str, count: int, held: Collection[str] = ()
    ) -> list[Letter]:
        """The oldest letters, in order, leaving out the `held` streams'."""
        query = """SELECT id, message FROM outbox WHERE destination = ?
            AND stream NOT IN (SELECT value FROM json_each(?)) ORDER BY id LIMIT ?"""
        stored = db.execute(
            query, (destination, msgspec.json.encode(list(held)).decode(), count + len(self._accepted))
        )
        letters = [Letter(id, destination, _decode(text)) for id, text in stored if id not in self._accepted]
        unsaved = (one for one in self._unsaved.values() if one.destination == destination)
        return [*letters, *islice((one for one in unsaved if one.alert.stream not in held), count)][:count]

    def count(self, db: Connection) -> int:
        stored: int = db.execute("SELECT count(*) FROM outbox").fetchone()[0]
        return max(stored - len(self._accepted), 0) + len(self._unsaved)

    def is_over(self, db: Connection, alert: Alert) -> bool:
        if alert.id in self._unlogged:
            return self._unlogged[alert.id][1].state == "resolved"
        return any(db.execute("SELECT 1 FROM alerts WHERE id = ? AND state = 'resolved'", (alert.id,)))

    def accept(self, letter: Letter) -> None:
        if self._unsaved.pop(letter.id, None) is None:
            self._accepted.add(letter.id)

    def write(self, db: Connection) -> None:
        db.executemany(
            "INSERT OR REPLACE INTO alerts"
            " VALUES (?, (SELECT coalesce(max(changed), 0) + 1 FROM alerts), ?, ?, ?, ?)",
            [(one.id, wall, one.stream, one.state, one.to_json()) for wall, one in self._unlogged.values()],
        )
        db.executemany(
            "INSERT INTO outbox VALUES (?, ?, ?, ?, ?)",
            [(id, to, one.stream, one.id, one.to_json()) for id, to, one in self._unsaved.values()],
        )
        db.executemany("DELETE FROM outbox WHERE id = ?", [(number,) for number in self._accepted])

    def trim(self, db: Connection) -> None:
        for (destination,) in db.execute("SELECT DISTINCT destination FROM outbox").fetchall():
            self.dropped += db.execute(
                "DELETE FROM outbox WHERE id IN"
                " (SELECT id FROM outbox WHERE destination = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (destination, MOST_WAITING),
            ).rowcount

    def committed(self) -> None:
        self._unlogged, self._unsaved, self._accepted = {}, {}, set()
