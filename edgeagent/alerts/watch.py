"""One stream's open alerts, and the messages that go out as they change."""

from dataclasses import dataclass, field

from msgspec import UNSET

from edgeagent.alerts.explain import Explanation
from edgeagent.alerts.lifecycle import Lifecycle
from edgeagent.alerts.message import Alert, AlertKind, Moment, Reason, Severity, alert_id

SCORE_DIGITS = 4


@dataclass(slots=True)
class Watch:
    agent: str
    stream: str
    detector: str
    bundle: str = ""
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    open: dict[AlertKind, Alert] = field(default_factory=dict)

    def fire(self, kind: AlertKind, at: Moment, score: float, severity: Severity, why: Explanation) -> Alert:
        """Open an alert, or restate the open one of this kind under its id."""
        started = self.open[kind].started if kind in self.open else at
        alert = self.open[kind] = Alert(
            id=alert_id(self.agent, self.stream, kind, started),
            incident=self.open[kind].incident if kind in self.open else "",
            agent=self.agent,
            stream=self.stream,
            kind=kind,
            severity=severity,
            score=float(f"{score:.{SCORE_DIGITS}g}"),
            detector=self.detector,
            bundle=self.bundle or UNSET,
            started=started,
            summary=why.summary,
            channels=why.channels,
        )
        return alert

    def resolve(self, kind: AlertKind, at: Moment, reason: Reason) -> Alert:
        return self.open.pop(kind).resolved(at, reason)

    def clear(self, at: Moment) -> list[Alert]:
        self.lifecycle = Lifecycle()
        return [self.resolve(kind, at, "cleared") for kind in list(self.open)]
