"""Finds alerts in the log, whether or not the agent is running."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import msgspec
from paho.mqtt.client import topic_matches_sub

from edgeagent.alerts.message import Alert
from edgeagent.errors import InputError
from edgeagent.store.database import reading
from edgeagent.text import seconds_in

POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Search:
    streams: Sequence[str] = ()  # names or topic filters
    kind: str | None = None
    severity: str | None = None
    incident: str | None = None
    state: str | None = None
    since: datetime | None = None

    def matches(self, alert: Alert) -> bool:
        keys = ("kind", "severity", "incident", "state")
        return (
            all(getattr(self, key) in (None, getattr(alert, key)) for key in keys)
            and (not self.streams or any(_covers(pattern, alert.stream) for pattern in self.streams))
            and not (self.since and alert.ended and datetime.fromisoformat(str(alert.ended)) < self.since)
        )


def watch_log(folder: Path, search: Search, count: int | None) -> Iterator[list[Alert]]:
    """The latest `count` matches, oldest first. Then, for as long as it is asked, those that have changed."""
    seen: tuple[int, bytes] | None = None
    while True:
        with reading(folder) as db:
            rows = db.execute("SELECT changed, message FROM alerts ORDER BY changed DESC")
            newest = db.execute(
                "SELECT changed, message FROM alerts ORDER BY changed DESC LIMIT 1"
            ).fetchone()
            alerts = (msgspec.json.decode(message, type=Alert) for _, message in _newer(rows, seen))
            found = list(islice(filter(search.matches, alerts), count))
        seen, count = newest, None
        yield found[::-1]
        time.sleep(POLL_SECONDS)


def moment_from(text: str, now: datetime) -> datetime:
    """`text` is a span back from `now`, such as 2h, or an ISO time, which is UTC if it names no zone."""
    try:
        if (seconds := seconds_in(text)) is not None:
            return now - timedelta(seconds=seconds)
        when = datetime.fromisoformat(text.strip().upper())
    except (ValueError, OverflowError):
        raise InputError(
            f"--since {text}: expected a span such as 30m, 2h or 7d, or 2027-01-04T09:00"
        ) from None
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def _newer(rows: Iterator[tuple[int, bytes]], seen: tuple[int, bytes] | None) -> Iterator[tuple[int, bytes]]:
    """A number comes up again when the newest alert is deleted, so the message is compared too."""
    for row in rows:
        if seen and (row == seen or row[0] < seen[0]):
            return
        yield row


def _covers(pattern: str, stream: str) -> bool:
    return pattern == stream or topic_matches_sub(pattern, stream)
