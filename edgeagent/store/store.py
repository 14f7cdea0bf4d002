"""The one writer. Changes gather in memory and go to disk together. Trouble with the disk stops nothing."""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from edgeagent.errors import InputError
from edgeagent.settings import Storage
from edgeagent.store import recent, retention
from edgeagent.store.alerts import Outbox
from edgeagent.store.database import (
    is_damage,
    is_disk_trouble,
    migrated,
    open_writer,
    reading,
    salvage,
    set_aside,
)
from edgeagent.store.folder import DATABASE
from edgeagent.store.history import Journal, Past, read_history
from edgeagent.store.spool import Spool
from edgeagent.store.told import Told

log = logging.getLogger(__name__)

Result = TypeVar("Result")
MOST_QUEUED = 100_000
GONE = "gone/"  # how the facts start that name a stream whose retained topics the broker may still hold
# In place, SQLite writes only the pages that differ.
SAVE_SNAPSHOT = """INSERT INTO snapshots VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT (stream, detector) DO UPDATE SET batch = ?3, state = ?4"""


class Store:
    def __init__(self, folder: Path) -> None:
        """The caller has claimed the folder."""
        self.folder, self.journal, self.outbox = folder, Journal(), Outbox()
        self.trouble: str | None = None  # why the last commit failed
        self.notice: str | None = None  # what became of the database, for as long as this process runs
        self.lost = False  # something learned is no longer on disk, so that all must be saved anew
        self.batch = 0  # the number of the next commit
        self.seconds = 0.0  # spent on commits
        self._queued: list[tuple[str, tuple[Any, ...]]] = []
        self.gone: set[str] = set()
        path = folder / DATABASE
        if not (path.exists() and path.stat().st_size) and any(Told(folder).read()):
            self._announce(
                f"{path} was missing or empty, so every stream learns again; a backup can be restored"
            )
        self.db = self._open()
        self.read(self._resume)
        self.spool = Spool(folder, self.fact("spool"))

    @property
    def is_urgent(self) -> bool:
        """Whether anything but rows awaits a commit."""
        return bool(self._queued) or self.outbox.changed

    def fact(self, name: str) -> Any:
        return self.read(lambda db: _fact(db, name))

    def put_fact(self, name: str, value: bytes | str | float) -> None:
        self.queue("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

    def queue(self, statement: str, *values: Any) -> None:
        """Run a statement with the next commit that succeeds."""
        if len(self._queued) < MOST_QUEUED:
            self._queued.append((statement, values))

    def forget(self, stream: str) -> None:
        self.journal.unsaved.pop(stream, None)
        self.journal.unfiled.pop(stream, None)
        self.queue("INSERT OR REPLACE INTO filed VALUES (?, ?)", stream, self.batch - 1)
        for table in ("snapshots", "history", "labels", "gaps"):
            self.queue(f"DELETE FROM {table} WHERE stream = ?", stream)
        self.mark_gone(stream)

    def mark_gone(self, stream: str) -> None:
        self.gone.add(stream)
        self.put_fact(GONE + stream, 1)

    def mark_removed(self, streams: set[str]) -> None:
        """The broker no longer holds these streams' topics."""
        self.gone -= streams
        for stream in streams:
            self.queue("DELETE FROM facts WHERE name = ?", GONE + stream)

    def read(self, query: Callable[[Connection], Result]) -> Result:
        """For the writer's own thread."""
        try:
            return query(self.db)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self._replace(error)
        return query(self.db)

    def history(self, stream: str, start: float = -inf, end: float = inf) -> Past:
        """`read_history` with the rows that await a commit. Any thread may call it."""
        while True:
            batch, unsaved = self.batch, self.journal.waiting(stream)
            with reading(self.folder) as db:
                stored = _fact(db, "batch") or 0
                if stored <= batch:
                    return read_history(db, stream, start, end, unsaved if stored < batch else ())

    def latest(self, stream: str, count: int, before: float = inf) -> Past:
        """The stream's last rows. For the writer's own thread."""
        return self.read(lambda db: recent.latest(db, self.journal, stream, count, before))

    def commit(self, also: Callable[[Connection], object] | None = None) -> bool:
        """Write all that has gathered, and do `also`, as one transaction. Returns whether that worked."""
        began = time.monotonic()
        try:
            with self.db as db:
                for statement, values in self._queued:
                    db.execute(statement, values)
                self.journal.write(db, self.batch)
                self.outbox.write(db)
                if also:
                    also(db)
                marks = (self.batch, self.spool.mark())
                db.execute("INSERT OR REPLACE INTO facts VALUES ('batch', ?), ('spool', ?)", marks)
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self._replace(error)
            elif isinstance(error, sqlite3.OperationalError):
                self._fail(error)
            else:
                raise
            return False
        finally:
            self.seconds += time.monotonic() - began
        self.journal.committed()
        self.outbox.committed()
        self._queued = []
        self.batch += 1
        self.spool.advance()
        if self.trouble:
            log.info("%s can be written again", self.folder)
            self.trouble = None
        return True

    def close(self) -> None:
        self.db.close()
        self.spool.close()

    def shrink(self, storage: Storage) -> None:
        with suppress(sqlite3.Error):  # the next commit reports it
            retention.shrink(self.db, storage)

    def _open(self) -> Connection:
        # On a full disk, exclusive locking still reads the state, for it needs no shared-memory file.
        for locking in ("NORMAL", "EXCLUSIVE"):
            try:
                return open_writer(self.folder / DATABASE, locking)
            except sqlite3.DatabaseError as error:
                if is_damage(error):
                    return self._start_again(error)
                if not is_disk_trouble(error):
                    raise InputError(f"{self.folder / DATABASE} cannot be opened: {error}") from None
                cause = error
        self._announce(f"{self.folder} cannot be used ({cause}), so nothing is kept; free space and restart")
        return migrated(sqlite3.connect(":memory:"), 0)

    def _resume(self, db: Connection) -> None:
        self.batch = max(self.batch, (_fact(db, "batch") or 0) + 1)
        self.journal.resume(db)
        self.outbox.resume(db)
        gone = db.execute("SELECT name FROM facts WHERE name GLOB ?", (f"{GONE}*",))
        self.gone.update(name.removeprefix(GONE) for (name,) in gone)

    def _replace(self, error: sqlite3.Error) -> None:
        self.db.close()
        self.db = self._start_again(error)
        self._resume(self.db)

    def _start_again(self, error: sqlite3.Error) -> Connection:
        aside = set_aside(self.folder / DATABASE, "damaged")
        self._announce(
            f"the database is damaged ({error}); it is kept as {aside}, "
            "and a new one starts with what could be read of it"
        )
        self.lost = True
        salvage(aside, db := self._open())
        return db

    def _announce(self, notice: str) -> None:
        log.error("%s", notice)
        self.notice = notice

    def _fail(self, error: sqlite3.Error) -> None:
        if not self.trouble:
            log.error("%s cannot be written (%s); is the disk full? Alerts still go out", self.folder, error)
        self.trouble, self.lost = f"the state cannot be written ({error}); is the disk full?", True
        self.journal.drop_unsaved()
        self.spool.advance()
        with suppress(sqlite3.Error):  # the log's own space can then be used again
            self.db.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _fact(db: Connection, name: str) -> Any:
    found = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return found[0] if found else None
