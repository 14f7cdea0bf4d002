"""People are not faults."""

import numpy as np
import pytest

from tests.scenarios import house, simulated
from tests.scenarios.running import after, episodes


def device(name, changes, stream="device"):
    """Ten days of a steady temperature, beside a channel that takes each of `changes` from its day on."""
    days = simulated.clock(10, 300)
    values = np.array(list(changes.values()))[np.searchsorted(list(changes), days, "right") - 1]
    temperature = 21 + np.random.default_rng(0).normal(0, 0.1, len(days))
    return simulated.stream(days, stream, temperature=temperature, **{name: values})


@pytest.mark.parametrize(
    "rows",
    [
        device("heating_setpoint", {0: 20, 8: 5}),
        device("targetTemp", {0: 20, 1: 20.5, 2: 20, 3: 20.5, 8: 28}),
        device("contact", {0: 1, 8: 0}),
        device("state", {0: 0, 8: 1}, stream="home/spare_room/light"),
        device("input_3", {0: 0, 0.5: 1, 0.6: 0, 5: 1}),
        device("battery", {0: 100, 4: 99, 6: 98, 9: 97}),
    ],
    ids=lambda rows: rows.channels[1],
)
def test_switches_and_set_points_do_not_alert_alone(rows):
    assert episodes(rows) == []


@pytest.mark.parametrize(("name", "stream"), [("input_3", "plc"), ("state", "cellar/door/water_leak")])
def test_a_flag_that_never_changed_alerts_at_once_and_again(name, stream):
    found = episodes(device(name, {0: 0, 5: 1, 5.2: 0, 8.5: 1, 8.7: 0}, stream))
    assert [(alert.channel, alert.reason) for alert in found] == [(name, "recovered")] * 2
    assert [alert.started for alert in found] == pytest.approx([5, 8.5], abs=1e-3)
    assert found[0].first.channels[0].expected == (0, 0)


def test_a_switch_is_context_for_the_other_channels():
    rng, days = np.random.default_rng(0), simulated.clock(8, 60)
    relay = simulated.spells(rng, np.full(len(days), 0.02), 30)
    relay[days > 7.5] = 1
    current = 6 * relay * (days <= 7.5) + rng.normal(0, 0.1, len(days))
    (fault,) = after(1, episodes(simulated.stream(days, relay=relay, current=current)))
    assert fault.channel == "current"
    assert fault.started == pytest.approx(7.5, abs=0.02)


def test_a_house_is_quiet_and_its_freezer_is_caught():
    found = after(14, episodes(*house.House(seed=1).streams()))
    false = [
        alert for alert in found if alert.first.stream != "freezer/0" or alert.started < house.FREEZER_FAILS
    ]
    assert len(false) <= 2 * (house.DAYS - 14) / 7
    (freezer,) = (alert for alert in found if alert not in false)
    assert freezer.started < house.FREEZER_FAILS + 3 / 24
