"""The alert message, as published and printed."""

import hashlib
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from edgeagent.text import printable

AlertKind = Literal["anomaly", "silent", "stuck"]
Severity = Literal["warning", "critical"]
Reason = Literal["recovered", "accepted", "adopted", "cleared"]
Moment = str | int  # a UTC time, or a row number where the data has no times

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Finding(msgspec.Struct, frozen=True):
    """One channel's part in an alert, in the sensor's own units."""

    name: str
    value: float
    expected: tuple[float | None, float | None]  # None is the open side of a one-sided hard limit
    share: float


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    id: str
    incident: str = ""  # shared by alerts that start together; set before the first message goes out
    agent: str
    stream: str
    kind: AlertKind
    state: Literal["firing", "resolved"] = "firing"
    severity: Severity = "warning"
    score: float
    detector: str
    bundle: str | msgspec.UnsetType = msgspec.UNSET  # the hash of the model's file
    started: Moment
    ended: Moment | None = None
    summary: str
    channels: tuple[Finding, ...] = ()
    reason: Reason | msgspec.UnsetType = msgspec.UNSET
    late: bool | msgspec.UnsetType = msgspec.UNSET  # it was over before it could be sent

    def resolved(self, ended: Moment, reason: Reason) -> "Alert":
        return msgspec.structs.replace(self, state="resolved", ended=ended, reason=reason)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    def to_line(self) -> str:
        """For a person at a terminal."""
        when = self.started if self.ended is None else self.ended
        news = f"{self.severity}: {self.summary}" if self.ended is None else f"resolved: {self.reason}"
        return printable(
            f"{f'row {when}' if isinstance(when, int) else when}  {self.stream}  {self.kind} {news}"
        )


def alert_id(agent: str, stream: str, kind: AlertKind, started: Moment) -> str:
    """The same data gives the same id, so that a redelivery or a replay is recognisable."""
    return hashlib.sha256(msgspec.json.encode([agent, stream, kind, started])).hexdigest()[:16]


def epoch_of(when: Moment) -> float:
    return when if isinstance(when, int) else datetime.fromisoformat(when).timestamp()


def moment(time: float, timed: bool = True) -> Moment:
    if not timed:
        return int(time)
    return (EPOCH + timedelta(seconds=time)).isoformat().replace("+00:00", "Z")
