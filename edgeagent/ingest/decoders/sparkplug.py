"""Sparkplug B. Names, aliases and types come from the births, which are kept across restarts."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from google.protobuf.message import DecodeError

from edgeagent.api import Decoder, Findings, Packet
from edgeagent.ingest.decoders import sparkplug_births as births
from edgeagent.ingest.decoders.sparkplug_births import BOOLEAN, HOUSEKEEPING, Birth, Node
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.ingest.limits import Refused

_KINDS = frozenset({"NBIRTH", "DBIRTH", "NDATA", "DDATA", "NDEATH", "DDEATH"})
_SIGN_BIT = {"int_value": 1 << 31, "long_value": 1 << 63}
_VERSION = 1
_LATE_WILL = 600.0  # seconds after a birth in which the broker may still send the old connection's will
_REMEMBERED = 500_000  # births, and their aliases and types, over all nodes
_MISSED_BIRTH = "Sparkplug data whose birth was missed: restart the node, or set sparkplug_rebirth"


class Sparkplug(Decoder):
    name = "Sparkplug B"

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self._unheard: set[str] = set()  # nodes that have sent no data since they were restored
        self._size = 0  # an upper bound, counted properly when it passes the limit

    def ignores(self, levels: Sequence[str]) -> str | None:
        if levels[0] != "spBv1.0" or (len(levels) in (4, 5) and levels[2] in _KINDS):
            return None
        return "a Sparkplug command or host state"

    def decode(self, packet: Packet, found: Findings) -> bool:
        if packet.levels[0] != "spBv1.0":
            return False
        kind, node, stream = _address(packet.levels)
        try:
            payload = Payload.FromString(packet.payload)
        except DecodeError:
            raise Refused("bad Sparkplug protobuf") from None
        if kind.endswith("DEATH"):
            self._die(node, stream, payload, packet.arrival, found)
            return True
        if kind.endswith("BIRTH"):
            self._be_born(node, stream, payload, packet.arrival, found)
        elif self._check(node, stream, payload):
            found.unreadable(stream, None, _rebirth_request(packet))
        birth = self._nodes.get(node, Node()).births.get(stream, Birth())
        found.declare(stream)
        if not self._read(stream, "", payload.metrics, found.time(payload.timestamp), birth, found):
            found.unreadable(stream, _MISSED_BIRTH, _rebirth_request(packet))
        return True

    def source(self, topic: str) -> tuple[str, Node, Birth] | None:
        """The stream of a data topic, with its node and its birth, if that is known."""
        kind, node, stream = _address(topic.split("/"))
        known = self._nodes.get(node, Node())
        birth = known.births.get(stream)
        return (stream, known, birth) if birth and kind.endswith("DATA") else None

    def save(self) -> bytes:
        return msgspec.msgpack.encode((_VERSION, self._nodes)) if self._nodes else b""

    def restore(self, saved: bytes) -> None:
        version, nodes = msgspec.msgpack.decode(saved, type=tuple[int, msgspec.Raw])
        if version == _VERSION:
            self._nodes = msgspec.msgpack.decode(nodes, type=dict[str, Node])
            self._size = sum(node.size() for node in self._nodes.values())
            self._unheard = set(self._nodes)
            for node in self._nodes.values():
                node.unbroken = False

    def _check(self, node: str, stream: str, payload: Any) -> bool:
        """Drop births that the data shows to be out of date. True if one may have come while we were off."""
        if (known := self._nodes.get(node)) is None:
            return False
        missed_some = not known.follow(payload.seq) and node in self._unheard
        self._unheard.discard(node)
        birth = known.births.get(stream)
        if birth and not known.careless and not all(map(birth.explains, payload.metrics)):
            if known.unbroken:
                known.careless = True
            else:
                known.births.clear()
        return missed_some and any(birth.names for birth in known.births.values())

    def _die(self, node: str, stream: str, payload: Any, now: float, found: Findings) -> None:
        session, known = _session(payload), self._nodes.get(node, Node())
        if stream != node:
            known.follow(payload.seq)
        is_other = stream == node and None not in (session, known.session) and session != known.session
        # Another session is an earlier one, unless we may have missed its birth.
        if not (is_other and (known.unbroken or now - known.born < _LATE_WILL)):
            found.presence(stream, False)
        found.skip("", "availability")

    def _be_born(self, node: str, stream: str, payload: Any, now: float, found: Findings) -> None:
        birth = Birth()
        birth.learn("", payload.metrics)
        known = self._nodes.pop(node, Node())
        if stream == node:  # all of the node's aliases may have changed
            known.births.clear()
            known = Node(_session(payload), now, seq=payload.seq, unbroken=True)
            self._unheard.discard(node)
        else:
            known.follow(payload.seq)
        known.careless |= not all(map(birth.explains, payload.metrics))
        known.births[stream] = birth
        self._nodes[node] = known
        self._size += 1 + len(birth.names) + len(birth.types)
        if self._size > _REMEMBERED:
            self._size = sum(node.size() for node in self._nodes.values())
            while self._size > _REMEMBERED * 0.9:
                oldest = self._nodes.pop(next(iter(self._nodes)))
                self._size -= oldest.size()
                oldest.births.clear()
        found.unreadable(stream, None)
        found.presence(stream, True, below=False)

    def _read(
        self,
        stream: str,
        prefix: str,
        metrics: Iterable[Any],
        time: float | None,
        birth: Birth,
        found: Findings,
    ) -> bool:
        """False if a metric cannot be read without a birth that we have not seen."""
        named = True
        last_stamp, when = 0, time
        for metric in metrics:
            name = metric.name
            name = prefix + name if name else birth.names.get(metric.alias)
            if name is None:
                named = False
                continue
            if (stamp := metric.timestamp) != last_stamp:
                last_stamp, when = stamp, found.time(stamp) or time
            datatype = birth.types.get(name) or births.datatype_of(name, metric)
            field = metric.WhichOneof("value")
            if datatype == HOUSEKEEPING:
                found.skip(name, "device housekeeping")
            elif field == "template_value":
                if not metric.template_value.is_definition:
                    named &= self._read(stream, f"{name}.", metric.template_value.metrics, when, birth, found)
            elif datatype > BOOLEAN or not (field or datatype):
                found.skip(name, "not a number")
            elif not datatype and field in _SIGN_BIT and getattr(metric, field) >= _SIGN_BIT[field]:
                named = False  # huge, or negative: only the birth can tell
            else:
                value = None if metric.is_null or not field else getattr(metric, field)
                if value and (bit := births.sign_bit(datatype, field)):
                    value = births.signed(value, bit)
                found.reading(stream, name, value, when, births.is_good(metric))
        return named


def _address(levels: Sequence[str]) -> tuple[str, str, str]:
    """A topic's message type, node and stream."""
    namespace, group, kind, node_id, *device = levels
    node = f"{namespace}/{group}/{node_id}"
    return kind, node, "/".join([node, *device])


def _session(payload: Any) -> int | None:
    sessions = (metric.long_value or metric.int_value for metric in payload.metrics if metric.name == "bdSeq")
    return next(sessions, None)


def _rebirth_request(packet: Packet) -> tuple[str, bytes]:
    namespace, group, _, node_id, *_ = packet.levels
    request = Payload(timestamp=max(0, int(packet.arrival * 1000)))
    request.metrics.add(name="Node Control/Rebirth", datatype=BOOLEAN, boolean_value=True)
    return f"{namespace}/{group}/NCMD/{node_id}", bytes(request.SerializeToString())
