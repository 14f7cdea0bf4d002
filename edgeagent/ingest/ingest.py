"""Messages in; rows and changes of liveness out."""

from collections import Counter
from collections.abc import Sequence
from math import inf

from edgeagent.ingest import layout, limits, saved
from edgeagent.ingest.collector import LONG_NAME, Collector, Sample
from edgeagent.ingest.decoders.sparkplug_plan import Plan
from edgeagent.ingest.harvest import Harvest, Message
from edgeagent.ingest.ledger import Ledger
from edgeagent.ingest.limits import Refused
from edgeagent.ingest.reader import Reader, Route
from edgeagent.ingest.roster import Roster
from edgeagent.ingest.shape import shape_of
from edgeagent.ingest.values import epoch
from edgeagent.rows import Rows
from edgeagent.settings import Settings

RETAINED = "retained, so not a fresh reading"
REDELIVERED = "a redelivery"
LATE = "a row older than its stream's newest"
FULL = "no room for another stream (max_streams)"
TOO_WIDE = f"over {limits.CHANNELS} channels in a stream"
CLOSING_MARGIN = 0.25  # seconds; a message that has arrived may not have reached us yet


class Ingest:
    def __init__(self, settings: Settings) -> None:
        self._reader = Reader.of(settings)
        self._roster = Roster(settings.max_streams)
        self._ledger = Ledger()
        self._may_ask = settings.sparkplug_rebirth
        self._requests: list[tuple[str, bytes]] = []
        self._connected = False

    @property
    def ignored(self) -> int:
        """Messages that were not sensor data."""
        return self._ledger.ignored

    @property
    def rejected(self) -> int:
        """Messages that were broken, over a limit, or without one usable value."""
        return self._ledger.rejected

    @property
    def causes(self) -> Counter[str]:
        """Why messages, and single fields of good messages, were not read."""
        return self._ledger.causes

    def read(self, messages: Sequence[Message], now: float, epoch_offset: float, connected: bool) -> Harvest:
        """`now` is monotonic, and `epoch_offset` makes it wall time. Call it without messages too."""
        roster, shared = self._roster, self._roster.shared
        shared.epoch_offset = epoch_offset
        self._note_link(min(now, messages[0][3]) if messages else now, connected)
        self._take_all(messages)
        # Behind a backlog, nothing is known yet of the time after its last message.
        known_until = min(now, messages[-1][3] + CLOSING_MARGIN) if messages else now
        self._close_rows(known_until - CLOSING_MARGIN)
        for stream in shared.filled:
            if stream.health.silent or stream.members:
                roster.review(stream, known_until, connected)
        roster.make_round(known_until, connected)
        for name in shared.too_wide:
            self._ledger.problem(name, TOO_WIDE, now)
        harvest = Harvest(self._hand_over(), roster.liveness, roster.dropped, self._requests)
        roster.liveness, roster.dropped, self._requests, shared.too_wide = [], [], [], []
        return harvest

    def finish(self) -> list[Rows]:
        """The rows that were still waiting for more channels when the traffic ended."""
        self._close_rows(inf)
        return self._hand_over()

    def forget(self, names: Sequence[str]) -> None:
        """Between two reads. A stream that publishes again is new."""
        for name in self._roster.streams.keys() & names:
            self._roster.drop(self._roster.streams[name])
            self._roster.dropped.remove(name)

    def unreadable(self) -> list[str]:
        """Sources that send data which cannot be decoded, such as Sparkplug nodes whose birth was missed."""
        return sorted(self._ledger.unreadable)

    def period(self, stream: str) -> float | None:
        """The usual seconds between a stream's rows."""
        known = self._roster.streams.get(stream)
        return known.health.rhythm.period() if known else None

    def stopped_between(self, stream: str) -> tuple[float, float] | None:
        """If it has stopped, the wall times of its last reading and of the first that it missed."""
        known, shared = self._roster.streams.get(stream), self._roster.shared
        if not (known and known.health.stopped):
            return None
        heard = max(known.health.heard, shared.listening_since) + shared.epoch_offset
        return heard, heard + known.health.rhythm.mean_gap()

    def established(self, stream: str) -> bool:
        """False for what may be a one-off id."""
        return self._roster.established(stream)

    def save(self) -> bytes:
        return saved.save(self._roster, self._reader.decoders)

    def restore(self, state: bytes) -> None:
        """Call it before the first `read`."""
        if state:
            saved.restore(state, self._roster, self._reader.decoders)

    def resume(self, name: str, channels: tuple[str, ...], silent: bool) -> None:
        """Bring a stream in line with what was published after the restored state had been saved."""
        if (stream := self._roster.streams.get(name)) is None:
            stream = self._roster.enter(name, True)
            stream.widen(channels)
        if (health := stream.health).silent != silent:
            health.silent = health.stopped = silent
            health.offline_since, health.bad = None, {}

    def _note_link(self, now: float, connected: bool) -> None:
        roster = self._roster
        if roster.started == -inf:
            roster.started = now
            for stream in roster.streams.values():
                stream.health.restart(now)
                if stream.members:
                    stream.members.restart(now)
        if not self._connected:
            roster.shared.listening_since = now
        self._connected = connected

    def _close_rows(self, now: float) -> None:
        shared = self._roster.shared
        for stream in list(shared.gathering):
            if stream.open and stream.open.closes < now:
                stream.close()
        for stream in list(shared.doubting):
            if stream.behind and stream.behind.closes < now and not stream.open:
                stream.settle()
        if shared.late:
            self._ledger.count(LATE, shared.late)
            shared.late = 0

    def _hand_over(self) -> list[Rows]:
        shared = self._roster.shared
        for stream in shared.filled:
            stream.hand_over()
        rows, shared.rows, shared.filled = shared.rows, [], []
        return rows

    def _take_all(self, messages: Sequence[Message]) -> None:
        """The hot path: a message that fits its topic's layout goes straight to its stream."""
        routes, streams = self._reader.routes, self._roster.streams
        for topic, payload, retained, arrival in messages:
            route = routes.get(topic)
            if route is None or retained or len(payload) > layout.LONGEST:
                self._take(topic, payload, retained, arrival)
                continue
            if (known := route.layout) is None:
                if not (route.plan and self._take_by_plan(route.plan, payload, arrival)):
                    self._take(topic, payload, retained, arrival)
                continue
            try:
                record = known.parse(payload)
                values = known.values(record) if known.values else (record,)
                time = epoch(known.time(record), route.time_rules.zone) if known.time else None
                stream = streams[known.streams[known.context(record)] if known.context else known.stream]
                fits = time is not None or not known.timed
            except (ValueError, KeyError, RecursionError):
                fits = False
            if not fits:
                self._take(topic, payload, retained, arrival)
            elif not stream.add(known.shape, values, time, arrival, known.whole):
                self._ledger.ignore(REDELIVERED)

    def _take_by_plan(self, plan: Plan, payload: bytes, arrival: float) -> bool:
        stream = self._roster.streams.get(plan.stream)
        if stream is None or (samples := plan.read(payload)) is None:
            return False
        is_new = False
        for time, readings in samples:
            is_new |= stream.add(shape_of(tuple(readings)), tuple(readings.values()), time, arrival, False)
        if not is_new:
            self._ledger.ignore(REDELIVERED)
        return True

    def _take(self, topic: str, payload: bytes, retained: bool, arrival: float) -> None:
        ledger = self._ledger
        try:
            route = self._reader.route(topic)
            if route.ignored:
                return ledger.ignore(route.ignored)
            found, json = self._reader.decode(
                route, topic, payload, arrival + self._roster.shared.epoch_offset
            )
        except Refused as refusal:
            return ledger.reject(topic, str(refusal), arrival, refusal.__cause__)
        self._take_news(found, retained, arrival)
        if retained and (found.samples or found.failed):
            return ledger.ignore(RETAINED)
        if found.samples:
            self._take_samples(route, topic, json, found, arrival)
        self._take_failures(topic, found, arrival)
        if not found.samples and not found.failed:
            ledger.ignore(found.left_out[0][1] if found.left_out else "no numbers in it")
        return None

    def _take_news(self, found: Collector, retained: bool, arrival: float) -> None:
        roster = self._roster
        for name, online, below in found.presences:
            for stream in roster.at(name, below):
                roster.on_trial.pop(stream.name, None)  # a passer-by has no availability topic
                stream.health.take_presence(online, arrival, retained)
            machine = roster.streams.get(self._reader.joined(name)[0])
            if machine and machine.members and (member := machine.members.by_name.get(name)):
                member.health.take_presence(online, arrival, retained)
        for source, why, rebirth in found.unreadables:
            self._ledger.mark(source, why, arrival)
            if rebirth and self._may_ask and self._ledger.may_ask(rebirth[0], arrival):
                self._requests.append(rebirth)

    def _take_samples(self, route: Route, topic: str, json: object, found: Collector, arrival: float) -> None:
        samples = [self._reader.join(sample) for sample in found.samples]
        wall = arrival + self._roster.shared.epoch_offset
        if len(samples) > 1:
            samples.sort(key=lambda sample: _absolute(sample.time, wall) or inf)
        problems = [self._add(sample, wall, arrival, found.declared) for sample in samples]
        if None not in problems:
            if FULL in problems:
                self._ledger.reject(topic, FULL, arrival)
            else:
                self._ledger.ignore(REDELIVERED)
        elif route.decoder and route.decoder.by_layout and samples[0].stream in self._roster.streams:
            route.learn(json, found, samples[0])
        else:
            self._reader.plan(route, topic)

    def _add(self, sample: Sample, wall: float, arrival: float, declared: list[str]) -> str | None:
        """Why the sample was not taken, if so."""
        name, roster = sample.stream, self._roster
        shape, values = shape_of(tuple(sample.values)), tuple(sample.values.values())
        held = shape, values, _absolute(sample.time, wall), arrival, sample.whole
        if stream := roster.streams.get(name):
            problem = None if stream.add(*held) else REDELIVERED
        else:
            # A hard limit has to hold from the first reading, so such a stream does not wait.
            vouched = name in declared or self._reader.book.for_stream(name).limits_any(shape.names)
            problem = None if roster.welcome(name, held, vouched) else FULL
        if stream := roster.streams.get(name):
            stream.health.on_change |= name in declared
            if sample.member:
                stream.enrol(sample.member, shape.names).on_change |= sample.member in declared
        return problem

    def _take_failures(self, topic: str, found: Collector, arrival: float) -> None:
        for number, (_, why) in enumerate(found.failed):
            if number or found.samples:
                self._ledger.problem(topic, why, arrival)
            else:
                self._ledger.reject(topic, why, arrival)
        for (source, channel), flagged in found.still_bad.items():
            name, prefix = self._reader.joined(source)
            if stream := self._roster.streams.get(name):
                stream.fail(prefix + channel, flagged, arrival)
        if any(why == LONG_NAME for _, why in found.left_out):
            self._ledger.problem(topic, LONG_NAME, arrival)


def _absolute(time: float | None, wall: float) -> float | None:
    return time if time is None or time > 0 else wall + time
