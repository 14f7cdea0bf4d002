"""Radio gateways: rtl_433, OpenMQTTGateway, and the LoRaWAN servers The Things Stack and ChirpStack."""

import re
from collections.abc import Sequence
from typing import Any

import jiter

from edgeagent.api import Decoder, Findings, Packet, device_stream
from edgeagent.ingest.objects import inner

RADIO = "about the radio link"


def _without(fields: dict[str, Any], keys: frozenset[str], found: Findings) -> dict[str, Any]:
    for key in keys.intersection(fields):
        found.skip(key, RADIO)
    return {key: value for key, value in fields.items() if key not in keys}


class Rtl433(Decoder):
    """Many devices on one topic, each known by model, channel and id."""

    name = "rtl_433"
    _RADIO = frozenset({"mod", "freq", "freq1", "freq2", "noise", "subtype", "sequence_num", "duration"})
    _RADIO |= {"raw_msg", "raw_message", "data", "code", "codes", "rows", "num_rows", "len"}  # undecoded bits

    def ignores(self, levels: Sequence[str]) -> str | None:
        if "rtl_433" not in levels[0].lower():
            return None
        if levels[-1] == "states":
            return "device housekeeping"
        return RADIO if "devices" in levels and levels[-1] in self._RADIO else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "frames" in body and "stats" in body and "enabled" in body:
            found.skip("", "device housekeeping")
            return True
        if not isinstance(body.get("model"), str):
            return False
        # Plenty of other devices send a model and an id, so one more sign of rtl_433 is needed.
        has_identity = "id" in body or "channel" in body
        signs = body.keys() & {"time", "mic", "protocol", "battery_ok", "mod"}
        if not ("rtl_433" in packet.topic.lower() or (has_identity and signs)):
            return False
        identity = [str(body[key]) for key in ("model", "channel", "id") if body.get(key) is not None]
        # The parts go together: a channel 1 is not in the topic just because the site is called 1.
        is_own_topic = device_stream(packet.topic, *identity) == packet.topic
        stream = packet.topic if is_own_topic else "/".join([packet.topic, *identity])
        found.fields(stream, _without(body, self._RADIO, found))
        return True


class OpenMqttGateway(Decoder):
    """A Bluetooth advertisement. A passing phone's has nothing but radio figures."""

    name = "OpenMQTTGateway"
    _ADDRESS = re.compile(r"(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}")
    _RADIO = frozenset(
        {"distance", "adv_type", "manufacturerdata", "servicedata", "servicedatauuid", "name", "mfid"}
        | {"major", "minor", "cidc", "acts", "cont", "track", "prmac", "encr"}
    )

    def ignores(self, levels: Sequence[str]) -> str | None:
        if "433toMQTT" in levels or "IRtoMQTT" in levels:
            return "a remote control's code"
        is_own = levels[-1] in ("SYStoMQTT", "BTtoMQTT", "RFtoMQTT", "WebUItoMQTT", "RLStoMQTT")
        return "device housekeeping" if is_own else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "rssi" not in body or not self._ADDRESS.fullmatch(str(body.get("id"))):
            return False
        if "mac_type" not in body and device_stream(packet.topic, body["id"]) != packet.topic:
            return False
        found.fields(device_stream(packet.topic, body["id"]), _without(body, self._RADIO, found))
        return True


def _read_uplink(found: Findings, stream: str, decoded: object, time: object, lacks: str | None) -> None:
    if isinstance(decoded, dict):
        found.unreadable(stream, None)
        # Many formatters hand the frame back beside what they made of it.
        raw = frozenset(
            key for key in ("payload", "bytes", "raw") if isinstance(decoded.get(key), (str, list))
        )
        found.fields(stream, _without(decoded, raw, found), found.time(time))
    elif lacks:
        found.unreadable(stream, f"an uplink that is not decoded: give the device a {lacks}")
    else:
        found.skip("", "an empty uplink")


class ThingsStack(Decoder):
    name = "The Things Stack"

    def ignores(self, levels: Sequence[str]) -> str | None:
        return "a command" if list(levels[-4:-3]) == ["devices"] and levels[-2] == "down" else None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "end_device_ids" not in body:
            return False
        if uplink := inner(body, "uplink_message"):
            stream = device_stream(packet.topic, inner(body, "end_device_ids").get("device_id"))
            time = uplink.get("received_at") or body.get("received_at")
            lacks = "payload formatter" if uplink.get("frm_payload") else None
            _read_uplink(found, stream, uplink.get("decoded_payload"), time, lacks)
        else:
            found.skip("", "a LoRaWAN event other than an uplink")
        return True


class ChirpStack(Decoder):
    name = "ChirpStack"
    _EVENTS = frozenset({"join", "ack", "txack", "log", "status", "location", "integration"})

    def ignores(self, levels: Sequence[str]) -> str | None:
        if len(levels) < 4 or levels[-2] not in ("event", "state"):
            return None
        if levels[-4] == "gateway" and re.fullmatch(r"[0-9a-fA-F]{16}", levels[-3]):
            return "about the LoRaWAN gateway"
        if levels[-4] == "device" and "application" in levels and levels[-1] in self._EVENTS:
            return "a LoRaWAN event other than an uplink"
        return None

    def decode(self, packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "devEUI" in body and "applicationID" in body:
            return self._read_version_3(packet, found)
        if "deviceInfo" not in body or "devEui" not in inner(body, "deviceInfo"):
            return False
        if "object" in body or "rxInfo" in body or "fCnt" in body:
            stream = device_stream(packet.topic, body["deviceInfo"]["devEui"])
            _read_uplink(found, stream, body.get("object"), body.get("time"), body.get("data") and "codec")
        else:
            found.skip("", "a LoRaWAN event other than an uplink")
        return True

    @staticmethod
    def _read_version_3(packet: Packet, found: Findings) -> bool:
        body = packet.body
        if "fCnt" not in body or "acknowledged" in body or "error" in body:
            found.skip("", "a LoRaWAN event other than an uplink")
            return True
        text = body.get("objectJSON")
        decoded = jiter.from_json(text.encode()) if text and isinstance(text, str) else body.get("object")
        # The topic spells the device's EUI in hex, and the payload may do so in base64.
        stream = packet.topic if "device" in packet.levels else device_stream(packet.topic, body["devEUI"])
        _read_uplink(found, stream, decoded, body.get("publishedAt"), body.get("data") and "codec")
        return True
