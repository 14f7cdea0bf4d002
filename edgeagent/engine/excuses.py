"""Applies a notebook to a round: takes accepted patterns out of the evidence, and notes each alert's own.

Only streams with a row that could raise an alert come here. Each row is treated by itself, so how rows are
batched changes nothing.
"""

from dataclasses import replace

import numpy as np

from edgeagent.alerts.lifecycle import ONSET_ROWS
from edgeagent.api import Arrays, Flags
from edgeagent.engine.bank import Bank, Ints
from edgeagent.engine.case import Case
from edgeagent.engine.history import History
from edgeagent.engine.intake import Round
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.patterns import Pattern, Sighting
from edgeagent.engine.scorer import Scorer, Verdict
from edgeagent.engine.stream import Stream

RECENT_ROWS, REMEMBERED_ROWS = 16, 128
LEARN_AFTER_ROWS = 2000  # an accepted pattern that lasts this long is the stream's new level
BREAK_ROWS = 64  # without the pattern, after which it has not lasted


def start() -> Arrays:
    return {"excused_from": np.array(0), "excused_to": np.array(-BREAK_ROWS)}


class Excuses:
    def __init__(self, notebook: Notebook, scorer: Scorer, history: History, bank: Bank) -> None:
        """`bank` is the judge's, with the hard limits and the arrays of `start`."""
        self.notebook, self._scorer, self._history, self._bank = notebook, scorer, history, bank

    def apply(self, case: Case, stream: Stream, index: int) -> bool:
        """Returns whether the stream's rows are to be judged at all."""
        round, high = case.round, np.flatnonzero(case.verdict.score[index] > 1)
        if stream.name in self.notebook.muted:
            rows = round.rows[index, : round.counts[index]]
            places = self._history.held(stream.slot, rows[rows >= stream.profile.warmup_rows])
            self._history.bank["unlearned"][places] = False
            return False
        if not (patterns := list(self.notebook.accepted.get(stream.name, {}).values())):
            return True
        if len(high):
            self._excuse_scores(case, stream, index, high, patterns)
        if case.frozen is not None:
            resting = {name for pattern in patterns for name in pattern.frozen}
            case.frozen[index] &= [name not in resting for name in stream.channels]
        if case.breached is not None:
            for column in np.flatnonzero(case.breached[index].any(axis=0)):
                name, levels = stream.channels[column], round.levels[index, :, column]
                limits = self._bank["low"][stream.slot, column], self._bank["high"][stream.slot, column]
                for pattern in patterns:
                    case.breached[index, :, column] &= ~pattern.allows(name, levels, *limits)
        return True

    def note(self, case: Case, stream: Stream, index: int, firing: dict[str, list[int]]) -> None:
        """Add to each alert's pattern the rows on which it was firing. Call it once they are marked."""
        for id, rows in firing.items():
            self._note(id, case, stream, index, np.array(rows))
            if id in self.notebook.faults:
                self._history.hide_alerts(stream.slot)

    def _note(self, id: str, case: Case, stream: Stream, index: int, firing: Ints) -> None:
        pattern = self.notebook.patterns.setdefault(id, Pattern())
        if len(high := firing[case.verdict.score[index, firing] > 1]):
            pattern.widen(seen := self._sighting(case.round, case.verdict, stream, index, high))
            if any(fault.recurs(seen) for fault in self.notebook.condemned.get(stream.name, {}).values()):
                self.notebook.faults.add(id)
        if case.breached is not None:
            beyond, levels = case.breached[index, firing], case.round.levels[index, firing]
            for column in np.flatnonzero(beyond.any(axis=0)):
                pattern.add_breach(stream.channels[column], *levels[beyond[:, column], column])

    def _excuse_scores(
        self, case: Case, stream: Stream, index: int, high: Ints, patterns: list[Pattern]
    ) -> None:
        verdict = case.verdict
        seen = self._sighting(case.round, verdict, stream, index, high)
        explained: Flags = np.logical_or.reduce([pattern.explains(seen) for pattern in patterns])
        if not (excused := explained.any(axis=1)).any():
            return
        left = np.where(explained, 0, seen.blame)[excused]
        verdict.score[index, high[excused]] = left.max(axis=1)
        if not case.owns_parts:  # a detector's arrays may be shared or read-only
            evidence = replace(verdict.evidence, parts=verdict.evidence.parts.astype(float))
            case.verdict, case.owns_parts = replace(verdict, evidence=evidence), True
        case.verdict.evidence.parts[index, high[excused]] = left
        self._mark(stream, case.round.rows[index, high[excused]])

    def _mark(self, stream: Stream, rows: Ints) -> None:
        """For learning, excused rows count as an alert's. Those of a pattern that has lasted are adopted."""
        slot, since, last = stream.slot, self._bank["excused_from"], self._bank["excused_to"]
        begins = np.diff(rows, prepend=last[slot]) >= BREAK_ROWS
        began = np.maximum.accumulate(np.where(begins, rows, since[slot]))
        since[slot], last[slot] = began[-1], rows[-1]
        for row in rows[begins].tolist():
            self._history.mark(slot, row - ONSET_ROWS, row, normal=False)
        has_lasted = (rows - began >= LEARN_AFTER_ROWS) & stream.profile.adopt
        self._history.mark_rows(slot, rows[~has_lasted], normal=False)
        self._history.mark_rows(slot, rows[has_lasted], normal=True)

    def _sighting(self, round: Round, verdict: Verdict, stream: Stream, index: int, rows: Ints) -> Sighting:
        batch, values = round.batch, round.batch.values[index, rows]
        back = np.arange(min(batch.context, REMEMBERED_ROWS) + 1)
        remembered = batch.history[index, batch.context + rows[:, None] - back]
        recent = remembered[:, :RECENT_ROWS]
        low, high = (
            np.where(np.isfinite(bound), bound, values)
            for bound in self._scorer.expected_range(stream.slot, verdict.evidence, (index, rows))
        )
        parts = np.nan_to_num(verdict.evidence.parts[index, rows].astype(float), posinf=1e30).clip(min=1e-30)
        return Sighting(
            stream.channels,
            values,
            recent.min(axis=1),
            recent.max(axis=1),
            remembered.min(axis=1),
            remembered.max(axis=1),
            (low + high) / 2,
            (high - low) / 2,
            verdict.score[index, rows, None] * parts / parts.max(axis=1, keepdims=True),
            self._scorer.calibration["centre"][stream.slot],
            self._scorer.calibration["scale"][stream.slot],
        )
