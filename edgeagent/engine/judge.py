"""Walks one stream's scored rows through the alert life cycle."""

from dataclasses import dataclass

import numpy as np

from edgeagent.alerts.explain import Explanation, View, explain_anomaly, explain_breach, explain_stuck
from edgeagent.alerts.lifecycle import ONSET_ROWS, Change
from edgeagent.alerts.message import Alert, Reason, Severity, moment
from edgeagent.api import Batch, Flags, Floats, Kind
from edgeagent.engine.history import History
from edgeagent.engine.scorer import Scorer, Verdict
from edgeagent.engine.stream import Stream


@dataclass(slots=True)
class Judge:
    """One round's results, for all of its streams. The rows are already in `history`."""

    scorer: Scorer
    history: History
    batch: Batch
    verdict: Verdict
    levels: Floats  # (S, T, C) raw values
    frozen: Flags | None  # (S, T, C)
    breached: Flags | None  # (S, T, C)
    limits: tuple[Floats, Floats] | None  # (S, C) each
    alerts: list[Alert]

    def walk(self, stream: Stream, index: int, count: int) -> Flags:
        """Take the stream's `count` rows, which are at `index` in the batch. Returns which are alerting."""
        lifecycle, open_alerts = stream.watch.lifecycle, stream.watch.open
        first = int(self.history.bank["rows"][stream.slot]) - count
        breaches, freezes = _any_channel(self.breached, index, count), _any_channel(self.frozen, index, count)
        scores, times = self.verdict.score[index, :count].tolist(), self.batch.times[index].tolist()
        alerting = np.zeros(count, bool)
        excluded: list[int] = []
        for row, score in enumerate(scores):
            if freezes[row] != ("stuck" in open_alerts):
                self._toggle_stuck(stream, (index, row))
            change = lifecycle.advance(score, times[row], breaches[row], stream.timed, stream.profile.adopt)
            if change is Change.ADOPTING:
                excluded.clear()
                self.history.mark(stream.slot, first + row - lifecycle.rows, first + row, normal=True)
            elif change is not None:
                self._announce(stream, (index, row), change)
                if change is Change.FIRED:
                    self.history.mark(stream.slot, first + row - ONSET_ROWS, first + row, normal=False)
            if lifecycle.firing or freezes[row]:
                alerting[row] = True
                if lifecycle.firing and not lifecycle.adopting:
                    excluded.append(first + row)
        self.history.bank["unlearned"][stream.slot, np.array(excluded, np.intp) % self.history.length] = False
        return alerting

    def _announce(self, stream: Stream, at: tuple[int, int], change: Change) -> None:
        watch, when = stream.watch, moment(self.batch.times[at], stream.timed)
        if change in (Change.FIRED, Change.ESCALATED):
            severity: Severity = "critical" if watch.lifecycle.critical else "warning"
            score = max(self.verdict.score[at], 1)
            self.alerts.append(watch.fire("anomaly", when, score, severity, self._explain(stream, at)))
        else:
            reason: Reason = "adopted" if change is Change.ADOPTED else "recovered"
            self.alerts.append(watch.resolve("anomaly", when, reason))

    def _toggle_stuck(self, stream: Stream, at: tuple[int, int]) -> None:
        when = moment(self.batch.times[at], stream.timed)
        if self.frozen is None or "stuck" in stream.watch.open:
            self.alerts.append(stream.watch.resolve("stuck", when, "recovered"))
        else:
            view = self._view(stream, at)._replace(parts=self.frozen[at].astype(float))
            self.alerts.append(stream.watch.fire("stuck", when, 1, "warning", explain_stuck(view)))

    def _explain(self, stream: Stream, at: tuple[int, int]) -> Explanation:
        view = self._view(stream, at)
        if self.limits is None or self.breached is None or not self.breached[at].any():
            return explain_anomaly(view)
        low, high = (limit[at[0]] for limit in self.limits)
        parts = self.breached[at].astype(float)
        return explain_breach(view._replace(values=self.levels[at], low=low, high=high, parts=parts))

    def _view(self, stream: Stream, at: tuple[int, int]) -> View:
        evidence, values = self.verdict.evidence, self.batch.values[at]
        low, high = (
            np.where(np.isfinite(bound), bound, values)
            for bound in self.scorer.expected_range(stream.slot, evidence, at)
        )
        parts = np.nan_to_num(evidence.parts[at].astype(float), posinf=1e30).clip(min=0)
        return View(stream.channels, values, low, high, parts, self.batch.kinds[at[0]] == Kind.COUNTER)


def _any_channel(flags: Flags | None, index: int, count: int) -> list[bool]:
    return [False] * count if flags is None else list(np.asarray(flags[index, :count].any(axis=1)).tolist())
