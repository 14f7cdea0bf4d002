"""Everyday sensors, as integrators bring them."""

import numpy as np
import pytest

from edgeagent.rows import Rows
from tests.simulation import START, calm, detect, with_fault


def first_alerting_row(step, **columns):
    values = np.column_stack(list(columns.values())).astype(float)
    rows = Rows("device", tuple(columns), START + step * np.arange(len(values)), values)
    return next(iter(np.flatnonzero(detect(rows).scored[0].alerting)), None)


@pytest.mark.parametrize(("before", "after"), [(5, 50), (0, 50)])
def test_a_channel_that_was_always_flat_and_jumps_is_caught(before, after):
    noise = np.random.default_rng(0).normal(20, 1, 1000)
    assert first_alerting_row(60, code=np.where(np.arange(1000) < 800, before, after), flow=noise) in range(
        800, 810
    )


def test_a_steady_counter_that_stops_is_caught():
    rises = np.random.default_rng(0).integers(9, 12, 1000) * (np.arange(1000) < 800)
    assert first_alerting_row(10, parts=1000 + np.cumsum(rises)) in range(800, 830)


def test_a_gross_fault_that_recurs_on_no_rhythm_keeps_being_caught():
    random = np.random.default_rng(0)
    flow, starts = random.normal(20, 1, 9000), 500 + np.cumsum(random.integers(150, 600, 14))
    for start in starts:
        flow[start : start + 25] += 30
    rows = Rows("device", ("flow",), START + 60 * np.arange(9000.0), flow[:, None])
    alerting = detect(rows).scored[0].alerting
    assert [alerting[start : start + 25].any() for start in starts] == [True] * len(starts)


@pytest.mark.parametrize(("channel", "deviations"), [(0, 10), (0, 50), (2, 40)])
def test_a_second_fault_under_an_alert_is_announced_and_held_for_its_own_day(channel, deviations):
    first = with_fault(calm(5000, step=60), 1500, None, size=0.1)
    rows = with_fault(first, 2700, None, channel, deviations * (0.2, 0.1, 0.01)[channel])
    outcome = detect(rows)
    assert len({alert.id for alert in outcome.alerts}) == 1
    assert len(outcome.alerts) > len(detect(first).alerts)
    assert rows.channels[channel] in [finding.name for finding in outcome.alerts[-1].channels]
    assert outcome.scored[0].alerting[1510 : 2700 + 24 * 60].all()


@pytest.mark.parametrize(("channels", "adopt"), [(3, True), (1, False)])
def test_a_long_gross_fault_that_came_and_went_does_not_become_a_mode(channels, adopt):
    rows = calm(8000, step=60)
    for start, stop in ((2000, 2330), (3500, 3720), (4400, 4830), (6100, None)):
        rows = with_fault(rows, start, stop, channel=0, size=10)
    rows = rows._replace(channels=rows.channels[:channels], values=rows.values[:, :channels])
    assert detect(rows, adopt=adopt).scored[0].alerting[6110:7500].all()


@pytest.mark.parametrize(
    ("name", "muted"),
    [("common_mode_voltage", False), ("sp_o2", False), ("target_temp_actual", False), ("fan_mode_2", True)],
)
def test_only_a_settings_name_mutes_a_channel(name, muted):
    drop = np.random.default_rng(0).normal(50, 0.3, 900) - 15 * (np.arange(900) >= 800)
    assert first_alerting_row(60, **{name: drop}) == (None if muted else 800)
