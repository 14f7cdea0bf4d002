"""Brings what `learn` made into the agent's store. It waits in the state folder until the agent takes it."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from edgeagent.coaching.locker import Locker
from edgeagent.engine import snapshot
from edgeagent.feedback.desk import Desk
from edgeagent.store.database import reading
from edgeagent.store.folder import DATABASE
from edgeagent.store.store import Store
from edgeagent.text import counted

log = logging.getLogger(__name__)


def leave(made: Path, folder: Path) -> None:
    """`made` is the folder of a closed store."""
    os.chown(made / DATABASE, folder.stat().st_uid, -1)  # root may be doing this for the service's user
    (made / DATABASE).rename(folder / f"learned-{time.time_ns()}.db")


def commands(desk: Desk, reload: Callable[[], None]) -> dict[str, Callable[..., Any]]:
    """What `learn` asks of a running agent."""

    def detector(name: str) -> str:
        """A model that was trained here gives way to what is learned, and is then trained again."""
        engine = desk.engine
        return snapshot.identity(engine.profile_for(name) if name in engine.own else engine.profile_of(name))

    return {
        "save": lambda: desk.keeper.save(*desk.clock()),
        "detectors": lambda streams: list(map(detector, streams)),
        "take up": reload,
    }


def waiting(folder: Path) -> list[Path]:
    return sorted(folder.glob("learned-*.db"))


def take_up(store: Store) -> None:
    """Call it before the streams are recovered. Doing it twice changes nothing."""
    for path in waiting(store.folder):
        try:
            with reading(path.parent, path.name) as learned, store.db as db:
                count = _copy(learned, db, store.batch)
                for (name,) in learned.execute("SELECT stream FROM snapshots"):
                    Locker(store.folder).discard(name)
        except sqlite3.Error as error:
            log.error("%s was not taken up: %s", path, error)
            continue
        log.info("%s will start from the history that `learn` was given", counted(count, "stream"))
        for part in path.parent.glob(f"{path.name}*"):
            part.unlink()


def _copy(learned: Connection, db: Connection, batch: int) -> int:
    snapshots = learned.execute("SELECT stream, detector, ?, state FROM snapshots", (batch,))
    count = db.executemany("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)", snapshots).rowcount
    # History is in order of id, so older rows go in below all that is there.
    db.executemany(
        """INSERT INTO history
        SELECT (SELECT coalesce(min(id), 0) - 1 FROM history), ?1, ?2, ?3, ?4, ?5, ?6, ?7
        WHERE NOT EXISTS (SELECT 1 FROM history WHERE stream = ?1 AND first < ?3)""",
        learned.execute(
            "SELECT stream, first, last, stored, size, channels, rows FROM history ORDER BY id DESC"
        ),
    )
    return count
