"""The times to leave out of an export."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import inf
from typing import NamedTuple

import numpy as np
from paho.mqtt.client import topic_matches_sub

from edgeagent.api import Flags
from edgeagent.errors import InputError
from edgeagent.ingest.rules import Rules
from edgeagent.rows import Rows
from edgeagent.settings import StreamSettings, check_filter


class Period(NamedTuple):
    streams: str  # a topic filter
    start: float
    end: float


def parse_period(text: str, timezone: str | None) -> Period:
    """[FILTER=]FROM..TO, either end of which may be missing. A day without a time counts whole."""
    streams, _, span = text.rpartition("=")
    check_filter(streams := streams.strip() or "#")
    zone = Rules(StreamSettings(timezone=timezone)).zone or UTC

    def epoch(spelled: str, days_after: int) -> float:
        when = datetime.fromisoformat(spelled) + timedelta(days_after * (len(spelled) <= len("2026-03-01")))
        return when.replace(tzinfo=when.tzinfo or zone).timestamp()

    try:
        start, end = map(str.strip, span.split("..") if ".." in span else (span, span))
        period = Period(streams, epoch(start, 0) if start else -inf, epoch(end, 1) if end else inf)
    except (ValueError, OverflowError):
        raise InputError(f"--skip {text}: write it like 2026-03-01..2026-03-05T14:00, year first") from None
    if period.start >= period.end:
        raise InputError(f"--skip {text}: the end must come after the start")
    return period


def within(periods: Sequence[Period], rows: Rows) -> Flags:
    inside = np.zeros(len(rows.times), bool)
    for period in periods:
        if topic_matches_sub(period.streams, rows.stream):
            inside |= (period.start <= rows.times) & (rows.times < period.end)
    return inside
