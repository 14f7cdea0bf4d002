"""Which streams are watched: admission, the stream limit, and the rounds that notice silence."""

from collections import defaultdict
from math import inf

from edgeagent.ingest.harvest import Liveness
from edgeagent.ingest.stream import Shared, Stream
from edgeagent.ingest.waiting import PROOF_BEATS, PROOF_ROWS, PROOF_SECONDS, Held, WaitingRoom

CROWD = 250  # streams on trial; more than this have to wait
TRIAL_ROWS = 10  # or PROOF_BEATS: enough to be announced while there is no crowd
TRIAL_ENDS = 8 * 86_400.0  # seconds unheard
ABANDONED = 86_400.0  # seconds unheard, after which a stream gives way to a new one at the limit
ROUND = 1.0  # seconds between rounds


class Roster:
    """A stream is on trial until it has proved that it is no one-off id. Its rows flow meanwhile."""

    def __init__(self, max_streams: int) -> None:
        self.shared = Shared()
        self.streams: dict[str, Stream] = {}
        self.on_trial: dict[str, bool] = {}  # to whether it has been announced
        self.dropped: list[str] = []
        self.liveness: list[Liveness] = []
        self.started = -inf
        self._max_streams = max_streams
        self._waiting = WaitingRoom()
        self._below: dict[str, dict[str, None]] = defaultdict(dict)  # a topic to the streams just under it
        self._next_round = self._next_search = self._next_review = -inf
        self._abandoned: list[Stream] = []

    def welcome(self, name: str, sample: Held, vouched: bool) -> bool:
        """Take a sample of a stream that is not watched yet. False if the limit leaves no room for it."""
        now = sample[3]
        has_room = len(self.streams) < self._max_streams
        proven = self._waiting.hold(name, sample) or vouched
        if not proven and (not has_room or self._is_crowded()):
            return True
        held = self._waiting.release(name)
        if not has_room and not self._make_room(now):
            return False
        stream = self.enter(name, None if proven else False)
        for earlier in held:
            stream.add(*earlier)
        return True

    def enter(self, name: str, announced: bool | None) -> Stream:
        """`announced` is None for a proven stream."""
        stream = self.streams[name] = Stream(name, self.shared)
        if announced is not None:
            self.on_trial[name] = announced
        for parent in _parents(name):
            self._below[parent][name] = None
        return stream

    def holding(self, name: str) -> tuple[int, set[str]] | None:
        """The rows and channels of a stream that is watched or waits."""
        if stream := self.streams.get(name):
            return stream.count, {*stream.channels, *(stream.open.values if stream.open else ())}
        held = self._waiting.held(name)
        return (len(held), {channel for shape, *_ in held for channel in shape.names}) if held else None

    def start_again(self, name: str) -> None:
        self._waiting.release(name)
        if stream := self.streams.get(name):
            self.drop(stream)

    def at(self, name: str, below: bool) -> list[Stream]:
        names = [name, *self._below.get(name, ())] if below else [name]
        return [self.streams[name] for name in names if name in self.streams]

    def established(self, name: str) -> bool:
        if name in self.on_trial:
            self._try(self.streams[name])
        return self.on_trial.get(name, name in self.streams)

    def review(self, stream: Stream, now: float, may_fire: bool) -> None:
        """Report the stream if it has fallen silent or come back."""
        health = stream.health
        if not (may_fire or health.silent):
            return
        known = self.established(stream.name) and not (stream.name in self.on_trial and self._is_crowded())
        cause = health.trouble(now, self.shared.listening_since, stream.channels, known)
        if stream.members and not cause:
            cause = stream.members.trouble(self.shared.listening_since)
        if bool(cause) != health.silent and (known or not cause):
            health.silent = bool(cause)
            wall = now + self.shared.epoch_offset
            self.liveness.append(Liveness(stream.name, health.silent, wall, cause or "reporting again"))

    def make_round(self, now: float, connected: bool) -> None:
        if now < self._next_round:
            return
        self._next_round = now + ROUND
        for stream in [stream for stream in self.streams.values() if stream.health.due <= now]:
            self.review(stream, now, connected)
        if now >= self._next_review:
            self._next_review = now + 60
            for stream in [self.streams[name] for name in self.on_trial]:
                self._try(stream)
                if stream.name in self.on_trial and self._unheard(stream, now) > TRIAL_ENDS:
                    self.drop(stream)

    def _is_crowded(self) -> bool:
        return len(self.on_trial) >= CROWD

    def _try(self, stream: Stream) -> None:
        has_lasted = stream.beats >= PROOF_BEATS and stream.health.rhythm.age >= PROOF_SECONDS
        if has_lasted or stream.count >= PROOF_ROWS:
            del self.on_trial[stream.name]
        elif (stream.beats >= PROOF_BEATS or stream.count >= TRIAL_ROWS) and not self._is_crowded():
            self.on_trial[stream.name] = True

    def _make_room(self, now: float) -> bool:
        """Drop a stream on trial, or else one that has long gone quiet. A live one never gives way."""
        for stream in sorted(
            (self.streams[name] for name in self.on_trial), key=lambda one: one.health.heard
        ):
            self._try(stream)
            if stream.name in self.on_trial:
                self.drop(stream)
                return True
        if now >= self._next_search:
            self._next_search = now + 60
            gone = [stream for stream in self.streams.values() if self._is_abandoned(stream, now)]
            self._abandoned = sorted(gone, key=lambda one: -one.health.heard)
        while self._abandoned:
            stream = self._abandoned.pop()
            if self.streams.get(stream.name) is stream and self._is_abandoned(stream, now):
                self.drop(stream)
                return True
        return False

    def _unheard(self, stream: Stream, now: float) -> float:
        return now - max(stream.health.heard, stream.open.arrival if stream.open else -inf, self.started)

    def _is_abandoned(self, stream: Stream, now: float) -> bool:
        unheard = self._unheard(stream, now)
        return unheard > ABANDONED and unheard > stream.health.rhythm.patience()

    def drop(self, stream: Stream) -> None:
        name, shared = stream.name, self.shared
        del self.streams[name]
        self.on_trial.pop(name, None)
        shared.gathering.pop(stream, None)
        shared.doubting.pop(stream, None)
        stream.times.clear()
        shared.rows[:] = [rows for rows in shared.rows if rows.stream != name]
        for parent in _parents(name):
            del self._below[parent][name]
            if not self._below[parent]:
                del self._below[parent]
        self.dropped.append(name)


def _parents(name: str) -> list[str]:
    levels = name.rsplit("/", 2)
    return ["/".join(levels[:end]) for end in range(1, len(levels))]
