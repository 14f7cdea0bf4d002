"""Building and home automation: Tasmota, Shelly, Zigbee2MQTT, Victron, ebusd and Frigate."""

import re
from collections.abc import Sequence
from typing import Any

from edgeagent.api import Decoder, Findings, Packet
from edgeagent.ingest import limits, values
from edgeagent.ingest.decoders.plain import one_value_name, text_of
from edgeagent.ingest.objects import inner


class Tasmota(Decoder):
    """STATE is the firmware's health, apart from the relays. SENSOR is plain JSON."""

    name = "Tasmota"
    _REPLY = re.compile(r"RESULT|STATUS\d*|LOGGING|UPGRADE")
    _RELAY = re.compile(r"POWER\d*|Time")

    def ignores(self, levels: Sequence[str]) -> str | None:
        if "stat" in levels[:-1] and self._REPLY.fullmatch(levels[-1]):
            return "a command's reply"
        if "tele" in levels[:-1] and levels[-1] in ("INFO1", "INFO2", "INFO3", "HASS_STATE"):
            return "device housekeeping"
        return None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "RfReceived" in body or "IrReceived" in body:
            found.skip("", "a remote control's code")
            return True
        if packet.levels[-1] != "STATE" or not ("Uptime" in body or "UptimeSec" in body):
            return False
        found.fields(packet.topic, {key: value for key, value in body.items() if self._RELAY.fullmatch(key)})
        for key in body:
            if not self._RELAY.fullmatch(key):
                found.skip(key, "device housekeeping")
        return True


class Shelly(Decoder):
    """Second-generation notifications, and the JSON-RPC calls around them."""

    name = "Shelly"
    _HOUSEKEEPING = frozenset({"sys", "wifi", "cloud", "mqtt", "ble", "eth", "ws", "knx", "matter", "bthome"})

    def ignores(self, levels: Sequence[str]) -> str | None:
        if list(levels[-2:-1]) == ["status"] and self._is_housekeeping(levels[-1]):
            return "device housekeeping"
        if levels[0] == "shellies" and len(levels) == 3 and levels[2] in ("info", "settings"):
            return "device housekeeping"
        return None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "sys" in body and "restart_required" in inner(body, "sys"):  # the whole status, on request
            self._read(packet.topic, body, found)
            return True
        is_call = "method" in body and ("src" in body or "params" in body or "jsonrpc" in body)
        if not is_call and not ("id" in body and "src" in body and ("result" in body or "error" in body)):
            return False
        if body.get("method") in ("NotifyStatus", "NotifyFullStatus"):
            self._read(packet.topic, inner(body, "params"), found)
        else:
            found.skip("", "an event" if body.get("method") == "NotifyEvent" else "a command")
        return True

    def _read(self, stream: str, components: dict[str, Any], found: Findings) -> None:
        kept = {key: value for key, value in components.items() if not self._is_housekeeping(key)}
        found.fields(stream, kept)
        for key in components.keys() - kept.keys():
            found.skip(key, "device housekeeping")

    def _is_housekeeping(self, component: str) -> bool:
        return component in self._HOUSEKEEPING or component.startswith("script:")


class Zigbee2Mqtt(Decoder):
    """Its devices send plain JSON; only the bridge's own topics need telling apart, under any base topic."""

    name = "Zigbee2MQTT"
    _BRIDGE = re.compile(
        r"(?:^|/)bridge/(?:(?:state|info|devices|groups|logging|log|event|extensions|converters|definitions"
        r"|health)$|(?:request|response|config|networkmap|ota_update)(?:/|$))"
    )

    def ignores(self, levels: Sequence[str]) -> str | None:
        by_default_base = levels[0].startswith("zigbee2mqtt") and list(levels[1:2]) == ["bridge"]
        if by_default_base or ("bridge" in levels and self._BRIDGE.search("/".join(levels))):
            return "about the Zigbee bridge"
        return None


class Frigate(Decoder):
    """A camera's pictures and its reports on them."""

    name = "Frigate"

    def ignores(self, levels: Sequence[str]) -> str | None:
        reports = ("snapshot", "events", "reviews", "stats", "camera_activity", "tracked_object_update")
        return "a camera" if levels[0] == "frigate" and levels[-1] in reports else None


class Victron(Decoder):
    """N/portal/service/instance is the stream, and the rest of the topic the channel."""

    name = "Victron"
    by_layout = True
    _PORTAL = re.compile(r"[0-9a-fA-F]{12}")

    def ignores(self, levels: Sequence[str]) -> str | None:
        if len(levels) < 3 or levels[0] not in ("N", "R", "W"):
            return None
        if not (self._PORTAL.fullmatch(levels[1]) or (len(levels) >= 5 and levels[3].isdigit())):
            return None
        if levels[0] != "N":
            return "a command"
        if len(levels) < 5 or levels[2] in ("settings", "platform", "logger") or levels[4] == "Mgmt":
            return "device housekeeping"
        is_past_day = list(levels[4:6]) == ["History", "Daily"] and list(levels[6:7]) != ["0"]
        return "history" if is_past_day else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        levels = packet.levels
        if levels[0] != "N" or len(levels) < 5 or not levels[3].isdigit():
            return False
        stream, channel = "/".join(levels[:4]), ".".join(levels[4:])
        if not packet.payload:  # each of a device's topics is emptied when it leaves the bus
            if channel == "Connected":
                found.presence(stream, False)
            found.skip("", "empty")
        elif "value" in packet.body:
            found.value(stream, channel, packet.body["value"])
        return not packet.payload or "value" in packet.body


class Ebusd(Decoder):
    """Fields joined by `;`. A number and a word are one value with its probe's status."""

    name = "ebusd"
    _GLOBAL = frozenset({"running", "signal", "uptime", "version", "scan", "updatecheck"})

    def ignores(self, levels: Sequence[str]) -> str | None:
        is_global = list(levels[-2:-1]) == ["global"] and levels[-1] in self._GLOBAL
        return "device housekeeping" if is_global else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        if packet.body:
            if inner(packet.body, "sensor").get("value") not in ("circuit", "cutoff"):
                return False
            for key in packet.body.keys() - {"sensor"}:
                found.reading(packet.topic, key, None, good=False)
            return True
        if b";" not in packet.payload[:64] or not (text := text_of(packet)) or text[0] in "{[" or "=" in text:
            return False
        stream, channel = one_value_name(packet.levels)
        fields = text.split(";")
        if len(fields) == 2 and fields[1].isalpha() and values.number(fields[1]) is None:
            found.reading(stream, channel, fields[0], good=fields[1].lower() == "ok")
        elif len(fields) <= limits.ARRAY_ITEMS:
            found.value(stream, channel, fields)
        return True
