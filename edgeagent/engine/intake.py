"""A group's way from raw rows to the batches that its detector scores and learns from."""

from dataclasses import dataclass, replace

import numpy as np

from edgeagent.api import Batch, Flags, Floats, Kind, State
from edgeagent.engine import channels, people, stuck
from edgeagent.engine.bank import Bank, Ints, Selection
from edgeagent.engine.history import History
from edgeagent.engine.profile import Profile
from edgeagent.engine.runs import gather, joined
from edgeagent.engine.stream import Stream

_READINGS = ("values", "present")


@dataclass(slots=True)
class Round:
    """The next few rows of several streams, padded to equal length."""

    slots: Ints  # (S,)
    counts: Ints  # (S,) rows that are not padding
    positions: Ints  # (S, T) in the rows that were fed
    rows: Ints  # (S, T) each row's number in its stream
    real: Flags  # (S, T)
    batch: Batch
    levels: Floats  # (S, T, C) as read, counters too; NaN before a channel's first reading
    frozen: Flags | None  # (S, T, C)
    pending: tuple[Selection, ...]  # committed once the detector has taken the rows


class Intake:
    def __init__(self, profile: Profile, width: int, timed: bool) -> None:
        self._profile, self._timed, self._context = profile, timed, profile.detector.context
        self.history = History(width, self._context + profile.longest_interval + profile.detector.learn_delay)
        self.channels, self.stuck = Bank(channels.start, width), Bank(stuck.start, width)

    def begin(self, slot: int) -> None:
        """Give a new stream what its model knows of the channels."""
        if known := self._profile.calibration:
            self.channels["kind"][slot, known["counters"]] = Kind.COUNTER
            self.channels["rate"][slot] = known["centre"]
            self.channels["interval"][slot] = known["interval"]

    def read_names(self, stream: Stream) -> None:
        for column, name in enumerate(stream.channels):
            self.channels["set_by_hand"][stream.slot, column] = people.set_by_hand(name)
            self.channels["switched_by_hand"][stream.slot, column] = people.switched_by_hand(
                stream.name, name
            )

    def prepare(self, slots: Ints, first: Ints, most: Ints, times: Floats, values: Floats) -> Round:
        """Up to `most` rows of each stream, from position `first` on."""
        state, pauses, counts = self.channels.select(slots), self.stuck.select(slots), most
        if unseen := np.isnan(state["level"]).any():
            counts = self._meet_new_channels(slots, state["level"], values[_positions(first, most)], most)
        positions = _positions(first, counts)
        offsets, seen = np.arange(positions.shape[1]), self.history.bank["rows"][slots]
        real, times = offsets < counts[:, None], times[positions]
        readings = channels.condition(gather(values, positions), times, real, state)
        stale, frozen = stuck.find(readings, pauses)
        levels, given = readings.levels, readings.values
        if unseen:
            unread = np.isnan(state["level"])[:, None]
            levels = np.where(unread, np.nan, levels)
            given = np.where(unread, self._profile.calibration.get("centre", 0), given)
        present = readings.present if stale is None else readings.present & ~stale
        places = self.history.places(slots, seen - self._context, self._context)
        batch = self._batch(
            joined(self.history.read("values", places), given),
            joined(self.history.read("present", places), present),
            times,
            state,
        )
        return Round(
            slots, counts, positions, seen[:, None] + offsets, real, batch, levels, frozen, (state, pauses)
        )

    def keep(self, round: Round) -> None:
        for selection in round.pending:
            selection.commit()
        batch, real = round.batch, round.real
        rows = {"values": batch.values, "present": batch.present, "times": batch.times}
        self.history.append(round.slots, real, **rows, unlearned=real, alerting=~real)

    def settle(self, slots: Ints, count: int) -> list[tuple[int, int]]:
        """Draw conclusions after `count` more rows. Returns the slots and channels that changed meaning."""
        state, pauses = self.channels.select(slots), self.stuck.select(slots)
        flipped = channels.settle(state, self._profile.calibration.get("counters"), pauses["pauses"])
        places = self.history.places(slots, self.history.bank["rows"][slots] - count, count)
        stuck.settle(pauses, state, self.history.read("values", places), self.history.read("present", places))
        pauses.commit()
        state.commit()
        changed = list(zip(*flipped.nonzero(), strict=True))
        for index, channel in changed:
            self._restart_channel(slots[index], channel, places[index])
        return [(slots[index], channel) for index, channel in changed]

    def lesson(self, slots: Ints, count: int, delay: Ints) -> tuple[Batch, Flags]:
        """The `count` rows that ended `delay` rows ago, and which of them may be learned."""
        history, length = self.history, self._context + count
        places = history.places(slots, history.bank["rows"][slots] - delay - length, length)
        old, new = places[:, : self._context], places[:, self._context :]
        normal = history.read("unlearned", new)
        history.write("unlearned", new, False)
        values, present = (joined(history.read(name, old), history.read(name, new)) for name in _READINGS)
        batch = self._batch(values, present, history.read("times", new), self.channels.select(slots))
        return replace(batch, alerting=history.read("alerting", new), adopt=self._profile.adopt), normal

    def _batch(self, values: Floats, present: Flags, times: Floats, state: State) -> Batch:
        return Batch(values, present, times, self._timed, state["kind"], channels.steps(state), self._context)

    def _meet_new_channels(self, slots: Ints, levels: Floats, raw: Floats, most: Ints) -> Ints:
        """Stop just short of a channel's first reading, so that filling in its past is no look-ahead."""
        first_readings = np.isnan(levels)[:, None] & ~np.isnan(raw)
        for index, channel in np.argwhere(first_readings[:, 0]):
            at = slots[index], channel
            levels[index, channel] = level = raw[index, 0, channel]
            counter = self.channels["kind"][at] == Kind.COUNTER
            self.history.restart_channel(*at, self.channels["rate"][at] if counter else level)
        later = np.asarray((first_readings & ~first_readings[:, :1]).any(axis=2))
        return np.where(later.any(axis=1), later.argmax(axis=1), most)

    def _restart_channel(self, slot: int, channel: int, recent: Ints) -> None:
        """A channel turned out to be a counter, or not to be one after all."""
        at, history = (slot, channel), self.history
        start = self.channels["level"][at]
        if self.channels["kind"][at] == Kind.COUNTER:
            read = recent[history.read("present", recent[None])[0, :, channel]]
            times = history.read("times", read[None])[0]
            start, interval = channels.usual_rate(history.read("values", read[None])[0, :, channel], times)
            self.channels["rate"][at], self.channels["interval"][at] = start, interval
            self.channels["read_at"][at] = times[-1] if len(times) else np.nan
        history.restart_channel(slot, channel, start)
        self.stuck.reset_channel(slot, channel)


def _positions(first: Ints, counts: Ints) -> Ints:
    """Each stream's `counts` positions from `first` on, padded by repeating its last."""
    positions: Ints = first[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
    return positions
