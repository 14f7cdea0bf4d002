"""IoT platforms: AWS IoT SiteWise, Azure IoT Hub, ThingsBoard, thin-edge.io and EdgeX."""

from base64 import b64decode
from collections.abc import Sequence
from typing import Any

import jiter

from edgeagent.api import Decoder, Findings, Packet, device_stream
from edgeagent.ingest import values
from edgeagent.ingest.decoders.plain import JsonObject, azure_end, one_value_name
from edgeagent.ingest.objects import inner, objects_in


class SiteWise(Decoder):
    """A property's values, alone, in a batch of `entries`, or in a notification."""

    name = "SiteWise"

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if body.get("type") == "PropertyValueUpdate":
            entries = [inner(body, "payload")]
        elif "propertyValues" in body or "entries" in body:
            entries = [entry for entry in objects_in(body.get("entries", body)) if "propertyValues" in entry]
        else:
            return False
        for entry in entries:
            stream, channel = self._name(packet, entry)
            for point in objects_in(entry.get("propertyValues", entry.get("values"))):
                stamp, typed = inner(point, "timestamp"), inner(point, "value")
                if time := found.time(stamp.get("timeInSeconds")):
                    time += int(stamp.get("offsetInNanos") or 0) / 1e9
                value = None if "nullValue" in typed else next(iter(typed.values()), None)
                found.reading(stream, channel, value, time, values.is_good("quality", point.get("quality")))
        return bool(entries)

    @staticmethod
    def _name(packet: Packet, entry: dict[str, Any]) -> tuple[str, str]:
        if alias := entry.get("propertyAlias"):
            return one_value_name(str(alias).split("/"))
        if "propertyId" in entry:
            return device_stream(packet.topic, entry.get("assetId")), str(entry["propertyId"])
        return one_value_name(packet.levels)


class Azure(JsonObject):
    """Message properties follow messages/events in the topic, and would make each message a new stream."""

    name = "Azure IoT Hub"
    fallback = False

    def ignores(self, levels: Sequence[str]) -> str | None:
        return "a command" if list(levels[2:4]) == ["messages", "devicebound"] else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        return bool(azure_end(packet.levels)) and super().decode(packet, found)

    def _topic(self, packet: Packet) -> str:
        return "/".join(packet.levels[: azure_end(packet.levels)])


class ThingsBoard(Decoder):
    """`ts` and `values`, or a gateway's object of those, keyed by device."""

    name = "ThingsBoard"

    def ignores(self, levels: Sequence[str]) -> str | None:
        is_device = list(levels[:3]) == ["v1", "devices", "me"] and list(levels[3:4]) != ["telemetry"]
        is_gateway = list(levels[:2]) == ["v1", "gateway"] and levels[-1] not in ("telemetry", "disconnect")
        return "attributes or a command" if is_device or is_gateway else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if packet.topic == "v1/gateway/disconnect":
            found.presence(device_stream("v1/gateway/telemetry", body.get("device")), False, below=False)
            found.skip("", "availability")
        elif self._is_entry(body):
            self._read(packet.topic, body, found)
        elif body and (packet.topic == "v1/gateway/telemetry" or all(map(self._is_device, body.values()))):
            for device, entries in body.items():
                for entry in objects_in(entries):
                    self._read(device_stream(packet.topic, device), entry, found)
        else:
            return False
        return True

    @staticmethod
    def _is_entry(entry: object) -> bool:
        return isinstance(entry, dict) and entry.keys() == {"ts", "values"} and type(entry["values"]) is dict

    def _is_device(self, entries: object) -> bool:
        return isinstance(entries, list) and bool(entries) and self._is_entry(entries[0])

    def _read(self, stream: str, entry: dict[str, Any], found: Findings) -> None:
        found.fields(stream, inner(entry, "values") or entry, found.time(entry.get("ts")))


class ThinEdge(Decoder):
    """te/, four levels of identity, then a channel: only m/TYPE holds measurements, as plain JSON."""

    name = "thin-edge.io"

    def ignores(self, levels: Sequence[str]) -> str | None:
        if len(levels) < 5 or (levels[0] != "te" and (levels[1] != "device" or levels[3] or levels[4])):
            return "about thin-edge.io" if list(levels) == ["te", "errors"] else None
        is_measurement = len(levels) in (6, 7) and levels[5] == "m"
        return None if is_measurement else "not a thin-edge.io measurement"


class EdgeX(Decoder):
    """An event, bare or in a message envelope, where it may be base64."""

    name = "EdgeX"
    _MARKS = frozenset({"apiVersion", "correlationID", "CorrelationID"})

    def ignores(self, levels: Sequence[str]) -> str | None:
        is_other = levels[0] == "edgex" and len(levels) > 1
        return "about EdgeX" if is_other and levels[1] in ("system-events", "telemetry", "response") else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "ContentType" in body and "CorrelationID" in body:  # version 2 spells its envelope in capitals
            body = {"contentType": body["ContentType"], "payload": body.get("Payload")}
        if not ("readings" in body or "apiVersion" in body or "contentType" in body):
            return False
        is_envelope = "payload" in body and "contentType" in body and self._MARKS & packet.body.keys()
        if is_envelope and isinstance(body["payload"], str):
            if "json" not in str(body["contentType"]):
                found.skip("", "an EdgeX event that is not JSON")
                return True
            body = next(iter(objects_in(jiter.from_json(b64decode(body["payload"])))), {})
        elif is_envelope:
            body = inner(body, "payload")
        event = inner(body, "event") or body
        readings = [reading for reading in objects_in(event.get("readings")) if "resourceName" in reading]
        for reading in readings:
            stream = self._stream(packet, reading.get("deviceName", event.get("deviceName")))
            channel, kind = str(reading["resourceName"]), str(reading.get("valueType"))
            time = found.time(reading.get("origin")) or found.time(event.get("origin"))
            value = reading.get("value")
            if kind.startswith(("String", "Binary", "Object")):
                found.skip(channel, "not a number")
            elif kind.endswith("Array") and isinstance(value, str):
                found.value(stream, channel, value.strip("[]").split(","), time)
            else:
                found.value(stream, channel, value, time)
        return bool(readings or is_envelope)

    @staticmethod
    def _stream(packet: Packet, device: object) -> str:
        """The bus puts the source's name after the device's; the stream ends with the device."""
        levels = packet.levels
        ends = [index + 1 for index, level in enumerate(levels) if level == device]
        if len(levels) - 1 in ends:  # a source may be named like its device
            return "/".join(levels[:-1])
        return "/".join(levels[: ends[-1]]) if ends else device_stream(packet.topic, device)
