"""Takes one message to its decoder. It keeps nothing but each topic's route and the decoders' own state."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import jiter

from edgeagent.api.decoder import Decoder, Packet
from edgeagent.ingest import limits
from edgeagent.ingest.collector import Collector, Sample
from edgeagent.ingest.decoders import decoder_classes
from edgeagent.ingest.decoders.sparkplug import Sparkplug
from edgeagent.ingest.decoders.sparkplug_plan import Plan
from edgeagent.ingest.layout import Layout, Outline, Unfit
from edgeagent.ingest.limits import Refused
from edgeagent.ingest.objects import objects_in
from edgeagent.ingest.rules import RuleBook, Rules
from edgeagent.settings import Settings

# A log line such as "[D][sensor]: ..." starts with a bracket too, and is no broken JSON.
_MEANT_AS_JSON = re.compile(rb'\{|\[\s*[\[{"]|\[[\d\s,.-]*$')
_PADDING = b" \t\r\n\0"


@dataclass(slots=True)
class Route:
    """What is remembered of one topic."""

    ignored: str | None
    time_rules: Rules
    decoder: Decoder | None = None  # the last one to read it
    layout: Layout | None = None
    plan: Plan | None = None
    missed: int = 0  # a hash of the schema of the last message that took the long way

    def learn(self, json: Any, found: Collector, joined: Sample) -> None:
        """A layout costs more to build than a message does to read, so it has to be seen twice running."""
        with suppress(Unfit):
            outline = Outline(json, found)
            before, self.missed = self.missed, hash(outline.schema)
            if before == self.missed:
                self.layout = outline.layout(self.layout, joined)


@dataclass(slots=True)
class Reader:
    book: RuleBook
    decoders: list[Decoder]
    routes: dict[str, Route] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Settings) -> "Reader":
        return cls(RuleBook(settings), [decoder() for decoder in decoder_classes()])

    def route(self, topic: str) -> Route:
        if (route := self.routes.get(topic)) is not None:
            return route
        if len(topic) > limits.TOPIC_CHARACTERS:
            raise Refused(f"topic over {limits.TOPIC_CHARACTERS} characters")
        levels = topic.split("/")
        why = None
        for decoder in self.decoders:
            try:
                why = why or decoder.ignores(levels)
            except Exception:  # a faulty plugin must not hide a topic from the others
                continue
        if len(self.routes) >= limits.ROUTES:
            self.routes.clear()  # the live ones are back after one message each
        route = self.routes[topic] = Route(why, self.book.for_times(topic))
        return route

    def decode(self, route: Route, topic: str, payload: bytes, arrival: float) -> tuple[Collector, Any]:
        """What the message holds, and its parsed JSON. Raises `Refused` for a broken one."""
        if len(payload) > limits.PAYLOAD_BYTES:
            raise Refused(f"payload over {limits.PAYLOAD_BYTES >> 20} MiB")
        found = Collector(self.book, topic, route.time_rules)
        text = payload.removeprefix(b"\xef\xbb\xbf").strip(_PADDING)
        try:
            json, broken = jiter.from_json(text), False
        except ValueError:
            json, broken = None, bool(_MEANT_AS_JSON.match(text))
        packet = Packet(topic, topic.split("/"), payload, json, json if type(json) is dict else {}, arrival)
        if not self._offer(route, packet, found):
            if broken:
                raise Refused("bad JSON")
            for item in objects_in(json):
                self._offer(route, Packet(topic, packet.levels, payload, item, item, arrival), found)
            if not found.samples and not found.left_out:
                found.skip("", "no numbers in it" if text else "empty")
        return found, json

    def _offer(self, route: Route, packet: Packet, found: Collector) -> bool:
        """Ask the topic's last decoder, then each in turn. One that raises leaves the packet to the rest."""
        last = route.decoder
        failure: tuple[Decoder, Exception] | None = None
        for decoder in self.decoders if last is None or last.fallback else (last, *self.decoders):
            try:
                if decoder.decode(packet, found):
                    route.decoder = decoder
                    return True
            except Refused:
                raise
            except Exception as error:
                failure = decoder, error
                if decoder is last or found.samples:
                    break
        if failure:
            raise Refused(f"the {failure[0].name} decoder failed") from failure[1]
        return False

    def plan(self, route: Route, topic: str) -> None:
        """Give a Sparkplug data topic its short cut, or a new one after a birth."""
        if isinstance(route.decoder, Sparkplug) and (source := route.decoder.source(topic)):
            stream, node, birth = source
            if route.plan is None or route.plan.birth is not birth:
                route.plan = Plan(stream, node, birth, self.book.for_stream(stream), *self.joined(stream))

    def joined(self, stream: str) -> tuple[str, str]:
        """The stream that this one is joined into, or itself, and its channels' prefix there."""
        machine = self.book.for_stream(stream).join
        if not machine or machine == stream:
            return stream, ""
        return machine, f"{stream.removeprefix(f'{machine}/')}."

    def join(self, sample: Sample) -> Sample:
        if not self.book.for_stream(sample.stream).join:
            return sample
        stream, prefix = self.joined(sample.stream)
        values = {prefix + name: value for name, value in sample.values.items()}
        return Sample(stream, sample.time, values, member=sample.stream)
