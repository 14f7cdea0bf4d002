import pytest

from edgeagent.engine.people import set_by_hand, switched_by_hand


@pytest.mark.parametrize(
    "name", ["occupied_heating_setpoint", "Set Point", "tempSet", "targetTemp", "brightness"]
)
def test_settings_are_known_by_name(name):
    assert set_by_hand(name)


@pytest.mark.parametrize("name", ["temperature", "offset", "gen_set_power", "speed", "modem_current"])
def test_measurements_are_not_settings(name):
    assert not set_by_hand(name)


@pytest.mark.parametrize(
    ("stream", "channel", "by_hand"),
    [
        ("zigbee/hall", "contact", True),
        ("home/attic/light", "state", True),
        ("home/door", "tamper", False),
        ("home/door/water_leak", "state", False),
        ("plant/door-line", "overheated", False),
    ],
)
def test_a_switch_is_named_by_its_channel_or_else_by_its_stream(stream, channel, by_hand):
    assert switched_by_hand(stream, channel) == by_hand
