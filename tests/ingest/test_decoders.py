"""Other devices of each family, and the rules that all formats share."""

import base64
import json

import pytest

from edgeagent.api import Decoder, hookimpl
from edgeagent.errors import InputError
from edgeagent.registry import plugin_manager
from tests.ingest.traffic import EPOCH, Bench, readings

EDGEX_EVENT = {
    "deviceName": "ahu",
    "readings": [{"resourceName": "Axes", "valueType": "Int16Array", "value": "[1, -2]"}],
}
SITEWISE_POINT = {"timestamp": {"timeInSeconds": 1767226400}, "value": {"booleanValue": True}}


@pytest.mark.parametrize(
    ("topic", "payload", "stream", "expected"),
    [
        ("temperature", "4", "temperature", {"value": 4}),
        ("a/b", {"millis": 5000, "x": 1}, "a/b", {"x": 1}),
        ("m", "temp=21.5 hum=40\ncpu load=1", "m/cpu", {"load": 1}),
        ("gate/state", "Closed", "gate", {"state": 0}),
        ("a/flow", "3.5 m3/h", "a", {"flow": 3.5}),
        ("a/dust", "12 µg/m³", "a", {"dust": 12}),
        ("a/xyz", "[1, 2]", "a", {"xyz.0": 1, "xyz.1": 2}),
        ("a/b", b'\xef\xbb\xbf{"x": 1}\0', "a/b", {"x": 1}),
        ("a/b", {"value": 3, "other": 4}, "a/b", {"value": 3, "other": 4}),
        ("a/b", {"Value": 3, "Unit": "bar", "Quality": 192}, "a", {"b": 3}),
        ("a/AA01", {"deviceId": "aa:01", "x": 1}, "a/AA01", {"x": 1}),
        ("a", {"sensor_id": 7, "id": 9, "x": 1}, "a/7", {"x": 1}),
        ("a", {"model": "X1", "id": 9, "x": 1}, "a", {"x": 1}),
        ("z/bridge/lamp", {"power": 5, "update": {"progress": 40}}, "z/bridge/lamp", {"power": 5}),
        ("shellies/em/emeter/1/power", "-3", "shellies/em/emeter/1", {"power": -3}),
        ("den/tele/STATE", {"UptimeSec": 4, "Vcc": 3.1, "POWER2": "OFF"}, "den/tele/STATE", {"POWER2": 0}),
        ("heating/hmu/Flow", "31.5;ok", "heating/hmu", {"Flow": 31.5}),
        ("heating/hmu/Pump", "2;on", "heating/hmu", {"Pump.0": 2, "Pump.1": 1}),
        ("N/c0619ab1/grid/30/Ac/Power", {"value": 5}, "N/c0619ab1/grid/30", {"Ac.Power": 5}),
        (
            "radio/1",
            {"model": "M", "channel": 1, "id": 5, "mic": "CRC", "t_C": 2},
            "radio/1/M/1/5",
            {"t_C": 2},
        ),
        (
            "m",
            'cpu,b=2,a=x\\,y load=1i,up=true,note="a\\"b"\r\nnonsense',
            "m/cpu/x,y/2",
            {"load": 1, "up": 1},
        ),
        ("m", [{"name": "n", "tags": {}, "fields": {"x": 1}, "timestamp": 1}], "m/n", {"x": 1}),
        ("s", [{"bn": "urn:dev:7", "bu": "Cel", "v": 2}], "s/urn:dev:7", {"Cel": 2}),
        (
            "ua",
            [{"DataSetWriterId": 4, "Payload": {"P": {"Value": {"Type": 11, "Body": 2}}}}],
            "ua/4",
            {"P": 2},
        ),
        ("k", {"values": [{"id": "C.D.T", "v": 1, "q": True}, 5, {"id": "C.D.U"}]}, "k/C.D", {"T": 1}),
        ("w", {"entries": [{"propertyAlias": "/p/on", "propertyValues": [SITEWISE_POINT]}]}, "/p", {"on": 1}),
        (
            "devices/d/modules/m/messages/events/$.x=1",
            {"x": 1},
            "devices/d/modules/m/messages/events",
            {"x": 1},
        ),
        ("tb", {"A": [{"ts": 1767226530000, "values": {"x": 1}}]}, "tb/A", {"x": 1}),
        ("te/device/main///m/", {"x": 1}, "te/device/main///m/", {"x": 1}),
        (
            "e",
            {"apiVersion": "v3", "contentType": "application/json", "payload": {"event": EDGEX_EVENT}},
            "e/ahu",
            {"Axes.0": 1, "Axes.1": -2},
        ),
    ],
)
def test_a_payload_gives_these_channels(topic, payload, stream, expected):
    assert readings(topic, payload) == {(stream, channel): value for channel, value in expected.items()}


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        *[
            ("a/b", text)
            for text in ("1_000", "0x1F", "21,5", "1.2.3", "2026-01-01", "3T04:05", "yes", "-inf")
        ],
        ("a/b/SET/x", "1"),
        ("W/boat/vebus/276/Mode", {"value": 3}),
        ("ua", {"MessageType": "ua-data", "Messages": [{"Payload": {"S": {"Status": 0x80310000}}}]}),
        ("ua", {"MessageType": "ua-data", "Messages": [{"Status": 0x40000000, "Payload": {"S": 1}}]}),
        ("base/bridge/response/device/rename", {"data": {"x": 1}}),
        ("rtl_433/a/devices/M/1/freq", "433.9"),
        ("a/b", {"value": 1, "StatusCode": 0x80000000}),
        ("a/b", {"x": 1, "y": 2, "quality": "Uncertain"}),
        ("a/b", {"jsonrpc": "2.0", "method": "move", "params": {"to": 4}}),
        ("a/b", {"x": 10**400}),
        ("stat/plug/STATUS8", {"StatusSNS": {"ENERGY": {"Power": 4}}}),
        ("ua", {"MessageType": "ua-data", "Messages": [{"Payload": {"S": {"UaType": 12, "Value": "7"}}}]}),
        (
            "e",
            {
                "apiVersion": "v3",
                "contentType": "application/cbor",
                "payload": base64.b64encode(b"1").decode(),
            },
        ),
    ],
)
def test_a_payload_gives_nothing(topic, payload):
    assert readings(topic, payload) == {}


