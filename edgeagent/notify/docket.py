"""One sink's open cases, mirrored in the `notices` table so that a restart neither repeats nor forgets."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import msgspec

from edgeagent.api import Alert, Event
from edgeagent.notify.case import Case
from edgeagent.store.feedback import is_acknowledged
from edgeagent.store.store import Store

MOST_OVER = 1000  # incidents that are over and wait for a dead sink; past this the oldest give way


class Docket:
    def __init__(self, store: Store, sink: str, now: float, offset: float) -> None:
        self._store, self._sink = store, sink
        self.cases: dict[str, Case] = {}  # by incident, the oldest first
        self.dropped = 0
        query = "SELECT message, told, told_at FROM notices WHERE sink = ? ORDER BY rowid"
        for message, told, wall in store.read(lambda db: db.execute(query, (sink,)).fetchall()):
            alert = msgspec.json.decode(message, type=Alert)
            case = self.cases.setdefault(alert.incident, Case(changed=now))
            case.alerts[alert.id] = alert
            if told:
                case.told[alert.id], case.told_wall = told, max(wall, case.told_wall)
                case.told_at = min(case.told_wall - offset, now)  # the clock may have been set back
        for case in self.cases.values():
            case.review(now)

    def take(self, alerts: Iterable[Alert], wants: Callable[[Alert], bool], now: float) -> None:
        touched = set()
        for alert in alerts:
            is_known = alert.incident in self.cases and alert.id in self.cases[alert.incident].alerts
            if is_known or (alert.state == "firing" and wants(alert)):
                case = self.cases.setdefault(alert.incident, Case())
                case.alerts[alert.id], case.changed = alert, now
                touched.add(alert.incident)
                self._store.queue(
                    "INSERT INTO notices VALUES (?, ?, ?, NULL, NULL)"
                    " ON CONFLICT (sink, alert) DO UPDATE SET message = excluded.message",
                    self._sink,
                    alert.id,
                    alert.to_json(),
                )
        for incident in touched:
            self.cases[incident].review(now)
        over = [incident for incident, case in self.cases.items() if case.is_over]
        for incident in islice(over, max(len(over) - MOST_OVER, 0)):
            self._close(incident, list(self.cases[incident].alerts), now)
            self.dropped += 1

    def sent(self, event: Event, alerts: Sequence[Alert], now: float, wall: float) -> None:
        """Record a delivery. `alerts` are as they were when it began, and the case may have moved on."""
        if (case := self.cases.get(incident := alerts[0].incident)) is None:
            return
        if event == "resolved":
            self._close(incident, [one.id for one in alerts if case.alerts.get(one.id) == one], now)
            return
        case.told_at, case.told_wall, case.news_since = now, wall, None
        for alert in alerts:
            if alert.id in case.alerts:
                case.told[alert.id] = alert.severity
                statement = "UPDATE notices SET told = ?, told_at = ? WHERE sink = ? AND alert = ?"
                self._store.queue(statement, alert.severity, wall, self._sink, alert.id)
        case.review(now)

    def is_acknowledged(self, case: Case) -> bool:
        """One alert that is still firing will do: someone has seen the incident."""
        firing = [name for name, alert in case.alerts.items() if alert.state == "firing"]
        return self._store.read(lambda db: any(is_acknowledged(db, name) for name in firing))

    def _close(self, incident: str, alerts: list[str], now: float) -> None:
        case = self.cases[incident]
        for name in alerts:
            del case.alerts[name]
            case.told.pop(name, None)
            self._store.queue("DELETE FROM notices WHERE sink = ? AND alert = ?", self._sink, name)
        if case.alerts:
            case.review(now)
        else:
            del self.cases[incident]
