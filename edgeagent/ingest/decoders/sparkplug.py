"""Sparkplug B. Names, aliases and types come from the births, which are kept across restarts."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from google.protobuf.message import DecodeError

from edgeagent.api import Decoder, Findings, Packet
from edgeagent.ingest import limits
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.ingest.limits import Refused

_KINDS = frozenset({"NBIRTH", "DBIRTH", "NDATA", "DDATA", "NDEATH", "DDEATH"})
_CONTROL = re.compile(r"bdSeq$|(?:Node|Device) (?:Control|Info)/|Properties/|_types_/")
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
_SIGN_BIT = {"int_value": 1 << 31, "long_value": 1 << 63}
_BOOLEAN, _TEMPLATE, _GOOD = 11, 19, 192
_HOUSEKEEPING = -1  # in place of a datatype
_VERSION = 1
_REMEMBERED = 500_000  # births, and their aliases and types, over all nodes
_MISSED_BIRTH = "Sparkplug data whose birth was missed: restart the node, or set sparkplug_rebirth"


class Birth(msgspec.Struct):
    names: dict[int, str] = {}  # by alias
    types: dict[str, int] = {}  # by channel


class Node(msgspec.Struct):
    session: int | None = None  # bdSeq, which pairs a death with its birth
    births: dict[str, Birth] = {}  # by stream: the node's own, and its devices'

    def size(self) -> int:
        return sum(1 + len(birth.names) + len(birth.types) for birth in self.births.values())


class Sparkplug(Decoder):
    name = "Sparkplug B"

    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self._size = 0  # an upper bound, counted properly when it passes the limit

    def ignores(self, levels: Sequence[str]) -> str | None:
        if levels[0] != "spBv1.0" or (len(levels) in (4, 5) and levels[2] in _KINDS):
            return None
        return "a Sparkplug command or host state"

    def decode(self, packet: Packet, found: Findings) -> bool:
        if packet.levels[0] != "spBv1.0":
            return False
        namespace, group, kind, node_id, *device = packet.levels
        node = f"{namespace}/{group}/{node_id}"
        stream = "/".join([node, *device])
        try:
            payload = Payload.FromString(packet.payload)
        except DecodeError:
            raise Refused("bad Sparkplug protobuf") from None
        if kind.endswith("DEATH"):
            self._die(node, stream, kind, payload, found)
            return True
        if kind.endswith("BIRTH"):
            self._be_born(node, stream, kind, payload, found)
        known = self._nodes.get(node)
        birth = known.births.get(stream) if known else None
        found.declare(stream)
        if not self._read(
            stream, "", payload.metrics, found.time(payload.timestamp), birth or Birth(), found
        ):
            command = f"{namespace}/{group}/NCMD/{node_id}"
            found.unreadable(stream, _MISSED_BIRTH, (command, _rebirth_request(packet.arrival)))
        return True

    def save(self) -> bytes:
        return msgspec.msgpack.encode((_VERSION, self._nodes)) if self._nodes else b""

    def restore(self, saved: bytes) -> None:
        version, nodes = msgspec.msgpack.decode(saved, type=tuple[int, msgspec.Raw])
        if version == _VERSION:
            self._nodes = msgspec.msgpack.decode(nodes, type=dict[str, Node])
            self._size = sum(node.size() for node in self._nodes.values())

    def _die(self, node: str, stream: str, kind: str, payload: Any, found: Findings) -> None:
        session, born = _session(payload), self._nodes.get(node, Node()).session
        # The broker may send an old connection's will after the node has come back.
        if kind == "DDEATH" or session is None or born in (None, session):
            found.presence(stream, False)
        found.skip("", "availability")

    def _be_born(self, node: str, stream: str, kind: str, payload: Any, found: Findings) -> None:
        birth = Birth()
        _learn(birth, "", payload.metrics)
        known = self._nodes.pop(node, Node())
        if kind == "NBIRTH":  # all of the node's aliases may have changed
            known = Node(_session(payload))
        known.births[stream] = birth
        self._nodes[node] = known
        self._size += 1 + len(birth.names) + len(birth.types)
        if self._size > _REMEMBERED:
            self._size = sum(node.size() for node in self._nodes.values())
            while self._size > _REMEMBERED * 0.9:
                self._size -= self._nodes.pop(next(iter(self._nodes))).size()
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
            datatype = birth.types.get(name) or _datatype(name, metric)
            field = metric.WhichOneof("value")
            if datatype == _HOUSEKEEPING:
                found.skip(name, "device housekeeping")
            elif field == "template_value":
                if not metric.template_value.is_definition:
                    named &= self._read(stream, f"{name}.", metric.template_value.metrics, when, birth, found)
            elif datatype > _BOOLEAN or not (field or datatype):
                found.skip(name, "not a number")
            elif not datatype and field in _SIGN_BIT and getattr(metric, field) >= _SIGN_BIT[field]:
                named = False  # huge, or negative: only the birth can tell
            else:
                value = None if metric.is_null or not field else _signed(getattr(metric, field), datatype)
                found.reading(
                    stream, name, value, when, not metric.HasField("properties") or _is_good(metric)
                )
        return named


def _learn(birth: Birth, prefix: str, metrics: Iterable[Any]) -> None:
    for metric in metrics:
        name = (prefix + metric.name)[: limits.NAME_CHARACTERS + 1]  # still too long to be read
        if metric.HasField("alias"):
            birth.names[metric.alias] = name
        birth.types[name] = _datatype(name, metric)
        if metric.datatype == _TEMPLATE and not metric.template_value.is_definition:
            _learn(birth, f"{name}.", metric.template_value.metrics)


def _datatype(name: str, metric: Any) -> int:
    return _HOUSEKEEPING if _CONTROL.match(name) else int(metric.datatype)


def _signed(value: float, datatype: int) -> float:
    """Signed integers travel as two's complement in unsigned fields."""
    if datatype not in _SIGNED_BITS or not isinstance(value, int):
        return value
    half = 1 << (_SIGNED_BITS[datatype] - 1)
    return (value + half) % (2 * half) - half


def _is_good(metric: Any) -> bool:
    for key, value in zip(metric.properties.keys, metric.properties.values, strict=False):
        if key == "Quality" and (field := value.WhichOneof("value")):
            return bool(getattr(value, field) == _GOOD)
    return True


def _session(payload: Any) -> int | None:
    sessions = (metric.long_value or metric.int_value for metric in payload.metrics if metric.name == "bdSeq")
    return next(sessions, None)


def _rebirth_request(now: float) -> bytes:
    request = Payload(timestamp=max(0, int(now * 1000)))
    request.metrics.add(name="Node Control/Rebirth", datatype=_BOOLEAN, boolean_value=True)
    return bytes(request.SerializeToString())
