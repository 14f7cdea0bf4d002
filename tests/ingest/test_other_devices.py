"""What further models and settings of each family publish."""

import pytest

from tests.ingest.traffic import readings, sparkplug

SWITCH = {"switch:0": {"id": 0, "apower": 3}}
UPLINK = {"applicationID": "1", "devEUI": "AgAAAAAAVnk=", "fCnt": 3, "txInfo": {"frequency": 868100000}}
SENSECAP = {"payload": "0106", "messages": [{"measurementId": 4097, "measurementValue": 2}]}


@pytest.mark.parametrize(
    ("topic", "payload", "expected"),
    [
        ("p/status", {"sys": {"restart_required": False, "kvs_rev": 3}} | SWITCH, {"switch:0.apower": 3}),
        ("p/status/script:1", {"id": 1, "running": True}, {}),
        ("tele/rf/RESULT", {"RfReceived": {"Sync": 12220, "Low": 400}}, {}),
        ("home/omg/433toMQTT", {"value": 1315156, "length": 24}, {}),
        ("z2m/bridge/ota_update/check", "1", {}),
        ("rtl_433/x/events", {"model": "M", "id": 3, "raw_msg": "12e5", "Kind": "0xAB", "m3": 4}, {"m3": 4}),
        ("rtl_433/x/events", {"enabled": 3, "frames": {"count": 3}, "stats": []}, {}),
        ("N/c0619ab1aabb/solarcharger/279/History/Daily/1/Yield", {"value": 3}, {}),
        ("N/c0619ab1aabb/solarcharger/279/History/Daily/0/Yield", {"value": 3}, {"History.Daily.0.Yield": 3}),
        ("N/c0619ab1aabb/tank/20/CustomName", {"value": "200L"}, {}),
        ("N/c0619ab1aabb/grid/1/UpdateIndex", {"value": 31}, {}),
        ("application/1/device/02/rx", UPLINK | {"object": {"co2": 5}}, {"co2": 5}),
        ("application/1/device/02/event/up", UPLINK | {"objectJSON": '{"co2": 5}'}, {"co2": 5}),
        (
            "v3/a/devices/d/up",
            {"end_device_ids": {}, "uplink_message": {"decoded_payload": SENSECAP}},
            {"messages.measurementId4097": 2},
        ),
        ("t", 'opcua a=0,Quality="No such node. StatusBadNodeIDUnknown (0x80340000)"', {}),
        ("t", 'opcua a=3,Quality="The operation succeeded. StatusGood (0x0)"', {"a": 3}),
        ("lwm2m", {"bn": "/3303/0/", "e": [{"n": "5700", "v": 3}]}, {"5700": 3}),
        ("ua", {"MessageType": "ua-data", "Messages": [{"P": 4}]}, {"P": 4}),
        ("ua", {"A": {"Type": 11, "Body": 3}, "B": {"UaType": 6, "Value": 4}}, {"A": 3, "B": 4}),
        ("/neuron/n/write/req", {"node": "m", "group": "g", "tag": "t0", "value": 1234}, {}),
        ("/neuron/n/state", {"states": [{"node": "m", "link": 1, "running": 3}]}, {}),
        ("ebusd/bai/FlowTemp", {"temp": {"value": -60}, "sensor": {"value": "cutoff"}}, {}),
        ("ebusd/bai/FlowTemp", {"temp": {"value": 40}, "sensor": {"value": "ok"}}, {"temp": 40}),
    ],
)
def test_a_payload_gives_these_channels(topic, payload, expected):
    assert {channel: value for (_, channel), value in readings(topic, payload).items()} == expected


def test_each_sparkplug_type_gives_its_number_or_nothing():
    numbers = [
        (1, {"int_value": 0xFF}, -1),
        (2, {"int_value": 0xFFFF_FFFE}, -2),
        (3, {"int_value": 0xFFFF_FFFD}, -3),
        (4, {"long_value": 2**64 - 4}, -4),
        (5, {"int_value": 255}, 255),
        (7, {"long_value": 2**32 - 1}, 2**32 - 1),
        (8, {"long_value": 2**63}, 2**63),
        (9, {"float_value": 1.5}, 1.5),
        (11, {"boolean_value": False}, 0),
    ]
    sent = [*numbers, (10, {"double_value": float("nan")}, None), (13, {"long_value": 1767226530000}, None)]
    birth = sparkplug(*({"name": f"m{kind}", "datatype": kind, **field} for kind, field, _ in sent))
    assert readings("spBv1.0/g/NBIRTH/n", birth) == {
        ("spBv1.0/g/n", f"m{kind}"): value for kind, _, value in numbers
    }
