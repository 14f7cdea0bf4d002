"""Routes each stream's rows to its group, and keeps one stream's trouble from the others."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from edgeagent.alerts.message import Alert, moment
from edgeagent.alerts.watch import Watch
from edgeagent.engine.group import Failure, Group, Saved
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.outcome import Outcome, Scored
from edgeagent.engine.profile import Profile
from edgeagent.engine.stream import GroupKey, Stream
from edgeagent.rows import Rows

ProfileFor = Callable[[str], Profile]
Numbers = dict[str, list[int]]  # each stream's places among the runs that were fed
NO_ROWS = Scored.blank(0)


class Engine:
    def __init__(self, agent: str, profile_for: ProfileFor, fallback_for: ProfileFor | None = None) -> None:
        """`fallback_for` gives the profile that takes over a stream whose detector has failed on it."""
        self._agent, self.profile_for, self._fallback_for = agent, profile_for, fallback_for
        self._groups: dict[GroupKey, Group] = {}
        self._layouts: dict[str, tuple[str, ...]] = {}  # the channels that each stream's last rows had
        self.streams: dict[str, Stream] = {}
        self.notebook: Notebook | None = None  # given before the first stream, where operators have a say
        self.barred: dict[str, str] = {}  # detectors whose streams go straight to the fallback, and why
        self.demoted: dict[str, str] = {}  # single streams that do
        self.own: dict[str, Profile] = {}  # models that were trained here, each for one stream
        self.groups_fed = 0  # by the last call, whose fixed cost grows with them

    def feed(self, runs: Sequence[Rows], keep_scores: bool = False) -> Outcome:
        outcome = Outcome()
        numbers: Numbers = defaultdict(list)
        for number, rows in enumerate(runs):
            if len(rows.times) and (
                self._layouts.get(rows.stream) == rows.channels or self._admit(rows, outcome)
            ):
                numbers[rows.stream].append(number)
        members: dict[GroupKey, list[Stream]] = defaultdict(list)
        for name in numbers:
            if (stream := self.streams[name]).slot >= 0:
                members[stream.group_key].append(stream)
        self.groups_fed = len(members)
        if keep_scores:
            outcome.scored = [NO_ROWS] * len(runs)
        for key, streams in members.items():
            self._feed_group(self._groups[key], streams, runs, numbers, outcome)
        for number, scored in enumerate(outcome.scored):
            if scored is NO_ROWS:
                outcome.scored[number] = Scored.blank(len(runs[number].times))
        outcome.changed.update(alert.stream for alert in outcome.alerts)
        return outcome

    def watch_of(self, name: str) -> Watch | None:
        return self.streams[name].watch if name in self.streams else None

    def rows_seen(self, stream: Stream) -> int:
        return self.group_of(stream).rows_seen(stream) if stream.slot >= 0 else 0

    def profile_of(self, name: str) -> Profile:
        """How a new stream of this name would be judged."""
        profile = self.profile_for(name)
        if profile.trains:
            profile = self.own.get(name, profile)
        is_aside = name in self.demoted or profile.detector.name in self.barred
        return self._fallback_for(name) if is_aside and self._fallback_for else profile

    def enter(self, name: str, timed: bool) -> Stream:
        """Make a stream known. It joins a group with its first rows, or from a snapshot."""
        profile = self.profile_of(name)
        watch = Watch(self._agent, name, profile.name, profile.bundle)
        stream = self.streams[name] = Stream(name, profile, watch, timed)
        if self.barred or self.demoted:
            stream.problem = self.demoted.get(name) or self.barred.get(self.profile_for(name).detector.name)
        return stream

    def attend(self, name: str) -> None:
        """Call it after changing a stream's life cycle or open alerts from outside."""
        if (stream := self.streams[name]).slot >= 0:
            self.group_of(stream).attend(stream)

    def forget(self, name: str, time: float) -> list[Alert]:
        """Drop a stream and all that was learned of it. Returns its open alerts, resolved."""
        self.demoted.pop(name, None)
        self.own.pop(name, None)
        if (stream := self.streams.pop(name, None)) is None:
            return []
        self._leave(stream)
        return stream.watch.clear(moment(time, stream.timed))

    def group_of(self, stream: Stream) -> Group:
        key = stream.group_key
        if key not in self._groups:
            self._groups[key] = Group(*key, self.notebook)
        return self._groups[key]

    def _admit(self, rows: Rows, outcome: Outcome) -> bool:
        """Make room for a new stream or new channels. Returns whether the rows can be scored."""
        if (stream := self.streams.get(rows.stream)) is None:
            stream = self.enter(rows.stream, rows.timed)
        stream.offered |= dict.fromkeys(rows.channels)
        try:
            channels = stream.take_channels()
        except LookupError as error:
            stream.problem = outcome.refused[stream.name] = str(error)
            outcome.causes["row without the channels that its model needs"] += len(rows.times)
            outcome.changed.add(stream.name)
            return False
        if stream.slot < 0 or channels != stream.channels:
            if outcome.refused.pop(stream.name, None) or stream.profile.channels:
                stream.problem = None
            saved = self._leave(stream)
            stream.channels = channels
            try:
                self.group_of(stream).add(stream, saved)
            except Exception as error:  # the detector's `start`
                stream.slot = -1
                return self._set_aside(stream, repr(error), rows.times[0], outcome) and self._admit(
                    rows, outcome
                )
        self._layouts[stream.name] = rows.channels
        return True

    def _leave(self, stream: Stream) -> Saved:
        self._layouts.pop(stream.name, None)
        if stream.slot < 0:
            return {}
        group = self.group_of(stream)
        saved = group.read(stream)
        group.remove(stream)
        if not group.streams:
            del self._groups[stream.group_key]
        return saved

    def _feed_group(
        self, group: Group, streams: list[Stream], runs: Sequence[Rows], numbers: Numbers, outcome: Outcome
    ) -> None:
        order, times, values, lengths = [], [], [], []
        for stream in streams:
            length = 0
            for number in numbers[stream.name]:
                rows = runs[number]
                order.append(number)
                times.append(rows.times)
                values.append(rows.columns(stream.channels))
                length += len(rows.times)
            lengths.append(length)
        slots, table = np.array([stream.slot for stream in streams]), np.concatenate(values, dtype=np.float64)
        scored, failures = group.feed(slots, np.array(lengths), np.concatenate(times), table, outcome)
        if outcome.scored:
            stop = 0
            for number, own in zip(order, times, strict=True):
                outcome.scored[number] = scored.part(slice(stop, stop := stop + len(own)))
        for failure in failures:
            self._recover(
                failure, [(number, runs[number]) for number in numbers[failure.stream.name]], outcome
            )

    def _recover(self, failure: Failure, own: list[tuple[int, Rows]], outcome: Outcome) -> None:
        """Hand the rows that a failed detector did not reach to the fallback."""
        times = np.concatenate([rows.times for _, rows in own])
        if not self._set_aside(
            failure.stream, failure.cause, times[min(failure.rows_done, len(times) - 1)], outcome
        ):
            return
        skip = failure.rows_done
        for number, rows in own:
            rest = self.feed(
                [rows._replace(times=rows.times[skip:], values=rows.values[skip:])], keep_scores=True
            )
            outcome.alerts += rest.alerts
            outcome.rows_scored += rest.rows_scored
            if outcome.scored:
                outcome.scored[number].score[skip:] = rest.scored[0].score
                outcome.scored[number].alerting[skip:] = rest.scored[0].alerting
            skip = max(skip - len(rows.times), 0)

    def _set_aside(self, stream: Stream, cause: str, time: float, outcome: Outcome) -> bool:
        """Start a stream again after its detector failed. Returns whether another detector takes over."""
        self._leave(stream)
        outcome.alerts += stream.watch.clear(moment(time, stream.timed))
        fallback = self._fallback_for(stream.name) if self._fallback_for else stream.profile
        replaced = type(fallback.detector) is not type(stream.profile.detector)
        remedy = f"{fallback.name} took over" if replaced else "the stream learns again"
        failure = outcome.failed[stream.name] = f"{stream.profile.name} failed with {cause}"
        stream.problem = f"{failure}; {remedy}"
        outcome.causes["detector failed"] += 1
        outcome.changed.add(stream.name)
        stream.profile, stream.watch.detector, stream.watch.bundle = fallback, fallback.name, fallback.bundle
        return replaced
