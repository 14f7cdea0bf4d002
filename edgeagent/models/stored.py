"""Training data from an agent's store: its history, with the faults that operators confirmed."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from paho.mqtt.client import topic_matches_sub

from edgeagent.alerts.lifecycle import ONSET_ROWS
from edgeagent.alerts.message import epoch_of
from edgeagent.api import Flags, Floats
from edgeagent.daemon.control import NotRunningError, ask
from edgeagent.errors import InputError
from edgeagent.files import ReadOptions
from edgeagent.files.names import matching
from edgeagent.models.dataset import Series, with_lead
from edgeagent.settings import suggestion
from edgeagent.store.alerts import read_alerts
from edgeagent.store.database import reading
from edgeagent.store.history import UNFILED, latest_filed, read_history

Span = tuple[float | None, float | None]  # None is open


def stored_series(folder: Path, patterns: Sequence[str], columns: ReadOptions, sources: bool) -> list[Series]:
    """The streams that topic filters match. Of `sources`, those with a confirmed fault."""
    if not patterns:
        return []
    with suppress(NotRunningError):
        ask(folder, "commit")
    with reading(folder) as db:
        query = f"SELECT stream FROM history UNION SELECT stream FROM journal WHERE {UNFILED}"
        known = [name for (name,) in db.execute(query)]
        names: dict[str, None] = {}
        for pattern in patterns:
            found = [name for name in known if name == pattern or topic_matches_sub(pattern, name)]
            if not found:
                raise InputError(f"the agent has no history of {pattern}; {suggestion(pattern, known)}")
            names |= dict.fromkeys(found)
        series = [_series(db, name, columns, sources) for name in names]
    if sources and not (series := [one for one in series if one.faulty is not None and one.faulty.any()]):
        raise InputError(
            f"no fault is confirmed on {', '.join(patterns)}; give one of its alerts the verdict fault"
        )
    return series


def normal_history(db: Connection, stream: str, count: int) -> Series:
    """The stream's last `count` rows, with those that must not be learned marked faulty."""
    start = min((rows.times.min() for rows in latest_filed(db, stream, count)), default=-inf)
    return _series(db, stream, ReadOptions(), False, start).cut(slice(-count, None))


def _series(
    db: Connection, stream: str, columns: ReadOptions, is_source: bool, start: float = -inf
) -> Series:
    """Muted times, and anomalies that nobody has called normal, are examples of neither kind."""
    rows = read_history(db, stream, start).rows
    labels = db.execute(
        "SELECT alert, verdict, first, last FROM labels WHERE stream = ?", (stream,)
    ).fetchall()
    answered = {alert for alert, *_ in labels}
    alerts = [alert for alert in read_alerts(db, stream) if alert.kind != "silent"]
    doubted = [
        (epoch_of(alert.started), None if alert.ended is None else epoch_of(alert.ended))
        for alert in alerts
        if alert.id not in answered
    ]
    doubted += db.execute("SELECT first, last FROM gaps WHERE stream = ?", (stream,))
    faulty = _within(rows.times, [(first, last) for _, verdict, first, last in labels if verdict == "fault"])
    suspect = faulty | _within(rows.times, doubted)
    unsure = with_lead(suspect, ONSET_ROWS) & ~faulty
    wanted = matching(columns.include or ["*"], rows.channels) - matching(columns.ignore, rows.channels)
    channels = tuple(name for name in rows.channels if name in wanted)
    rows = rows._replace(channels=channels, values=rows.columns(channels))
    return Series(rows.where(~unsure), faulty[~unsure]) if is_source else Series(rows, faulty | unsure)


def _within(times: Floats, spans: Sequence[Span]) -> Flags:
    inside = np.zeros(len(times), bool)
    for first, last in spans:
        inside |= (times >= (-inf if first is None else first)) & (times <= (inf if last is None else last))
    return inside
