"""Streams that share a profile and a channel count, and so are scored together.

Rows go through in rounds. No round crosses a stream's next learning point, and whatever bears on scores
changes only at those points. That is why scores do not depend on how rows are batched.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, Floats, Kind, State
from edgeagent.engine import channels, stuck
from edgeagent.engine.bank import Bank, Ints
from edgeagent.engine.history import History
from edgeagent.engine.judge import Judge
from edgeagent.engine.outcome import Outcome, Scored
from edgeagent.engine.profile import Profile
from edgeagent.engine.scorer import DetectorError, Scorer
from edgeagent.engine.stream import Stream

ROUND_CELLS = 2**17  # values per round: bounds a detector's working memory
AGE_PER_INTERVAL = 16  # the learning interval doubles when a stream is this many doubled intervals old

Saved = dict[str, Arrays]


class Failure(NamedTuple):
    stream: Stream
    rows_done: int
    cause: str


def _start_alerting(count: int) -> Arrays:
    flags = {name: np.array(False) for name in ("busy", "adopting")}
    return flags | {"low": np.full(count, -np.inf), "high": np.full(count, np.inf)}


class Group:
    def __init__(self, profile: Profile, width: int, timed: bool) -> None:
        self._profile, self._width, self._timed = profile, width, timed
        detector = self._detector = profile.detector
        self._longest_interval = max(detector.learn_every, detector.learn_every_at_most)
        self._history = History(width, detector.context + self._longest_interval + detector.learn_delay)
        self._scorer = Scorer(profile, width)
        self._counters = profile.calibration.get("counters")
        self._channels, self._stuck = Bank(channels.start, width), Bank(stuck.start, width)
        self._alerting = Bank(_start_alerting, width)
        self._banks = {
            "history": self._history.bank,
            "channels": self._channels,
            "stuck": self._stuck,
            "alerting": self._alerting,
            "calibration": self._scorer.calibration,
            "detector": self._scorer.state,
        }
        self.streams: dict[int, Stream] = {}
        self._free: list[int] = []

    def add(self, stream: Stream, saved: Saved) -> None:
        slot = stream.slot = self._free.pop() if self._free else len(self.streams)
        self.streams[slot] = stream
        for name, bank in self._banks.items():
            bank.fill(slot, saved.get(name, {}))
        if self._counters is not None and not saved:
            self._channels["kind"][slot, self._counters] = Kind.COUNTER
            self._channels["rate"][slot] = self._profile.calibration["centre"]
            self._channels["interval"][slot] = self._profile.calibration["interval"]
        limits = {name.casefold(): limit for name, limit in self._profile.limits.items()}
        for column, name in enumerate(stream.channels):
            limit = limits.get(name.casefold())
            self._alerting["low"][slot, column] = limit.low if limit else -np.inf
            self._alerting["high"][slot, column] = limit.high if limit else np.inf

    def read(self, stream: Stream) -> Saved:
        return {name: bank.read(stream.slot) for name, bank in self._banks.items()}

    def remove(self, stream: Stream) -> None:
        del self.streams[stream.slot]
        self._free.append(stream.slot)
        stream.slot = -1

    def attend(self, stream: Stream) -> None:
        self._alerting["busy"][stream.slot] = not stream.watch.lifecycle.idle or "stuck" in stream.watch.open
        self._alerting["adopting"][stream.slot] = stream.watch.lifecycle.adopting

    def rows_seen(self, stream: Stream) -> int:
        return int(self._history.bank["rows"][stream.slot])

    def feed(
        self, slots: Ints, lengths: Ints, times: Floats, values: Floats, outcome: Outcome
    ) -> tuple[Scored, list[Failure]]:
        """Score `lengths` rows for each of `slots`, laid end to end in `times` and `values`."""
        values = channels.in_range(values)
        if (missing := np.isnan(values)).any():
            outcome.causes["row with a missing channel"] += int(missing.any(axis=1).sum())
        scored = Scored(np.full(len(times), np.nan), np.zeros(len(times), bool), {})
        ends = np.cumsum(lengths)
        cursor, failures = ends - lengths, []
        most_streams = max(ROUND_CELLS // (self._width * min(int(lengths.max()), self._longest_interval)), 1)
        while (active := np.flatnonzero(cursor < ends)[:most_streams]).size:
            chosen = slots[active]
            rows = self._history.bank["rows"][chosen]
            until_learning = self._until_learning(rows)
            take = np.minimum(until_learning, (ends - cursor)[active])
            try:
                take = self._round(chosen, cursor[active], take, times, values, scored, outcome)
                cursor[active] += take
                if (due := take == until_learning).any():
                    self._learn_due(chosen[due])
            except DetectorError as error:
                for index in np.flatnonzero(np.isin(slots, list(error.causes))):
                    slot, done = slots[index], int(lengths[index] - ends[index] + cursor[index])
                    failures.append(Failure(self.streams[slot], done, error.causes[slot]))
                    cursor[index] = ends[index]
        return scored, failures

    def _interval(self, rows: Ints) -> Ints:
        shortest = self._detector.learn_every
        doublings = np.log2(np.maximum(rows // (AGE_PER_INTERVAL * shortest), 1)).astype(np.intp)
        interval: Ints = np.minimum(shortest << doublings, self._longest_interval)
        return interval

    def _until_learning(self, rows: Ints) -> Ints:
        interval, until_ready = self._interval(rows), self._profile.warmup_rows - rows
        until = interval - rows % interval
        if self._profile.channels is not None and not self._profile.calibrates:
            return until
        return np.where(until_ready > 0, np.minimum(until, until_ready), until)

    def _round(
        self,
        slots: Ints,
        first: Ints,
        take: Ints,
        times: Floats,
        values: Floats,
        scored: Scored,
        outcome: Outcome,
    ) -> Ints:
        """Score up to `take` rows of each stream from position `first` on. Returns how many it did."""
        state = self._channels.select(slots)
        if np.isnan(state["level"]).any():
            take = self._meet_new_channels(slots, state["level"], values[_positions(first, take)], take)
        positions = _positions(first, take)
        offsets = np.arange(positions.shape[1])
        real, times = offsets < take[:, None], times[positions]
        seen = self._history.bank["rows"][slots]
        rows = seen[:, None] + offsets
        readings = channels.condition(values.take(positions, axis=0), times, real, state)
        batch = self._batch(slots, seen, readings, times, state)
        verdict = self._scorer.score(slots, batch, real, rows)
        state.commit()
        self._history.append(
            slots, real, values=batch.values, present=batch.present, times=times, unlearned=real
        )

        judged = real & (rows >= self._profile.warmup_rows)
        verdict.score[~judged] = 0
        scored.score[positions[judged]] = verdict.score[judged]
        outcome.rows_scored += int(judged.sum())
        for name, detail in verdict.evidence.details.items():
            scored.details.setdefault(name, np.full(len(values), np.nan))[positions[judged]] = detail[judged]

        pauses = self._stuck.select(slots)
        frozen = stuck.find(readings, pauses)
        pauses.commit()
        limits = breached = None
        attention = self._alerting["busy"][slots] | (verdict.score > 1).any(axis=1)
        if frozen is not None:
            frozen &= judged[:, :, None]
            attention |= frozen.any(axis=(1, 2))
        if self._profile.limits:
            limits = self._alerting["low"][slots], self._alerting["high"][slots]
            breached = (readings.levels < limits[0][:, None]) | (readings.levels > limits[1][:, None])
            breached &= ~np.isnan(state["level"])[:, None]
            attention |= breached.any(axis=(1, 2))
        judge = Judge(
            self._scorer,
            self._history,
            batch,
            verdict,
            readings.levels,
            frozen,
            breached,
            limits,
            outcome.alerts,
        )
        for index in np.flatnonzero(attention).tolist():
            stream, count = self.streams[slots[index]], int(take[index])
            scored.alerting[first[index] : first[index] + count] = judge.walk(stream, index, count)
            self.attend(stream)
        learning = slots[seen <= self._profile.warmup_rows].tolist()
        outcome.changed.update(self.streams[slot].name for slot in learning)
        return take

    def _meet_new_channels(self, slots: Ints, levels: Floats, raw: Floats, take: Ints) -> Ints:
        """Stop just short of a channel's first reading, so that filling in its past is no look-ahead."""
        first_readings = np.isnan(levels)[:, None] & ~np.isnan(raw)
        for index, channel in np.argwhere(first_readings[:, 0]):
            levels[index, channel] = raw[index, 0, channel]
            slot = slots[index]
            counter = self._channels["kind"][slot, channel] == Kind.COUNTER
            start = self._channels["rate"][slot, channel] if counter else raw[index, 0, channel]
            self._history.restart_channel(slot, channel, start)
        later = np.asarray((first_readings & ~first_readings[:, :1]).any(axis=2))
        return np.where(later.any(axis=1), later.argmax(axis=1), take)

    def _batch(
        self, slots: Ints, seen: Ints, readings: channels.Readings, times: Floats, state: State
    ) -> Batch:
        context, values = self._detector.context, readings.values
        if self._profile.channels is not None and (unseen := np.isnan(state["level"])).any():
            values = np.where(unseen[:, None], self._scorer.calibration["centre"][slots][:, None], values)
        places = self._history.places(slots, seen - context, context)
        return Batch(
            np.concatenate([self._history.read("values", places), values], axis=1),
            np.concatenate([self._history.read("present", places), readings.present], axis=1),
            times,
            self._timed,
            state["kind"],
            channels.steps(state),
            context,
        )

    def _learn_due(self, slots: Ints) -> None:
        intervals = self._interval(self._history.bank["rows"][slots])
        causes: dict[int, str] = {}
        for interval in set(intervals.tolist()):
            try:
                self._learn(slots[intervals == interval], interval)
            except DetectorError as error:
                causes |= error.causes
        if causes:
            raise DetectorError(causes)

    def _learn(self, slots: Ints, count: int) -> None:
        history, context = self._history, self._detector.context
        rows = history.bank["rows"][slots]
        state = self._settle_channels(slots, rows, count)
        delay = np.where(rows > self._profile.warmup_rows, self._detector.learn_delay, 0)
        places = history.places(slots, rows - delay - count - context, context + count)
        new = places[:, context:]
        normal: Flags = history.read("unlearned", new)
        history.write("unlearned", new, False)
        batch = Batch(
            history.read("values", places),
            history.read("present", places),
            history.read("times", new),
            self._timed,
            state["kind"],
            channels.steps(state),
            context,
        )
        self._scorer.learn(slots, batch, normal, rows, self._alerting["adopting"][slots])

    def _settle_channels(self, slots: Ints, rows: Ints, count: int) -> State:
        state, pauses = self._channels.select(slots), self._stuck.select(slots)
        flipped = channels.settle(state, self._counters)
        places = self._history.places(slots, rows - count, count)
        recent, present = self._history.read("values", places), self._history.read("present", places)
        stuck.settle(pauses, state, recent, present)
        pauses.commit()
        state.commit()
        for index, channel in np.argwhere(flipped):
            slot, read = slots[index], present[index, :, channel]
            start = self._channels["level"][slot, channel]
            if state["kind"][index, channel] == Kind.COUNTER:
                times = self._history.read("times", places[index])
                start, interval = channels.usual_rate(recent[index, read, channel], times[read])
                self._channels["rate"][slot, channel], self._channels["interval"][slot, channel] = (
                    start,
                    interval,
                )
                self._channels["read_at"][slot, channel] = times[read][-1] if read.any() else times[-1]
            self._history.restart_channel(slot, channel, start)
            for bank in (self._scorer.state, self._scorer.calibration, self._stuck):
                bank.reset_channel(slot, channel)
        return self._channels.select(slots)


def _positions(first: Ints, take: Ints) -> Ints:
    """Each stream's `take` positions from `first` on, padded by repeating its last."""
    positions: Ints = first[:, None] + np.minimum(np.arange(take.max()), take[:, None] - 1)
    return positions
