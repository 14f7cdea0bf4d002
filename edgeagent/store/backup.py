"""Copies of the state: made while the agent runs, checked, and put back."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Connection

from edgeagent.errors import InputError
from edgeagent.store.database import copy_database, copy_table, open_writer, reading, set_aside, version_of
from edgeagent.store.folder import DATABASE, open_private
from edgeagent.store.store import GONE

STAGED = "restore.db"
MODEL_FOLDERS = ("bundles", "learned")  # their files travel in a table that only a backup has


def back_up(folder: Path, target: Path) -> None:
    if target.resolve().parent == folder.resolve():
        raise InputError(f"{target}: choose a place outside the state folder")
    if not target.parent.is_dir():
        raise InputError(f"{target.parent}: no such folder")
    if target.exists() and not _is_replaceable(target):
        raise InputError(f"{target} exists and is not a backup; name a new file")
    try:
        with reading(folder) as db:
            copy_database(db, target, lambda copy: _pack_models(folder, copy))
    except sqlite3.Error as error:
        raise InputError(f"{folder} was not copied to {target}: {error}") from None


def stage(backup: Path, folder: Path) -> None:
    """Check a backup, and copy it into the state folder for `swap_in`."""
    if not backup.is_file():
        raise InputError(f"{backup}: no such file")
    try:
        with reading(backup.parent, backup.name) as db:
            version_of(db, backup)
            db.execute("SELECT 1 FROM snapshots, facts, outbox LIMIT 1")
            if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            folder.mkdir(0o700, parents=True, exist_ok=True)
            copy_database(db, folder / STAGED)
    except sqlite3.Error as error:
        raise InputError(f"{backup} cannot be restored; is it a whole edgeagent backup? ({error})") from None
    owner = folder.stat()  # root may be doing this for the service's user
    os.chown(folder / STAGED, owner.st_uid, -1)


def swap_in(folder: Path) -> str | None:
    """Make the staged backup the state, which must be closed. Returns where the old state is kept."""
    staged, present = folder / STAGED, folder / DATABASE
    with closing(open_writer(staged)) as db, suppress(InputError, sqlite3.Error), db, reading(folder) as old:
        _keep_what_was_told(old, db)
    with closing(open_writer(staged)) as db, db:
        _unpack_models(db, folder)
    aside = set_aside(present, "before-restore") if present.exists() else None
    staged.replace(present)
    (folder / "spool").unlink(missing_ok=True)
    return str(aside) if aside else None


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(6) in (b"SQLite", b"")


def _keep_what_was_told(old: Connection, db: Connection) -> None:
    """What the broker and the sinks have been told, and have yet to be, does not go back in time."""
    db.execute("DELETE FROM outbox")
    db.executemany("DELETE FROM notices WHERE alert = ?", old.execute("SELECT id FROM alerts"))
    for table in ("alerts", "outbox", "notices", "exhibits"):
        copy_table(table, old, db)
    told = old.execute(
        """SELECT name, value FROM facts WHERE name IN ('incidents', 'discovery', 'filters')
        OR name GLOB ?1 || '*'
        UNION SELECT ?1 || stream, 1 FROM snapshots UNION SELECT ?1 || stream, 1 FROM journal""",
        (GONE,),
    )
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", told)


def _pack_models(folder: Path, copy: Connection) -> None:
    copy.execute("CREATE TABLE files (folder TEXT, name TEXT, content BLOB)")
    for name in MODEL_FOLDERS:
        for path in (*(folder / name).glob("*.bundle"), *(folder / name).glob("*.json")):
            with suppress(FileNotFoundError):  # the agent has just replaced it
                copy.execute("INSERT INTO files VALUES (?, ?, ?)", (name, path.name, path.read_bytes()))


def _unpack_models(db: Connection, folder: Path) -> None:
    """A plain copy of a database, such as one that was set aside, leaves the present models in place."""
    if not any(db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'files'")):
        return
    for name in MODEL_FOLDERS:
        if (models := folder / name).exists():
            set_aside(models, "before-restore")
        for file, content in db.execute("SELECT name, content FROM files WHERE folder = ?", (name,)):
            models.mkdir(0o700, exist_ok=True)
            with open_private(path := models / Path(file).name) as copy:
                copy.write(content)
                os.fsync(copy.fileno())
            for own in (models, path):
                os.chown(own, folder.stat().st_uid, -1)
    db.execute("DROP TABLE files")
