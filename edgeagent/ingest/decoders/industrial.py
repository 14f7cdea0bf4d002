"""PLC gateways: OPC UA PubSub JSON, Kepware and Neuron."""

from collections.abc import Sequence
from typing import Any

from edgeagent.api import Decoder, Findings, Packet, device_stream
from edgeagent.ingest import values
from edgeagent.ingest.objects import inner, objects_in


class OpcUa(Decoder):
    """A network message, or a data set message without one. The writer is the device."""

    name = "OPC UA"
    _HEADERS = frozenset(
        {"DataSetWriterId", "DataSetWriterName", "SequenceNumber", "MetaDataVersion", "MinorVersion"}
        | {"Timestamp", "Status", "MessageType", "PublisherId", "WriterGroupName"}
    )
    _STATUS = frozenset({"Status", "SourceTimestamp", "ServerTimestamp"})
    _NOT_NUMBERS = frozenset(range(12, 23))  # built-in types from String to ExtensionObject

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "MessageType" not in body and "Payload" not in body and "Messages" not in body:
            is_bare = any(map(self._is_variant, body.values()))  # a data set with no header at all
            if is_bare:
                self._read(packet.topic, {"Payload": body}, None, found)
            return is_bare
        kind = body.get("MessageType")
        messages = [item for item in objects_in(body.get("Messages", body)) if inner(item, "Payload")]
        if kind == "ua-data" and not messages:  # the data set messages' own headers are switched off
            bare = objects_in(body.get("Messages"))
            messages = [{"Payload": item} for item in bare if item.keys() - self._HEADERS - {"Payload"}]
        if not str(kind).startswith("ua-") and not any(
            "Messages" in body or item.keys() - self._HEADERS == {"Payload"} for item in messages
        ):
            return False
        if kind not in (None, "ua-data", "ua-keyframe", "ua-deltaframe") or not messages:
            found.skip("", "an OPC UA message without values")
            return True
        for message in messages:
            if message.get("MessageType") != "ua-event":
                self._read(packet.topic, message, found.time(body.get("Timestamp")), found)
        return True

    @staticmethod
    def _is_variant(field: object) -> bool:
        return isinstance(field, dict) and (
            "UaType" in field or ("Body" in field and type(field.get("Type")) is int)
        )

    def _read(self, topic: str, message: dict[str, Any], time: float | None, found: Findings) -> None:
        stream = device_stream(topic, message.get("DataSetWriterName") or message.get("DataSetWriterId"))
        time = found.time(message.get("Timestamp")) or time
        status = message.get("Status")
        if isinstance(status, int) and status <= 0xFFFF:  # some writers send only a status code's top half
            status <<= 16
        is_bad = not values.is_good("status", status)
        for name, field in message["Payload"].items():
            if is_bad:
                found.reading(stream, name, None, good=False)
            else:
                found.value(stream, name, self._plain(field), time)

    def _plain(self, field: object) -> object:
        """Take the type wrappers off, leaving a raw value or `Value` with its time and status."""
        if not isinstance(field, dict):
            return field
        if "Body" in field or "UaType" in field:
            kind = field.get("UaType", field.get("Type"))
            value = field.get("Body", field.get("Value"))
            rest = {key: field[key] for key in field.keys() - {"Body", "Type", "UaType", "Dimensions"}}
            return rest | {"Value": "text" if isinstance(kind, int) and kind in self._NOT_NUMBERS else value}
        if (
            "Value" in field
            or "StatusCode" in field
            or ("Status" in field and self._STATUS.issuperset(field))
        ):
            return field | {"Value": self._plain(field.get("Value"))}
        return field


class Kepware(Decoder):
    """A tag's id is channel.device.tag, and the first two parts name the device."""

    name = "Kepware"

    def decode(self, packet: Packet, found: Findings) -> bool:
        if not isinstance(packet.body.get("values"), list):
            return False
        tags = [tag for tag in objects_in(packet.body["values"]) if "id" in tag and "v" in tag]
        sent = found.time(packet.body.get("timestamp"))
        for tag in tags:
            name = str(tag["id"])
            if name.startswith("_") or "._" in name:
                found.skip(name, "about the server")
                continue
            *device, channel = name.split(".", 2)
            time, good = found.time(tag.get("t")) or sent, values.is_good("q", tag.get("q"))
            stream = device_stream(packet.topic, ".".join(device))
            if good:
                found.value(stream, channel, tag["v"], time)
            else:
                found.reading(stream, channel, None, good=False)
        return bool(tags)


class Neuron(Decoder):
    """Both upload formats. An error code in a value's place marks it as bad."""

    name = "Neuron"

    def ignores(self, levels: Sequence[str]) -> str | None:
        is_call = levels[-1] in ("req", "resp") and "write" in levels[-3:-1]
        return "a command" if is_call else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "states" in body and any(
            "node" in state and "link" in state for state in objects_in(body["states"])
        ):
            found.skip("", "about the server")
            return True
        if "node" not in body or "group" not in body or not ("values" in body or "tags" in body):
            return False
        stream, time = device_stream(packet.topic, body["node"]), found.time(body.get("timestamp"))
        read, failed = dict(inner(body, "values")), list(inner(body, "errors"))
        for tag in objects_in(body.get("tags")):
            if tag.get("error"):
                failed.append(str(tag.get("name")))
            elif "name" in tag:
                read[str(tag["name"])] = tag.get("value")
        for name, value in read.items():
            found.value(stream, name, value, time)
        for name in failed:
            found.reading(stream, name, None, good=False)
        return True
