"""Copies of the state: made while the agent runs, checked, and put back."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from edgeagent.errors import InputError
from edgeagent.store.database import copy_database, copy_table, open_writer, reading, set_aside, version_of
from edgeagent.store.folder import DATABASE

STAGED = "restore.db"


def back_up(folder: Path, target: Path) -> None:
    if target.resolve().parent == folder.resolve():
        raise InputError(f"{target}: choose a place outside the state folder")
    try:
        with reading(folder) as db:
            copy_database(db, target)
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
        # What the world has been told, and has yet to be, does not go back in time.
        db.execute("DELETE FROM outbox")
        for table in ("alerts", "outbox"):
            copy_table(table, old, db)
    aside = set_aside(present, "before-restore") if present.exists() else None
    staged.replace(present)
    (folder / "spool").unlink(missing_ok=True)
    return str(aside) if aside else None
