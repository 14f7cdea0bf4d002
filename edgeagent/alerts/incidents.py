"""Gives alerts that start together the same `incident`.

It goes by the data's times, never by when a row was processed, so a replay gives the same groups.
An alert keeps its incident for good.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence

import msgspec

from edgeagent.alerts.message import Alert, epoch_of
from edgeagent.alerts.watch import Watch

GAP_SECONDS = 60.0  # an alert that starts this close to an incident joins it
LONGEST_SECONDS = 300.0  # an incident stops growing here, or a busy site's alerts would all chain up
REMEMBERED = 200

Span = tuple[float, float]  # when the trouble began, at the earliest and at the latest


class Incident(msgspec.Struct, array_like=True):
    id: str
    first: float
    last: float


class Incidents:
    def __init__(self, watch_of: Callable[[str], Watch | None]) -> None:
        self._watch_of = watch_of
        self._recent: deque[Incident] = deque(maxlen=REMEMBERED)
        self.changed = False  # since `save`

    def group(self, alerts: Sequence[Alert], onsets: Mapping[str, Span] | None = None) -> list[Alert]:
        """The same messages, each with its incident. `onsets`, by alert id, overrule `started`."""
        incidents: dict[str, str] = {}
        new = [(_onset(alert, onsets or {}), alert) for alert in alerts if not alert.incident]
        for onset, alert in sorted(new, key=lambda pair: pair[0] or (0, 0)):
            if alert.id not in incidents:
                incidents[alert.id] = self._place(alert.agent, onset) if onset else alert.id
            # Later messages are made from the open alert, and so inherit the incident.
            watch = self._watch_of(alert.stream)
            if watch and (held := watch.open.get(alert.kind)) and held.id == alert.id:
                watch.open[alert.kind] = msgspec.structs.replace(held, incident=incidents[alert.id])
        return [
            one if one.incident else msgspec.structs.replace(one, incident=incidents[one.id])
            for one in alerts
        ]

    def save(self) -> bytes:
        self.changed = False
        return msgspec.json.encode(list(self._recent))

    def restore(self, saved: bytes) -> None:
        self._recent.extend(msgspec.json.decode(saved, type=list[Incident]))

    def _place(self, agent: str, onset: Span) -> str:
        first, last = onset
        self.changed = True
        for incident in reversed(self._recent):
            if first - GAP_SECONDS <= incident.last and incident.first <= last + GAP_SECONDS:
                # A slow sensor says little about when it stopped, so only its nearer end counts.
                wider = min(incident.first, last), max(incident.last, first)
                if wider[1] - wider[0] <= LONGEST_SECONDS:
                    incident.first, incident.last = wider
                return incident.id
        # Named by its minute, so the id seldom depends on which of its alerts was seen first.
        name = hashlib.sha256(msgspec.json.encode([agent, int(first // GAP_SECONDS)])).hexdigest()[:16]
        self._recent.append(Incident(name, first, last))
        return name


def _onset(alert: Alert, onsets: Mapping[str, Span]) -> Span | None:
    """None for a row number, which says nothing about other streams."""
    if isinstance(alert.started, int):
        return None
    started = epoch_of(alert.started)
    return onsets.get(alert.id, (started, started))
