"""Answers to an alert: normal, a fault, taken back, or only seen."""

from copy import deepcopy
from dataclasses import dataclass

import msgspec

from edgeagent.alerts.lifecycle import Lifecycle
from edgeagent.alerts.message import Alert, epoch_of, moment
from edgeagent.engine.patterns import Pattern
from edgeagent.engine.stream import Stream
from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.store.alerts import read_alerts
from edgeagent.store.feedback import find_alert, is_acknowledged, is_unseen, learnable, verdict_on

VERDICTS = ("normal", "fault", "undo", "acknowledge")
UNLEARNING_ROWS = 20_000  # of history, from which a stream learns again without an adopted fault


@dataclass
class Verdicts:
    desk: Desk

    def feedback(self, verdict: str, origin: str, id: str | None = None, stream: str | None = None) -> str:
        """Answer the alert `id`, or else the stream's open or latest one. Returns what came of it."""
        if (verdict := verdict.strip().lower()) not in VERDICTS:
            raise InputError(f'the verdict "{verdict}" is unknown; give one of {", ".join(VERDICTS)}')
        alert, store = self._find(id, stream), self.desk.store
        earlier = store.read(lambda db: verdict_on(db, alert.id))
        if verdict == "acknowledge":
            return self._acknowledge(alert, origin)
        if verdict == (earlier or "undo"):
            return f"alert {alert.id} " + (f"is already marked {earlier}" if earlier else "has no verdict")
        pattern = self._pattern(alert) if verdict == "normal" else None
        self._retract(alert)
        if verdict == "fault" or earlier == "normal":
            self._disown(alert)
        if pattern:
            resolved, news = self._accept(alert, pattern, origin), "is normal, and its pattern stays quiet"
        elif verdict == "fault":
            resolved, news = [], f"is a fault{self._confirm(alert, origin)}"
        else:
            resolved, news = [], f"is no longer marked {earlier}"
        self._log(alert, verdict, origin)
        return self.desk.conclude(
            f"alert {alert.id} on {alert.stream} {news}", origin, [alert.stream], resolved
        )

    def acknowledge(self, id: str, origin: str) -> str:
        return self.feedback("acknowledge", origin, id)

    def _acknowledge(self, alert: Alert, origin: str) -> str:
        news = f"alert {alert.id} on {alert.stream} is acknowledged"
        if self.desk.store.read(lambda db: is_acknowledged(db, alert.id) and not is_unseen(db, alert.id)):
            return news
        self._log(alert, "acknowledge", origin)
        return self.desk.conclude(news, origin)

    def _find(self, id: str | None, name: str | None) -> Alert:
        store = self.desk.store
        if id is None and name is not None:
            opened = [*self.desk.stream(name).watch.open.values()]
            if not (latest := opened[-1:] or store.read(lambda db: read_alerts(db, name, 1))):
                raise InputError(f"{name} has had no alert")
            id = latest[0].id
        if id is None:
            raise InputError('feedback needs an alert\'s "id", or a "stream"')
        wanted = id.strip().lower()
        # On a full disk, an open alert is only in memory.
        unsaved = (alert for one in self.desk.engine.streams.values() for alert in one.watch.open.values())
        found = store.read(lambda db: find_alert(db, wanted))
        if not (found := found or next((alert for alert in unsaved if alert.id == wanted), None)):
            raise InputError(f'there is no alert "{id}"')
        return found

    def _pattern(self, alert: Alert) -> Pattern:
        self.desk.stream(alert.stream)
        if alert.kind == "silent":
            return Pattern(
                pause=None if alert.ended is None else epoch_of(alert.ended) - epoch_of(alert.started)
            )
        if alert.kind == "stuck":
            return Pattern(frozen=tuple(finding.name for finding in alert.channels))
        if not (pattern := self._kept_pattern(alert)):
            raise InputError(f"the pattern of alert {alert.id} was not kept; answer it when it next fires")
        return pattern

    def _kept_pattern(self, alert: Alert) -> Pattern | None:
        return deepcopy(self.desk.keeper.album.pattern(alert.id))

    def _accept(self, alert: Alert, pattern: Pattern, origin: str) -> list[Alert]:
        desk, stream = self.desk, self.desk.stream(alert.stream)
        desk.notebook.accepted.setdefault(alert.stream, {})[alert.id] = pattern
        resolved = []
        if _is_open(alert, stream):
            if alert.kind == "anomaly":
                stream.watch.lifecycle = Lifecycle()
            elif alert.kind == "silent":
                desk.hold_silence(alert)
            resolved = [stream.watch.resolve(alert.kind, moment(desk.present(alert)), "accepted")]
        self._label((resolved or [alert])[0], "normal", origin, pattern)
        return resolved

    def _confirm(self, alert: Alert, origin: str) -> str:
        desk, stream = self.desk, self.desk.engine.streams.get(alert.stream)
        pattern = self._kept_pattern(alert) or Pattern()
        desk.notebook.condemned.setdefault(alert.stream, {})[alert.id] = pattern
        self._label(alert, "fault", origin, pattern)
        was_learned = alert.reason == "adopted"
        if stream and _is_open(alert, stream):
            desk.notebook.faults.add(alert.id)
            was_learned = alert.kind == "anomaly" and stream.watch.lifecycle.adopting
        if stream is None or not was_learned:
            return ", and its rows stay out of learning"
        before = desk.store.latest(stream.name, UNLEARNING_ROWS, epoch_of(alert.started)).rows
        (rows,) = desk.store.read(lambda db: learnable(db, stream.name, [before]))
        if len(rows.times) <= stream.profile.warmup_rows:
            return (
                ", but it was adopted and too little history is left to undo that; relearn after the repair"
            )
        desk.start_again(stream, rows)
        return ", so the stream has gone back to what was normal before it"

    def _retract(self, alert: Alert) -> None:
        notebook = self.desk.notebook
        notebook.faults.discard(alert.id)
        for by_stream in (notebook.accepted, notebook.condemned):
            by_stream.get(alert.stream, {}).pop(alert.id, None)
        self.desk.store.queue("DELETE FROM labels WHERE alert = ?", alert.id)

    def _disown(self, alert: Alert) -> None:
        """A detector may have come to expect a pattern that it saw several times."""
        engine = self.desk.engine
        if alert.kind == "anomaly" and (stream := engine.streams.get(alert.stream)) and stream.slot >= 0:
            engine.group_of(stream).disown(stream, [finding.name for finding in alert.channels])

    def _label(self, alert: Alert, verdict: str, origin: str, pattern: Pattern) -> None:
        span = epoch_of(alert.started), None if alert.ended is None else epoch_of(alert.ended)
        self.desk.store.queue(
            "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(
                alert.stream,
                alert.id,
                verdict,
                *span,
                origin,
                self.desk.wall(),
                msgspec.msgpack.encode(pattern),
            ),
        )

    def _log(self, alert: Alert, action: str, origin: str) -> None:
        self.desk.log(action, origin, alert.stream, alert.id)
        self.desk.store.queue("DELETE FROM unseen WHERE alert = ?", alert.id)


def _is_open(alert: Alert, stream: Stream) -> bool:
    return any(one.id == alert.id for one in stream.watch.open.values())
