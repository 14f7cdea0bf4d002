"""Messages in, publications out. No I/O and no clock, so tests run months in seconds."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from edgeagent.alerts.explain import Explanation
from edgeagent.alerts.incidents import Incidents
from edgeagent.alerts.message import Alert, moment
from edgeagent.api import Floats
from edgeagent.coaching.course import Course
from edgeagent.daemon.repeats import Repeats
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.stream import Stream
from edgeagent.feedback.hush import Hush
from edgeagent.ingest import Ingest, Liveness, Message
from edgeagent.ingest.harvest import Harvest
from edgeagent.ingest.intake import REDELIVERED
from edgeagent.mqtt.topics import Publication, Topics
from edgeagent.rollout.lineup import Lineup
from edgeagent.rows import Rows
from edgeagent.settings import Settings
from edgeagent.unused import Unused

log = logging.getLogger(__name__)

PROGRESS_STEPS = 20
MOST_LISTED = 20


class Step(NamedTuple):
    alerts: list[Alert]
    publications: list[Publication]  # all but the alerts, which go out through the outbox
    rows: list[Rows]
    scores: list[Floats]  # for each of `rows`
    dropped: list[str]  # streams that are no longer watched
    failed: list[str]  # streams whose detector was set aside


class Pipeline:
    def __init__(self, settings: Settings, barred: dict[str, str] | None = None) -> None:
        """`barred` names detectors that may not be used, each with the cause."""
        self.topics, self.ingest = Topics(settings.name), Ingest(settings)
        self.lineup = Lineup(settings, self.ingest.splits.wholes.get)
        self.engine = self.lineup.engine
        self.engine.barred = barred or {}
        self.ingest.sorter.warmup = self._rows_before_judging
        self.course = Course(self.engine, settings.device)
        self.incidents = Incidents(self.engine.watch_of)
        self.notebook = self.engine.notebook = Notebook()
        self.hush = Hush(self.notebook)
        self.repeats, self._unused = Repeats(), Unused(settings)
        self.received = self._scored = self._ignored = self._rejected = 0
        self._causes: Counter[str] = Counter()
        self._states: dict[str, dict[str, Any]] = {}  # as last published

    @property
    def states(self) -> dict[str, dict[str, Any]]:
        """What each stream's topic says."""
        return self._states

    def step(
        self, messages: Sequence[Message], now: float, epoch_offset: float, connected: bool = True
    ) -> Step:
        """`now` is on the monotonic clock, and `epoch_offset` turns that into wall time."""
        self.received += len(messages)
        return self._judge(self.ingest.read(messages, now, epoch_offset, connected), now + epoch_offset)

    def finish(self, now: float, epoch_offset: float) -> Step:
        """Judge the rows that were still waiting for more channels."""
        return self._judge(Harvest(self.ingest.finish(), [], [], []), now + epoch_offset)

    def amend(
        self, alerts: Sequence[Alert], changed: Sequence[str], dropped: Sequence[str], wall: float
    ) -> Step:
        """Announce what an operator's order did to the engine, and stop watching the `dropped` streams."""
        self.ingest.forget(dropped)
        for name in changed:  # a split would undo the order
            self.ingest.sorter.end(name)
        step = self._judge(Harvest([], [], list(dropped), []), wall)
        step.publications.extend(self.changed_states(set(changed)))
        return step._replace(alerts=[*alerts, *step.alerts])

    def resume(self, repeats: Repeats) -> None:
        """Carry on with the streams that were restored into the engine."""
        self.repeats = repeats
        for name, stream in self.engine.streams.items():
            self.ingest.resume(name, tuple(stream.offered), "silent" in stream.watch.open)
        list(self.changed_states(set(self.engine.streams)))

    def count_on(self, earlier: "Pipeline") -> None:
        """Continue the counts of the pipeline that this one replaces."""
        status = earlier.status()
        self.received, self._scored = self.received + status["received"], self._scored + status["scored"]
        self._ignored, self._rejected = self._ignored + status["ignored"], status["rejected"]
        self._causes += status["causes"]

    def _rows_before_judging(self, name: str) -> int:
        """A bundle was chosen for the stream as it is, so it leaves no time for a split."""
        profile = self.engine.profile_of(name)
        return 0 if profile.bundle else profile.warmup_rows

    def _judge(self, harvest: Harvest, wall: float) -> Step:
        runs, repeated = self.repeats.drop_from(harvest.rows)
        if repeated:
            self._ignored += repeated
            self._causes[REDELIVERED] += repeated
        alerts: list[Alert] = []
        publications = [Publication(*request) for request in harvest.requests]
        for name in harvest.dropped:  # first, since rows of that name are a new stream's
            alerts += self.engine.forget(name, wall)
            self.notebook.forget(name)
            self.hush.held.pop(name, None)
            if self._states.pop(name, None):
                publications.append(Publication(self.topics.stream(name), b"", retain=True))
        outcome = self.engine.feed(runs, keep_scores=True)
        self._scored += outcome.rows_scored
        self._causes += outcome.causes
        alerts += [*self._silences(self.hush.filter(harvest.liveness, wall)), *outcome.alerts]
        alerts = self._with_incidents(alerts)
        unshown = {rows.stream for rows in runs} - self._states.keys()
        publications += self.changed_states(outcome.changed | unshown | {alert.stream for alert in alerts})
        scores = [scored.score for scored in outcome.scored]
        return Step(alerts, publications, runs, scores, harvest.dropped, list(outcome.failed))

    def status(self) -> dict[str, Any]:
        return {
            "state": "online",
            "received": self.received,
            "scored": self._scored,
            "ignored": self._ignored + self.ingest.ignored,
            "rejected": self._rejected + self.ingest.rejected,
            "streams": len(self.engine.streams),
            "causes": dict((self.ingest.causes + self._causes).most_common(MOST_LISTED)),
            "set_aside": dict(islice(self.engine.demoted.items(), MOST_LISTED)),
            "unused_settings": self._unused.notes()[:MOST_LISTED],
            "unreadable": self.ingest.unreadable()[:MOST_LISTED],
        }

    def stream_states(self) -> list[Publication]:
        """Every stream's state again, for a broker that may have lost them."""
        return list(map(self._state_message, self._states))

    def _silences(self, changes: Iterable[Liveness]) -> Iterable[Alert]:
        for change in changes:
            stream = self.engine.streams.get(change.stream)
            if stream is None or change.silent == ("silent" in stream.watch.open):
                continue
            if change.silent:
                yield stream.watch.fire(
                    "silent", moment(change.time), 1, "warning", Explanation(change.cause, ())
                )
            else:
                yield stream.watch.resolve("silent", moment(change.time), "recovered")

    def _with_incidents(self, alerts: list[Alert]) -> list[Alert]:
        """Streams that stop together are noticed at different times, each after its own patience."""
        stops = {one.id: self.ingest.stopped_between(one.stream) for one in alerts if one.kind == "silent"}
        return self.incidents.group(alerts, {alert: span for alert, span in stops.items() if span})

    def changed_states(self, names: set[str]) -> Iterable[Publication]:
        for name in sorted(names & self.engine.streams.keys()):
            stream, shown = self.engine.streams[name], self._states.get(name)
            if (shown or self.ingest.established(name)) and (state := self._state_of(stream)) != shown:
                if stream.problem and stream.problem != (shown or {}).get("problem"):
                    log.error("%s: %s", name, stream.problem)
                for one in {name, self.ingest.splits.wholes.get(name, name)}:
                    self._unused.see(one, stream.channels)
                self._states[name] = state
                yield self._state_message(name)

    def _state_of(self, stream: Stream) -> dict[str, Any]:
        state: dict[str, Any] = {"state": "ok", "detector": stream.profile.name, "channels": stream.channels}
        if stream.profile.bundle:
            state["bundle"] = stream.profile.bundle
        rows, needed = self.engine.rows_seen(stream), stream.profile.warmup_rows
        if rows < max(needed, 1):
            state |= {
                "state": "learning",
                "progress": PROGRESS_STEPS * rows // max(needed, 1) / PROGRESS_STEPS,
            }
        if until := self.notebook.muted.get(stream.name):
            state["muted_until"] = moment(until)
        if open_alerts := stream.watch.open:
            state["state"] = "silent" if "silent" in open_alerts else "alerting"
            state["alerts"] = [alert.id for alert in open_alerts.values()]
        return state | {"problem": stream.problem} if stream.problem else state

    def _state_message(self, name: str) -> Publication:
        state, stream = self._states[name], self.engine.streams[name]
        if "progress" in state and (period := self.ingest.period(name)):
            rows_left = max(stream.profile.warmup_rows - self.engine.rows_seen(stream), 0)
            state = state | {"seconds_left": round(rows_left * period)}
        return Publication(self.topics.stream(name), msgspec.json.encode(state), retain=True)
