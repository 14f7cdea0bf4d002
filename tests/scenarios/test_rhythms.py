"""What recurs becomes normal, and its failure is still caught."""

import numpy as np
import pytest

from tests.scenarios import simulated
from tests.scenarios.running import after, episodes

MINUTE = 1 / 1440


@pytest.mark.parametrize("step", [60, 300, 900])
def test_a_daily_defrost_is_quiet_from_the_third_day_and_one_that_never_ends_is_caught(step):
    """Only the first idle weekend may raise an alert besides."""
    found = after(2, episodes(simulated.cold_room(1, step, defrost_sticks_on=24)))
    (fault,) = (alert for alert in found if not (alert.channel == "conveyor" and 5 <= alert.started < 7))
    overdue = fault.started - (24 + 2.5 / 24)
    assert fault.channel == "coil"
    assert 0 < overdue < 120 * MINUTE


@pytest.mark.parametrize("step", [60, 300, 900])
def test_idle_weekends_are_quiet_from_the_second(step):
    assert after(8, episodes(simulated.weekday_line(1, step))) == []


@pytest.mark.parametrize("seed", range(3))
def test_modes_are_learned_and_load_without_flow_is_caught(seed):
    (fault,) = after(2, episodes(simulated.pump_with_modes(seed, dry_from=9)))
    assert 9 <= fault.started < 9 + 30 * MINUTE
    assert fault.reason is None


@pytest.mark.parametrize("seed", range(3))
def test_the_channel_that_breaks_a_relation_is_named_before_those_it_misleads(seed):
    rng, days = np.random.default_rng(seed), simulated.clock(2.4, 15)
    mode = np.repeat(rng.integers(0, 3, 200), rng.integers(60, 300, 200))[: len(days)]
    mode[-900:] = 2
    levels = np.array([[0, 0, 0], [4, 10, 2], [15, 80, 6]])[mode]
    levels[-800:, 1] = 0
    amps, flow, bar = (levels + rng.normal(0, [0.2, 1, 0.1], levels.shape)).T
    fault = after(days[-800] - MINUTE, episodes(simulated.stream(days, amps=amps, flow=flow, bar=bar)))[0]
    first = fault.first.channels[0]
    assert first.name == "flow"
    assert first.value < first.expected[0]


def test_a_daytime_level_at_night_is_caught():
    days = simulated.clock(11, 300)
    warmth = 20 - 5 * np.cos(2 * np.pi * days) + np.random.default_rng(0).normal(0, 0.1, len(days))
    night = (days > 9.9) & (days < 10.1)
    (fault,) = episodes(simulated.stream(days, warmth=warmth + 8 * night))
    assert 9.9 < fault.started < 9.9 + 30 * MINUTE
    assert fault.ended > 10.1
    assert fault.first.channels[0].expected[1] < 22


@pytest.mark.parametrize("stops", ["every night", "once for two days"])
def test_a_machine_that_stops_is_still_watched_closely_while_it_runs(stops):
    rng, days = np.random.default_rng(0), simulated.clock(12, 60)
    running = np.abs(days % 1 - 0.5) < 0.25 if stops == "every night" else np.abs(days - 3) > 1
    overload = (days > 11.4) & (days < 11.5)
    current = running * (11 + 1.2 * overload + rng.normal(0, 0.1, len(days)))
    flow = running * rng.normal(32, 0.2, len(days))
    (fault,) = after(5, episodes(simulated.stream(days, current=current, flow=flow)))
    assert fault.channel == "current"
    assert 11.4 < fault.started < 11.4 + 20 * MINUTE
