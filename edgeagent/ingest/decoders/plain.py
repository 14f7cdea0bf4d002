"""The formats that belong to no maker: one value per topic, a JSON object, and availability."""

import re
from collections.abc import Sequence
from typing import cast

from edgeagent.api import Decoder, Findings, Packet
from edgeagent.ingest import names
from edgeagent.ingest.collector import Collector
from edgeagent.ingest.objects import objects_in, roles, sender

_COMMANDS = frozenset({"set", "get", "command", "commands", "cmnd", "cmd"})
_DISCOVERY = frozenset({"discovery", "discover", "announce"})
_LIVENESS_LEVELS = frozenset({"availability", "available", "lwt", "online", "connected", "$online", "$state"})
_STATUS_WORDS = frozenset({"status", "state", "connection", "connectivity", "presence", "will", "health"})
_LIVENESS_WORDS = {"online": True, "offline": False}
_LIVENESS_FLAGS = _LIVENESS_WORDS | {
    **dict.fromkeys(("true", "1", "connected", "ready"), True),
    **dict.fromkeys(("false", "0", "disconnected", "lost"), False),
}
_LONGEST_TEXT = 256
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")


def one_value_name(levels: Sequence[str]) -> tuple[str, str]:
    """The stream and channel of a topic that holds one value."""
    suffix = levels[-1] if len(levels) > 1 and levels[-1].lower() in ("state", "value") else None
    *parents, last = levels[:-1] if suffix else levels
    if last.isdigit():
        return "/".join([*parents, last]), "state"
    if not any(parents) or not last:
        return "/".join([*parents, last]), last if names.metadata(last) else suffix or "value"
    return "/".join(parents), last


def azure_end(levels: Sequence[str]) -> int | None:
    """How many levels of an Azure IoT Hub topic, a device's or a module's, come before its properties."""
    if "messages" not in levels:
        return None
    ends = (end for end in (4, 6) if list(levels[end - 2 : end]) == ["messages", "events"])
    return next(ends, None) if levels[0] == "devices" else None


def text_of(packet: Packet) -> str | None:
    """A payload short enough to be one value, as text; None for anything else."""
    if isinstance(packet.json, str):
        return packet.json.strip()
    if len(packet.payload) > _LONGEST_TEXT or isinstance(packet.json, (dict, list)):
        return None
    text = packet.payload.decode("utf-8-sig", "replace").strip(" \t\r\n\0")
    return None if _BINARY.search(text) else text


class Availability(Decoder):
    """`online` or `offline` on any topic, and any flag on a topic named for liveness."""

    name = "availability"

    def decode(self, packet: Packet, found: Findings) -> bool:
        last = packet.levels[-1].lower()
        by_name = last in _LIVENESS_LEVELS
        if packet.body:
            online = self._in_object(packet, by_name)
        elif by_name or packet.json is None or isinstance(packet.json, str):
            online = (_LIVENESS_FLAGS if by_name else _LIVENESS_WORDS).get((text_of(packet) or "").lower())
        else:
            online = None
        if online is not None:
            # plant/pump/status speaks for plant/pump, but plant/pump does not speak for the whole plant.
            is_about_parent = by_name or not _STATUS_WORDS.isdisjoint(names.words(last))
            found.presence(packet.topic.rpartition("/")[0] if is_about_parent else packet.topic, online)
            if last == "lwt" and packet.levels[0] == "tele":  # Tasmota answers under stat/
                found.presence("/".join(["stat", *packet.levels[1:-1]]), online)
        elif not by_name:
            return False
        found.skip("", "availability")
        return True

    @staticmethod
    def _in_object(packet: Packet, by_name: bool) -> bool | None:
        """An object that holds measurements too is left to the other decoders."""
        body = packet.body
        if len(body) > 4 or not (by_name or body.keys() & {"state", "status", "online", "connected"}):
            return None
        online = None
        for key, value in body.items():
            if key in ("state", "status", "value", "online", "connected"):
                is_flag = by_name or key in ("online", "connected")
                online = (_LIVENESS_FLAGS if is_flag else _LIVENESS_WORDS).get(str(value).lower())
                if online is None:
                    return None
            elif not by_name and not names.metadata(key[:_LONGEST_TEXT]):
                return None
        return None if roles(body).device and not by_name else online


class OneValue(Decoder):
    """A number, a word or a short list on a topic of its own, or an object that is only `value`."""

    name = "one value"
    fallback = True
    by_layout = True

    def ignores(self, levels: Sequence[str]) -> str | None:
        if levels[0] == "edgeagent":
            return "an agent's own output"
        lower = [level.lower() for level in levels[: azure_end(levels)]]
        if not _COMMANDS.isdisjoint(lower):
            return "a command"
        if not _DISCOVERY.isdisjoint(lower) or lower[-1] == "config":
            return "discovery or configuration"
        if any(level.startswith("$") for level in (lower[:-1] if lower[-1] in _LIVENESS_LEVELS else lower)):
            return "a $ topic, about the broker or the device"
        return None

    def decode(self, packet: Packet, found: Findings) -> bool:
        value = packet.json
        if isinstance(value, dict):
            if not found.is_one_value(value):
                return False
        elif isinstance(value, list):
            if objects_in(value) or not value:
                return False
        elif value is None:
            value = text_of(packet)
            if not value or value[0] in "{[":
                return False
        found.value(*one_value_name(packet.levels), value)
        return True


class JsonObject(Decoder):
    """Any other object: the topic is the stream, and the dotted key paths are the channels."""

    name = "JSON"
    fallback = True
    by_layout = True

    def decode(self, packet: Packet, found: Findings) -> bool:
        if body := packet.body:
            cast(Collector, found).sorted_fields(sender(self._topic(packet), body), body)
        return bool(body)

    def _topic(self, packet: Packet) -> str:
        return packet.topic
