"""Puts simulated streams through the engine with the default settings."""

from datetime import datetime
from typing import NamedTuple

from edgeagent.alerts.message import Alert
from tests.scenarios.simulated import DAY, START
from tests.simulation import detect


class Episode(NamedTuple):
    """One alert from start to end. Times are in days, or in rows for a stream without times."""

    started: float
    ended: float  # infinite if it is still firing
    reason: str | None
    first: Alert

    @property
    def channel(self):
        return self.first.channels[0].name


def episodes(*streams, **settings):
    outcome = detect(*streams, detector="baseline", **settings)
    assert not outcome.failed
    found = {}
    for alert in outcome.alerts:
        episode = found.setdefault(alert.id, Episode(_when(alert.started), float("inf"), None, alert))
        if alert.ended is not None:
            found[alert.id] = episode._replace(ended=_when(alert.ended), reason=alert.reason)
    return list(found.values())


def after(day, found):
    return [episode for episode in found if episode.started >= day]


def _when(moment):
    return moment if isinstance(moment, int) else (datetime.fromisoformat(moment).timestamp() - START) / DAY
