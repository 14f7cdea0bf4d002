"""Streams that share a profile and a channel count, and so are scored together.

Rows go through in rounds. No round crosses a stream's next lesson, and whatever bears on scores
changes only there. That is why scores do not depend on how rows are batched.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Floats
from edgeagent.engine import channels, trace
from edgeagent.engine.bank import Bank, Ints
from edgeagent.engine.intake import Intake, Round
from edgeagent.engine.judge import Judge
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.outcome import Outcome, Scored
from edgeagent.engine.profile import Profile
from edgeagent.engine.schedule import Schedule
from edgeagent.engine.scorer import DetectorError, Scorer, Verdict
from edgeagent.engine.stream import Stream

ROUND_CELLS = 2**17  # values per round: bounds a detector's working memory
LESSON_CELLS = 2**16

Saved = dict[str, Arrays]


class Failure(NamedTuple):
    stream: Stream
    rows_done: int
    cause: str


class Group:
    def __init__(self, profile: Profile, width: int, timed: bool, notebook: Notebook | None) -> None:
        self._profile, self._width = profile, width
        self._intake, self._scorer = Intake(profile, width, timed), Scorer(profile, width)
        self._judge = Judge(profile, width, self._scorer, self._intake.history, notebook)
        self._schedule = Schedule(profile, width)
        self._trace = notebook and Bank(trace.start, width)
        self._banks = {
            "history": self._intake.history.bank,
            "channels": self._intake.channels,
            "stuck": self._intake.stuck,
            "alerting": self._judge.bank,
            "schedule": self._schedule.bank,
            "calibration": self._scorer.calibration,
            "detector": self._scorer.state,
        } | ({"trace": self._trace} if self._trace else {})
        self.streams: dict[int, Stream] = {}
        self._free: list[int] = []

    def add(self, stream: Stream, saved: Saved) -> None:
        slot = stream.slot = self._free.pop() if self._free else len(self.streams)
        self.streams[slot] = stream
        for name, bank in self._banks.items():
            bank.fill(slot, saved.get(name, {}))
        if not saved:
            self._intake.begin(slot)
        self._intake.read_names(stream)
        self._judge.set_limits(stream)

    def read(self, stream: Stream) -> Saved:
        return {name: bank.read(stream.slot) for name, bank in self._banks.items()}

    def remove(self, stream: Stream) -> None:
        del self.streams[stream.slot]
        self._free.append(stream.slot)
        stream.slot = -1

    def attend(self, stream: Stream) -> None:
        self._judge.attend(stream)

    def disown(self, stream: Stream, names: Collection[str]) -> None:
        """Take back what the detector has learned from these channels' alerts, and is about to."""
        detector, slots = self._profile.detector, np.array([stream.slot])
        self._intake.history.hide_alerts(stream.slot)
        rows = self._intake.history.bank["rows"][slots]
        if not detector.from_alerts or rows[0] <= self._profile.warmup_rows:
            return
        for channel in np.flatnonzero([name in names for name in stream.channels]).tolist():
            self._scorer.state.reset_channel(stream.slot, channel, detector.from_alerts)
        # Its last lesson again, with no row to learn, has it draw its conclusions anew.
        delay = detector.learn_delay + rows % self._profile.interval(rows)
        batch, normal = self._intake.lesson(slots, detector.learn_every, delay)
        with suppress(DetectorError):  # the next real lesson deals with that
            self._scorer.learn(slots, batch, np.zeros_like(normal), rows, np.zeros(1, bool))

    def last_score(self, stream: Stream) -> float:
        return float(self._trace["score"][stream.slot]) if self._trace else np.nan

    def rows_seen(self, stream: Stream) -> int:
        return int(self._intake.history.bank["rows"][stream.slot])

    def feed(
        self, slots: Ints, lengths: Ints, times: Floats, values: Floats, outcome: Outcome
    ) -> tuple[Scored, list[Failure]]:
        """Score `lengths` rows for each of `slots`, laid end to end in `times` and `values`."""
        values = channels.in_range(np.ascontiguousarray(values))  # or every round would copy them all
        scored = Scored.blank(len(times))
        ends = np.cumsum(lengths)
        cursor, failures = ends - lengths, []
        longest = min(int(lengths.max()), self._profile.longest_interval)
        most_streams = max(ROUND_CELLS // (self._width * longest), 1)
        while (active := np.flatnonzero(cursor < ends)[:most_streams]).size:
            chosen = slots[active]
            reach = self._schedule.reach(chosen, self._intake.history.bank["rows"][chosen])
            most_rows = max(ROUND_CELLS // (self._width * len(active)), longest)
            most = np.minimum(np.minimum(reach, most_rows), (ends - cursor)[active])
            round = self._intake.prepare(chosen, cursor[active], most, times, values)
            try:
                evidence = self._scorer.examine(chosen, round.batch, round.real)
                if (fewer := self._schedule.shortened(round, evidence.novel)) is not None:
                    round = self._intake.prepare(chosen, cursor[active], fewer, times, values)
                verdict = self._scorer.accept(chosen, round.batch, round.real, round.rows, evidence)
                self._conclude(round, verdict, scored, outcome)
                cursor[active] += round.counts
                if (due := self._schedule.due(round, verdict.evidence.novel, reach)).any():
                    self._learn(chosen[due])
            except DetectorError as error:
                for index in np.flatnonzero(np.isin(slots, list(error.causes))):
                    slot, done = slots[index], int(lengths[index] - ends[index] + cursor[index])
                    failures.append(Failure(self.streams[slot], done, error.causes[slot]))
                    cursor[index] = ends[index]
        return scored, failures

    def _conclude(self, round: Round, verdict: Verdict, scored: Scored, outcome: Outcome) -> None:
        self._intake.keep(round)
        judged = round.real & (round.rows >= self._profile.warmup_rows)
        verdict.score[~judged] = 0
        positions = round.positions[judged]
        for name, detail in verdict.evidence.details.items():
            if name not in scored.details:
                scored.details[name] = np.full_like(scored.score, np.nan)
            scored.details[name][positions] = detail[judged]
        alerting = self._judge.review(round, verdict, judged, self.streams, outcome.alerts)
        scored.score[positions] = verdict.score[judged]  # by now without what operators have accepted
        if self._trace:
            trace.record(self._trace, self._scorer, round, verdict, judged)
        scored.alerting[round.positions[alerting]] = True
        outcome.rows_scored += len(positions)
        learning = round.slots[round.rows[:, 0] <= self._profile.warmup_rows].tolist()
        outcome.changed.update(self.streams[slot].name for slot in learning)

    def _learn(self, due: Ints) -> None:
        seen = self._intake.history.bank["rows"][due]
        intervals = self._profile.interval(seen)
        causes: dict[int, str] = {}
        for interval, part in _classes(intervals, LESSON_CELLS // self._width):
            slots, rows = due[part], seen[part]
            for slot, channel in self._intake.settle(slots, interval):
                self._scorer.state.reset_channel(slot, channel)
                self._scorer.calibration.reset_channel(slot, channel)
            delay = np.where(rows > self._profile.warmup_rows, self._profile.detector.learn_delay, 0)
            batch, normal = self._intake.lesson(slots, interval, delay)
            batch = replace(batch, rested=self._schedule.bank["rested"][slots, None])
            try:
                self._scorer.learn(slots, batch, normal, rows, self._judge.bank["adopting"][slots])
            except DetectorError as error:
                causes |= error.causes
        if causes:
            raise DetectorError(causes)


def _classes(intervals: Ints, most_rows: int) -> Iterator[tuple[int, Ints]]:
    """Streams that can have their lesson together."""
    for interval in set(intervals.tolist()):
        alike, size = np.flatnonzero(intervals == interval), max(most_rows // interval, 1)
        for first in range(0, len(alike), size):
            yield interval, alike[first : first + size]
