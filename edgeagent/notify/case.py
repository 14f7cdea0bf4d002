"""What one sink has been told of one incident, and what it is to be told next. No I/O and no clock.

- A resolution is never sent before its notification.
- An alert is news once, and once more if it turns critical.
- After an outage has been announced, further streams that fall silent with it are not news.
"""

from dataclasses import dataclass, field
from math import inf

from edgeagent.alerts.message import Severity
from edgeagent.api import Alert, Event
from edgeagent.settings import Route

LONGEST_GATHERING = 6  # times `gather_seconds`, if alerts keep coming
OUTAGE_STREAMS = 3


@dataclass(slots=True)
class Case:
    """Times are monotonic, except for `told_wall`."""

    alerts: dict[str, Alert] = field(default_factory=dict)  # each one's latest message
    told: dict[str, Severity] = field(default_factory=dict)
    told_at: float = -inf
    told_wall: float = 0.0
    tried: float = -inf  # when sending last failed
    changed: float = -inf
    news_since: float | None = None
    is_over: bool = False

    def review(self, now: float) -> None:
        """Call it after a change to `alerts` or `told`."""
        self.is_over = all(alert.state == "resolved" for alert in self.alerts.values())
        if not self._has_news():
            self.news_since = None
        elif self.news_since is None:
            self.news_since = now

    def due(self, route: Route, now: float) -> Event | None:
        is_calm = now - self.changed >= route.gather_seconds
        if self.news_since is not None:
            has_waited = now - self.news_since >= LONGEST_GATHERING * route.gather_seconds
            return ("updated" if self.told else "firing") if is_calm or has_waited else None
        if self.is_over:
            return "resolved" if is_calm else None
        return "reminder" if 0 < 60 * route.remind_minutes <= now - self.told_at else None

    def _has_news(self) -> bool:
        if not self.told or self.is_over:  # the resolution lists whatever came and went since
            return not self.told
        is_outage = sum(self.alerts[name].kind == "silent" for name in self.told) >= OUTAGE_STREAMS
        return any(
            alert.state == "firing"
            and self.told.get(name) not in (alert.severity, "critical")
            and not (is_outage and alert.kind == "silent")
            for name, alert in self.alerts.items()
        )
