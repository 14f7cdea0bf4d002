"""Walks a group's scored rows through the alert life cycle. Calm streams cost no Python per row."""

from collections.abc import Mapping

import numpy as np

from edgeagent.alerts.explain import Explanation, View, explain_anomaly, explain_breach, explain_stuck
from edgeagent.alerts.lifecycle import ONSET_ROWS, Change
from edgeagent.alerts.message import Alert, Reason, Severity, moment
from edgeagent.alerts.spread import culprits_by_row
from edgeagent.api import Arrays, Flags, Kind
from edgeagent.engine import excuses
from edgeagent.engine.bank import Bank
from edgeagent.engine.case import Case
from edgeagent.engine.history import History
from edgeagent.engine.intake import Round
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.profile import Profile
from edgeagent.engine.scorer import Scorer, Verdict
from edgeagent.engine.stream import Stream
from edgeagent.settings import limit_of

At = tuple[int, int]  # a stream's index in the round, and a row


def _start(channels: int) -> Arrays:
    flags = {name: np.array(False) for name in ("busy", "adopting")} | excuses.start()
    return flags | {"low": np.full(channels, -np.inf), "high": np.full(channels, np.inf)}


class Judge:
    def __init__(
        self, profile: Profile, width: int, scorer: Scorer, history: History, notebook: Notebook | None
    ) -> None:
        self._limits = profile.limits
        self._scorer, self._history = scorer, history
        self.bank = Bank(_start, width)
        self._excuses = excuses.Excuses(notebook, scorer, history, self.bank) if notebook else None

    def set_limits(self, stream: Stream) -> None:
        for column, name in enumerate(stream.channels):
            limit = limit_of(name, self._limits)
            self.bank["low"][stream.slot, column] = limit.low if limit else -np.inf
            self.bank["high"][stream.slot, column] = limit.high if limit else np.inf

    def attend(self, stream: Stream) -> None:
        is_muted = self._excuses is not None and stream.name in self._excuses.notebook.muted
        is_open = not stream.watch.lifecycle.idle or "stuck" in stream.watch.open
        self.bank["busy"][stream.slot] = is_open or is_muted
        self.bank["adopting"][stream.slot] = stream.watch.lifecycle.adopting

    def review(
        self,
        round: Round,
        verdict: Verdict,
        judged: Flags,
        streams: Mapping[int, Stream],
        alerts: list[Alert],
    ) -> Flags:
        """Judge rows that are already in the history. Returns which are alerting, (S, T)."""
        slots, frozen, breached = round.slots, None, None
        attention = self.bank["busy"][slots] | (verdict.score > 1).any(axis=1)
        if round.frozen is not None:
            frozen = round.frozen & judged[:, :, None]
            attention |= frozen.any(axis=(1, 2))
        if self._limits:
            low, high = self.bank["low"][slots, None], self.bank["high"][slots, None]
            breached = (round.levels < low) | (round.levels > high)
            attention |= breached.any(axis=(1, 2))
        case, alerting = Case(round, verdict, frozen, breached, alerts), np.zeros_like(judged)
        for index in np.flatnonzero(attention).tolist():
            stream = streams[slots[index]]
            if not self._excuses or self._excuses.apply(case, stream, index):
                self._walk(case, stream, index, alerting[index])
                self.attend(stream)
        return alerting

    def _walk(self, case: Case, stream: Stream, index: int, alerting: Flags) -> None:
        lifecycle, open_alerts = stream.watch.lifecycle, stream.watch.open
        first, count = int(case.round.rows[index, 0]), int(case.round.counts[index])
        breaches, freezes = _any_channel(case.breached, index, count), _any_channel(case.frozen, index, count)
        scores, times = case.verdict.score[index, :count].tolist(), case.round.batch.times[index].tolist()
        culprits = culprits_by_row(
            case.verdict.score[index, :count], case.verdict.evidence.parts[index, :count]
        )
        excluded: list[int] = []
        adopted: list[int] = []
        firing: dict[str, list[int]] = {}  # rows, by alert
        faults = self._excuses.notebook.faults if self._excuses else ()
        for row, score in enumerate(scores):
            if freezes[row] != ("stuck" in open_alerts):
                self._toggle_stuck(case, stream, (index, row))
            is_fault = "anomaly" in open_alerts and open_alerts["anomaly"].id in faults
            may_adopt = stream.profile.adopt and not is_fault
            change = lifecycle.advance(
                score, times[row], breaches[row], stream.timed, may_adopt, culprits[row]
            )
            if change is Change.ADOPTING:
                excluded.clear()
                self._history.mark(stream.slot, first + row - lifecycle.rows, first + row, normal=True)
            elif change is not None:
                self._announce(case, stream, (index, row), change)
                if change is Change.FIRED:
                    self._history.mark(stream.slot, first + row - ONSET_ROWS, first + row, normal=False)
            if lifecycle.firing or freezes[row]:
                alerting[row] = True
                if lifecycle.firing:
                    (adopted if lifecycle.adopting else excluded).append(first + row)
            if self._excuses and "anomaly" in open_alerts:
                firing.setdefault(open_alerts["anomaly"].id, []).append(row)
        for rows, normal in ((excluded, False), (adopted, True)):
            self._history.mark_rows(stream.slot, np.array(rows, np.intp), normal)
        # A detector learns habits from alerts, so it is not shown those that an operator has called a fault.
        for rows in (firing[id] for id in firing if id in faults):
            hidden = first + np.arange(rows[0] - ONSET_ROWS, rows[-1] + 1)
            self._history.bank["alerting"][self._history.held(stream.slot, hidden)] = False
        if self._excuses:
            self._excuses.note(case, stream, index, firing)

    def _announce(self, case: Case, stream: Stream, at: At, change: Change) -> None:
        watch, when = stream.watch, moment(case.round.batch.times[at], stream.timed)
        if change in (Change.FIRED, Change.ESCALATED):
            severity: Severity = "critical" if watch.lifecycle.critical else "warning"
            score = max(case.verdict.score[at], 1)
            case.alerts.append(watch.fire("anomaly", when, score, severity, self._explain(case, stream, at)))
        else:
            reason: Reason = "adopted" if change is Change.ADOPTED else "recovered"
            case.alerts.append(watch.resolve("anomaly", when, reason))

    def _toggle_stuck(self, case: Case, stream: Stream, at: At) -> None:
        when = moment(case.round.batch.times[at], stream.timed)
        if case.frozen is None or "stuck" in stream.watch.open:
            case.alerts.append(stream.watch.resolve("stuck", when, "recovered"))
        else:
            view = self._view(case, stream, at)._replace(parts=case.frozen[at].astype(float))
            case.alerts.append(stream.watch.fire("stuck", when, 1, "warning", explain_stuck(view)))

    def _explain(self, case: Case, stream: Stream, at: At) -> Explanation:
        view = self._view(case, stream, at)
        if case.breached is None or not case.breached[at].any():
            return explain_anomaly(view)
        low, high = self.bank["low"][stream.slot], self.bank["high"][stream.slot]
        parts = case.breached[at].astype(float)
        return explain_breach(view._replace(values=case.round.levels[at], low=low, high=high, parts=parts))

    def _view(self, case: Case, stream: Stream, at: At) -> View:
        evidence, batch = case.verdict.evidence, case.round.batch
        low, high = (
            np.where(np.isfinite(bound), bound, batch.values[at])
            for bound in self._scorer.expected_range(stream.slot, evidence, at)
        )
        parts = np.nan_to_num(evidence.parts[at].astype(float), posinf=1e30).clip(min=0)
        return View(stream.channels, batch.values[at], low, high, parts, batch.kinds[at[0]] == Kind.COUNTER)


def _any_channel(flags: Flags | None, index: int, count: int) -> list[bool]:
    return [False] * count if flags is None else list(np.asarray(flags[index, :count].any(axis=1)).tolist())
