"""Takes each message to its stream, by a short cut where its topic has one, or else counts why not."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf

from edgeagent.ingest import layout
from edgeagent.ingest.collector import LONG_NAME, Collector, Sample
from edgeagent.ingest.decoders.sparkplug_plan import Plan
from edgeagent.ingest.gather import SHORTEST_WINDOW
from edgeagent.ingest.harvest import Message
from edgeagent.ingest.ledger import Ledger
from edgeagent.ingest.limits import Refused
from edgeagent.ingest.reader import Reader, Route
from edgeagent.ingest.roster import Roster
from edgeagent.ingest.shape import shape_of
from edgeagent.ingest.sorter import Sorter
from edgeagent.ingest.values import epoch

log = logging.getLogger(__name__)

RETAINED = "retained, so not a fresh reading"
REDELIVERED = "a redelivery"
FULL = "no room for another stream (max_streams)"


@dataclass(slots=True)
class Intake:
    reader: Reader
    roster: Roster
    ledger: Ledger
    sorter: Sorter
    may_ask: bool  # for Sparkplug births
    requests: list[tuple[str, bytes]] = field(default_factory=list)

    def take_all(self, messages: Sequence[Message]) -> None:
        """The hot path: a message that fits its topic's layout goes straight to its stream."""
        routes, streams, longest = self.reader.routes, self.roster.streams, layout.LONGEST
        for topic, payload, retained, arrival in messages:
            route = routes.get(topic)
            if route is None or retained or len(payload) > longest:
                self._take(topic, payload, retained, arrival)
                continue
            if (known := route.layout) is None:
                if not (route.plan and self._take_by_plan(route.plan, payload, arrival)):
                    self._take(topic, payload, retained, arrival)
                continue
            try:
                record = known.parse(payload)
                if known.bare and streams[known.target[0]].fill(known.bare, record, arrival):
                    continue
                values = known.values(record) if known.values else (record,)
                time = epoch(known.time(record), route.time_rules.zone) if known.time else None
                name, shape = known.targets[known.context(record)] if known.context else known.target
                stream = streams[name]
                fits = time is not None or not known.timed
            except (ValueError, KeyError, RecursionError):
                fits = False
            if not fits:
                self._take(topic, payload, retained, arrival)
            elif not stream.add(shape, values, time, arrival, known.whole):
                self.ledger.ignore(REDELIVERED)

    def _take_by_plan(self, plan: Plan, payload: bytes, arrival: float) -> bool:
        stream = self.roster.streams.get(plan.stream)
        if stream is None or (parts := plan.read(payload)) is None:
            return False
        is_new = False
        for shape, values, time in parts:
            is_new |= stream.add(shape, values, time, arrival, False)
        if not is_new:
            self.ledger.ignore(REDELIVERED)
        return True

    def _take(self, topic: str, payload: bytes, retained: bool, arrival: float) -> None:
        ledger = self.ledger
        try:
            route = self.reader.route(topic)
            if route.ignored:
                return ledger.ignore(route.ignored)
            found, json = self.reader.decode(route, topic, payload, arrival + self.roster.shared.epoch_offset)
        except Refused as refusal:
            return ledger.reject(topic, str(refusal), arrival, refusal.__cause__)
        message = topic, payload, retained, arrival
        if found.objects and not retained and (split := self.sorter.take(message, found)):
            self._read_again(*split)
            return self._take(*message)
        self._take_news(found, retained, arrival)
        if retained and (found.samples or found.failed):
            return ledger.ignore(RETAINED)
        if found.samples:
            self._take_samples(route, topic, json, found, arrival)
        if found.objects and found.objects[0][0] in self.sorter.watches:
            route.layout = None  # the sorter has to see every message
        self._take_failures(topic, found, arrival)
        if not found.samples and not found.failed:
            ledger.ignore(found.left_out[0][1] if found.left_out else "no numbers in it")
        return None

    def _read_again(self, stream: str, messages: list[Message]) -> None:
        """Move the first rows of a stream that was just split to where they belong."""
        key = self.reader.book.splits.by_stream[stream].key
        log.info("%r holds several devices or quantities, which are told apart by %r", stream, key)
        self.roster.start_again(stream)
        self.reader.routes.clear()  # the short cut of any topic may lead to it
        for topic, payload, _, arrival in messages:
            route = self.reader.route(topic)
            found, json = self.reader.decode(route, topic, payload, arrival + self.roster.shared.epoch_offset)
            if found.samples:
                self._take_samples(route, topic, json, found, arrival)

    def _take_news(self, found: Collector, retained: bool, arrival: float) -> None:
        roster = self.roster
        for name, online, below in found.presences:
            for stream in roster.at(name, below):
                roster.on_trial.pop(stream.name, None)  # a passer-by has no availability topic
                stream.health.take_presence(online, arrival, retained)
            machine = roster.streams.get(self.reader.joined(name)[0])
            if machine and machine.members and (member := machine.members.by_name.get(name)):
                member.health.take_presence(online, arrival, retained)
        for source, why, rebirth in found.unreadables:
            self.ledger.mark(source, why, arrival)
            if rebirth and self.may_ask and self.ledger.may_ask(rebirth[0], arrival):
                self.requests.append(rebirth)

    def _take_samples(self, route: Route, topic: str, json: object, found: Collector, arrival: float) -> None:
        samples = [self.reader.join(sample) for sample in found.samples]
        wall = arrival + self.roster.shared.epoch_offset
        if len(samples) > 1:
            samples.sort(key=lambda sample: _absolute(sample.time, wall) or inf)
            samples = _as_one(samples) or samples
        problems = [self._add(sample, wall, arrival, found.declared) for sample in samples]
        if None not in problems:
            if FULL in problems:
                self.ledger.reject(topic, FULL, arrival)
            else:
                self.ledger.ignore(REDELIVERED)
        elif route.decoder and route.decoder.by_layout and samples[0].stream in self.roster.streams:
            route.learn(json, found, samples[0])
        else:
            self.reader.plan(route, topic)

    def _add(self, sample: Sample, wall: float, arrival: float, declared: list[str]) -> str | None:
        """Why the sample was not taken, if so."""
        name, roster = sample.stream, self.roster
        shape, values = shape_of(tuple(sample.values)), tuple(sample.values.values())
        held = shape, values, _absolute(sample.time, wall), arrival, sample.whole
        if stream := roster.streams.get(name):
            problem = None if stream.add(*held) else REDELIVERED
        else:
            # A hard limit has to hold from the first reading, so such a stream does not wait.
            vouched = name in declared or self.reader.book.for_stream(name).limits_any(shape.names)
            problem = None if roster.welcome(name, held, vouched) else FULL
        if stream := roster.streams.get(name):
            stream.health.on_change |= name in declared
            if sample.member:
                stream.enrol(sample.member, shape.names).on_change |= sample.member in declared
        return problem

    def _take_failures(self, topic: str, found: Collector, arrival: float) -> None:
        for number, (_, why) in enumerate(found.failed):
            if number or found.samples:
                self.ledger.problem(topic, why, arrival)
            else:
                self.ledger.reject(topic, why, arrival)
        for (source, channel), flagged in found.still_bad.items():
            name, prefix = self.reader.joined(source)
            if stream := self.roster.streams.get(name):
                stream.fail(prefix + channel, flagged, arrival)
        if any(why == LONG_NAME for _, why in found.left_out):
            self.ledger.problem(topic, LONG_NAME, arrival)


def _as_one(samples: list[Sample]) -> list[Sample]:
    """Readings in one message that were taken a moment apart stay in one row."""
    first, last = samples[0], samples[-1]
    if not (first.time and last.time and 0 <= last.time - first.time <= SHORTEST_WINDOW):
        return []
    values = {name: value for sample in samples for name, value in sample.values.items()}
    are_alike = all(
        (one.stream, one.member, one.whole) == (last.stream, last.member, False) for one in samples
    )
    are_apart = len(values) == sum(len(sample.values) for sample in samples)
    return [replace(last, values=values)] if are_alike and are_apart else []


def _absolute(time: float | None, wall: float) -> float | None:
    return time if time is None or time > 0 else wall + time
