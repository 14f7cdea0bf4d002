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
    return next(iter(_alerts(db, "alerts WHERE id = ?", id)), None)


def latest_resolved(db: Connection, count: int) -> list[Alert]:
    return _alerts(db, "alerts WHERE state = 'resolved' ORDER BY changed DESC LIMIT ?", count)


def accepted_alerts(db: Connection, stream: str) -> list[Alert]:
    labelled = "labels CROSS JOIN alerts ON alerts.id = alert"
    return _alerts(db, f"{labelled} WHERE labels.stream = ? AND verdict = 'normal'", stream)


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
    return _alerts(db, "unseen CROSS JOIN alerts ON id = alert ORDER BY changed DESC LIMIT ?", count)


def is_unseen(db: Connection, id: str) -> bool:
    return any(db.execute("SELECT 1 FROM unseen WHERE alert = ?", (id,)))


def fill_notebook(db: Connection, notebook: Notebook) -> None:
    query = "SELECT stream, alert, verdict, detail FROM labels WHERE detail IS NOT NULL"
    for stream, id, verdict, detail in db.execute(query):
        by_stream = notebook.accepted if verdict == "normal" else notebook.condemned
        by_stream.setdefault(stream, {})[id] = msgspec.msgpack.decode(detail, type=Pattern)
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


def read_actions(
    db: Connection, stream: str | None = None, count: int = -1, alert: str | None = None
) -> list[dict[str, Any]]:
    """The log of a stream or of an alert, newest first."""
    query = """SELECT stored, alert, action, origin FROM actions
        WHERE stream = ? OR alert = ? ORDER BY id DESC LIMIT ?"""
    keys = ("time", "alert", "action", "origin")
    return [dict(zip(keys, row, strict=True)) for row in db.execute(query, (stream, alert, count))]


def _alerts(db: Connection, rest: str, *values: object) -> list[Alert]:
    """Each under its stream's present name, which differs from the message's after a carry-over."""
    found = db.execute(f"SELECT alerts.stream, message FROM {rest}", values)
    return [
        msgspec.structs.replace(msgspec.json.decode(text, type=Alert), stream=name) for name, text in found
    ]
