"""What operators have said and done, for any thread or process to read."""

from math import inf
from sqlite3 import Connection
from typing import Any, Literal

import msgspec

from edgeagent.alerts.message import Alert
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.patterns import Pattern
from edgeagent.rows import Rows


def find_alert(db: Connection, id: str) -> Alert | None:
    found = db.execute("SELECT message FROM alerts WHERE id = ?", (id,)).fetchone()
    return msgspec.json.decode(found[0], type=Alert) if found else None


def is_acknowledged(db: Connection, id: str) -> bool:
    """Whether a person has acknowledged the alert, or has given it a verdict."""
    return any(db.execute("SELECT 1 FROM actions WHERE alert = ?", (id,)))


def verdict_on(db: Connection, id: str) -> str | None:
    found = db.execute("SELECT verdict FROM labels WHERE alert = ?", (id,)).fetchone()
    return found[0] if found else None


def kept_with(db: Connection, id: str, part: Literal["pattern", "plot"]) -> bytes | None:
    found = db.execute(f"SELECT {part} FROM exhibits WHERE alert = ?", (id,)).fetchone()
    return found[0] if found else None


def unseen_changes(db: Connection, count: int) -> list[Alert]:
    """Adopted changes that nobody has looked at, newest first."""
    query = "SELECT message FROM unseen CROSS JOIN alerts ON id = alert ORDER BY changed DESC LIMIT ?"
    return [msgspec.json.decode(message, type=Alert) for (message,) in db.execute(query, (count,))]


def fill_notebook(db: Connection, notebook: Notebook) -> None:
    for stream, id, detail in db.execute("SELECT stream, alert, detail FROM labels WHERE verdict = 'normal'"):
        notebook.accepted.setdefault(stream, {})[id] = msgspec.msgpack.decode(detail, type=Pattern)
    faults = db.execute("SELECT alert FROM labels WHERE verdict = 'fault' AND last IS NULL")
    notebook.faults.update(id for (id,) in faults)
    notebook.muted.update(db.execute("SELECT stream, last FROM gaps WHERE muted"))


def learnable(db: Connection, stream: str, runs: list[Rows]) -> list[Rows]:
    """Stored rows without those of a fault, of a mute, or from before the stream was told to relearn."""
    query = """SELECT first, last FROM labels WHERE stream = ?1 AND verdict = 'fault'
        UNION ALL SELECT first, last FROM gaps WHERE stream = ?1"""
    for first, last in db.execute(query, (stream,)):
        low, high = -inf if first is None else first, inf if last is None else last
        masks = [(rows.times < low) | (rows.times > high) for rows in runs]
        runs = [
            rows._replace(times=rows.times[fit], values=rows.values[fit])
            for rows, fit in zip(runs, masks, strict=True)
        ]
    return runs


def read_actions(db: Connection, stream: str | None = None, count: int = 50) -> list[dict[str, Any]]:
    """The log, newest first."""
    where, names = ("", ()) if stream is None else ("WHERE stream = ?", (stream,))
    query = f"SELECT stored, stream, alert, action, origin FROM actions {where} ORDER BY id DESC LIMIT ?"
    keys = ("time", "stream", "alert", "action", "origin")
    return [dict(zip(keys, row, strict=True)) for row in db.execute(query, (*names, count))]