def test_names_are_matched_by_whole_words():
    measured = [
        "humidity",
        "Volume Flow RateRMS",
        "sensor_3",
        "HumidityRatio",
        "id_fan_speed",
        "ram_pressure",
    ]
    measured += [
        "negative_sequence_voltage",
        "air_quality",
        "cycle_time",
        "signal",
        "grid",
        "machine_load",
        "温度",
    ]
    measured += ["fw_temp", "heap_temp", "vib_ver", "shaft_rev", "good_units"]
    metadata = [
        "msgId",
        "SerialNumber",
        "fw_ver",
        "freeHeap",
        "mem_used",
        "WiFiRSSI",
        "uptime_s",
        "seq",
        "LQI",
    ]
    payload = dict.fromkeys(measured + metadata, 5) | {"start_time": 1767226530}
    assert [channel for _, channel in readings("t", payload)] == measured


def test_include_and_ignore_take_any_case_and_wildcards():
    payload = {"Temp": 1, "temp2": 2, "hum": 3, "seq": 4, "wifi": {"rssi": 5}}
    assert readings("t", payload, ignore=["TEMP*"]) == {("t", "hum"): 3}
    assert readings("t", payload, include=["te*", "WiFi.rssi"], ignore=["temp2"]) == {
        ("t", "Temp"): 1,
        ("t", "wifi.rssi"): 5,
    }
    assert ("t", "seq") not in readings("t", payload, include=["*"])


def test_a_time_field_and_zone_apply_to_their_topics_only():
    bench = Bench(
        streams={"a/#": {"time_field": "meta.at", "timezone": "Europe/Berlin"}, "b": {"time_field": "T"}}
    )
    for at in range(4):
        bench.send(at, "a/x", {"meta": {"at": f"2026-07-01 14:00:0{at}"}, "v": 1})
        bench.send(at, "b", {"t": 1767225600 + at, "v": 1, "w": 2})
        bench.send(at, "c", {"time": "2026-07-01 14:00:00", "v": 1})
    assert bench.rows[-3:] == [
        ("a/x", 1782907203, {"v": 1}),
        ("b", 1767225603, {"v": 1, "w": 2}),
        ("c", EPOCH + 3, {"v": 1}),
    ]


def test_an_unknown_time_zone_is_refused_at_the_start():
    with pytest.raises(InputError, match="Mars/Olympus"):
        Bench(streams={"a": {"timezone": "Mars/Olympus"}})


def test_relative_senml_times_count_back_from_arrival():
    bench = Bench()
    bench.send(100, "s", [{"n": "x", "v": 2}, {"n": "x", "v": 1, "t": -10}])
    assert bench.rows == [("s", EPOCH + 90, {"x": 1}), ("s", EPOCH + 100, {"x": 2})]


class Scale(Decoder):
    name = "scale"

    def decode(self, packet, found):
        if packet.payload == b"crash":
            raise RuntimeError("a bug")
        if not packet.payload.startswith(b"ST,"):
            return False
        found.reading(packet.topic, "weight", packet.payload[3:].decode())
        return True


class Plugin:
    @hookimpl
    def edgeagent_decoders(self):
        return [Scale]


def test_a_plugin_adds_a_format_and_its_crash_costs_one_message(caplog):
    plugin_manager().register(plugin := Plugin())
    try:
        bench = Bench()
    finally:
        plugin_manager().unregister(plugin)
    for at, payload in enumerate([b"ST,1.5 kg", b"crash", b"ST,2 kg", json.dumps({"weight": 3})]):
        bench.send(at, "scale", payload)
    assert bench.values == [{"weight": 1.5}, {"weight": 2}, {"weight": 3}]
    assert (bench.ingest.rejected, bench.ingest.causes["the scale decoder failed"]) == (1, 1)
    assert "a bug" in caplog.text
