"""Opens the database, brings it up to date, and sets a damaged one aside."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from sqlite3 import Connection

from edgeagent.errors import InputError
from edgeagent.store.folder import DATABASE, open_private
from edgeagent.store.schema import MIGRATIONS

log = logging.getLogger(__name__)

NOT_SALVAGED = ("history", "journal", "layouts", "filed")  # too large to copy while readings wait


@contextmanager
def reading(folder: Path, name: str = DATABASE) -> Iterator[Connection]:
    """One consistent view, for any thread or process. Keep it short: meanwhile the log cannot be recycled."""
    if not (path := folder.absolute() / name).is_file():
        raise InputError(f"{folder} holds no agent's state; give the agent's --config, --name or --state-dir")
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None)) as db:
        db.execute("BEGIN")
        yield db


def is_damage(error: sqlite3.Error) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_disk_trouble(error: sqlite3.Error) -> bool:
    return _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def open_writer(path: Path, locking: str = "NORMAL") -> Connection:
    open_private(path).close()  # SQLite gives its other files the same mode
    db = sqlite3.connect(path)
    try:
        db.execute(f"PRAGMA locking_mode = {locking}")
        if not (version := version_of(db, path)):
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        elif version < len(MIGRATIONS):
            copy_database(db, backup := path.with_name(f"{path.name}.version-{version}"))
            log.info("updating the state's format; the old state is kept as %s", backup)
        # FULL, or a power cut could undo an alert that was already published.
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4500000;"
            "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY"
        )
        return migrated(db, version)
    except BaseException:
        db.close()
        raise


def version_of(db: Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise InputError(
            f"{path} has format version {version}, from a newer edgeagent; upgrade, or restore a backup"
        )
    return version


def migrated(db: Connection, version: int) -> Connection:
    for reached, step in enumerate(MIGRATIONS[version:], version + 1):
        db.executescript(f"BEGIN; {step}; PRAGMA user_version = {reached}; COMMIT")
    return db


def copy_database(db: Connection, target: Path, amend: Callable[[Connection], None] | None = None) -> None:
    """A whole copy in one file, for its owner alone, or none."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        open_private(partial).close()
        with closing(sqlite3.connect(partial)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if amend:
                with copy:
                    amend(copy)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def set_aside(path: Path, why: str) -> Path:
    """Move a closed database to a name that nothing overwrites."""
    names = (path.with_name(f"{path.name}.{why}-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def salvage(damaged: Path, db: Connection) -> None:
    """Copy what can still be read, each table as far as its first bad page."""
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    for table in tables:
        if table not in NOT_SALVAGED:
            with suppress(sqlite3.Error), reading(damaged.parent, damaged.name) as old:
                copy_table(table, old, db)
            with suppress(sqlite3.Error):
                db.commit()


def copy_table(table: str, source: Connection, target: Connection) -> None:
    rows = source.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in rows.description]
    target.executemany(
        f"INSERT OR REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})", rows
    )
