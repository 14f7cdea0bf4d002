"""On files, training happens at fixed rows while scoring waits, so that a run repeats exactly."""

from collections.abc import Sequence

import numpy as np

from edgeagent.alerts.lifecycle import ONSET_ROWS
from edgeagent.coaching.course import SETTLING_ROWS, Course
from edgeagent.coaching.exam import MOST_ROWS, examined_bundle, own_profile
from edgeagent.engine import Engine, Outcome, Scored
from edgeagent.engine.stream import Stream
from edgeagent.models.dataset import Series, with_lead
from edgeagent.rows import Rows
from edgeagent.settings import StreamSettings


class FileCoach:
    def __init__(self, engine: Engine, device: str) -> None:
        self._engine, self._course = engine, Course(engine, device)
        self._history: dict[str, Series] = {}  # with the alerting rows marked faulty

    def feed(self, runs: Sequence[Rows]) -> Outcome:
        """As `Engine.feed`, keeping the scores."""
        wishes = [self._course.wish(rows.stream) for rows in runs]
        plain = [rows for rows, wish in zip(runs, wishes, strict=True) if not wish]
        outcome = self._engine.feed(plain, keep_scores=True)
        scored = iter(outcome.scored)
        outcome.scored = [
            self._coach(rows, wish, outcome) if wish else next(scored)
            for rows, wish in zip(runs, wishes, strict=True)
        ]
        return outcome

    def _coach(self, rows: Rows, wish: StreamSettings, outcome: Outcome) -> Scored:
        engine, name = self._engine, rows.stream
        whole = Scored.blank(len(rows.times))
        done = 0
        while done < len(rows.times):
            stream = engine.streams.get(name) or engine.enter(name, rows.timed)
            count = self._course.rows_until_due(stream, wish) if self._course.wish(name) else len(rows.times)
            if count <= 0:
                self._train(stream, wish)
                continue
            span = slice(done, done := done + count)
            part = engine.feed([rows.where(span)], keep_scores=True)
            whole.score[span], whole.alerting[span], _ = part.scored[0]
            self._remember(rows.where(span), part.scored[0])
            outcome.alerts += part.alerts
            outcome.rows_scored += part.rows_scored
            outcome.failed |= part.failed
        return whole

    def _remember(self, rows: Rows, scored: Scored) -> None:
        latest = Series(rows, scored.alerting)
        if (earlier := self._history.get(rows.stream)) and earlier.faulty is not None:
            latest = Series(earlier.rows.then(rows), np.concatenate([earlier.faulty, scored.alerting]))
        self._history[rows.stream] = latest.cut(slice(-MOST_ROWS, None))

    def _train(self, stream: Stream, wish: StreamSettings) -> None:
        history = self._history[stream.name]
        if stream.watch.open or history.faulty is None:
            self._course.postpone(stream, SETTLING_ROWS)
            return
        try:
            bundle = examined_bundle(
                Series(history.rows, with_lead(history.faulty, ONSET_ROWS)), wish, self._course.device
            )
        except Exception as error:  # a plugin's trainer may raise anything
            self._course.fail(stream, str(error))
            return
        profile = own_profile(wish, bundle, self._course.device)
        self._course.promote(stream, profile, len(history.rows.times), history.rows)
