import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.rows import Rows
from edgeagent.testing import check_detector
from edgeagent_baseline import Baseline
from tests.scenarios import simulated
from tests.scenarios.running import episodes
from tests.simulation import calm, detect, story, with_fault


def test_it_conforms():
    check_detector(Baseline)


def eventful():
    rows = simulated.pump_with_modes(3, dry_from=1.8)
    heat = with_fault(simulated.steady(0, 3000), 2300, 2350, size=9).values[:, 2]
    return Rows("pump", (*rows.channels, "heat"), rows.times[:3000], np.c_[rows.values[:3000], heat])


def outline(rows):
    return [(alert.started, alert.ended, alert.reason, alert.channel) for alert in episodes(rows)]


@settings(max_examples=6)
@given(
    powers=st.lists(st.integers(-6, 6), min_size=3, max_size=3),
    signs=st.lists(st.sampled_from([-1, 1]), min_size=3, max_size=3),
    offsets=st.lists(st.floats(-1e5, 1e5), min_size=3, max_size=3),
    order=st.permutations(range(3)),
)
def test_units_offsets_and_order_change_no_alert(powers, signs, offsets, order):
    rows = eventful()
    values = (rows.values + offsets) * signs * 10.0 ** np.array(powers)
    changed = rows._replace(channels=tuple(rows.channels[i] for i in order), values=values[:, order])
    assert outline(changed) == outline(rows) != []


@pytest.mark.parametrize("size", [-40, -8, 4, 8, 1e4])
def test_the_faulty_channel_is_named_and_lies_outside_its_range(size):
    rows = simulated.steady(2, 2200)
    rows.values[:, 1:] += 4 * rows.values[:, :1]  # the others follow the first
    (alert,) = episodes(with_fault(rows, 2000, None, channel=0, size=size))
    finding = alert.first.channels[0]
    low, high = finding.expected
    assert finding.name == "level"
    assert not low <= finding.value <= high
    assert low < rows.values[round(alert.started * 1440), 0] < high


def test_a_rise_in_noise_alone_is_caught():
    rows = simulated.steady(0, 3000)
    rows.values[2500:, 2] *= 3
    (alert,) = episodes(rows)
    assert alert.channel == "heat"
    assert 2500 <= round(alert.started * 1440) < 2550


def test_it_grows_more_sensitive_with_its_history():
    young, old = (detect(with_fault(calm(rows + 100), rows, None, size=0.012)) for rows in (300, 6000))
    assert story(young) == []
    assert story(old) == [("anomaly", "warning")]


@pytest.mark.parametrize("warmup", [0, 1, 30, 100])
def test_a_short_warm_up_is_quiet_and_then_sees_a_gross_fault(warmup):
    (alert,) = episodes(with_fault(calm(200), 150, None), warmup=warmup)
    assert "2026-01-01T00:02:30Z" <= alert.first.started <= "2026-01-01T00:02:32Z"


def test_a_channel_with_too_little_history_does_not_alert():
    rows = calm(1500)
    rows.values[:1200, 0] = rows.values[np.arange(1500) % 100 > 0, 1] = np.nan
    rows.values[1230:, :2] += 50
    assert episodes(rows) == []


def test_a_channel_that_came_late_is_judged_in_time():
    rows = with_fault(calm(1800), 1700, None)
    rows.values[:1200, 2] = np.nan
    assert [alert.channel for alert in episodes(rows)] == ["vibration"]


def test_one_fault_among_300_channels_is_found():
    values = np.random.default_rng(0).normal(size=(900, 300))
    values[800:, 77] += 12
    rows = Rows("plc", tuple(map(str, range(300))), np.arange(900.0), values, timed=False)
    assert [(alert.channel, alert.started // 20) for alert in episodes(rows)] == [("77", 40)]


def test_its_state_is_small():
    assert sum(array.nbytes for array in Baseline(None, None).start(8).values()) < 42_000


def test_a_closing_valve_is_blamed_on_the_flow(shared):
    table = pd.read_csv(shared / "data/skab/valve1/11.csv", sep=";")
    times = (pd.to_datetime(table.datetime) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    sensors = table.iloc[:, 1:9]
    outcome = detect(Rows("pump", tuple(sensors), times, sensors.to_numpy()), warmup=400)
    assert table.anomaly[outcome.scored[0].alerting.argmax()]
    assert outcome.alerts[0].channels[0].name == "Volume Flow RateRMS"


def test_a_weak_shift_is_not_explained_by_a_band_that_ordinary_readings_leave():
    for seed in range(5):
        rows = with_fault(calm(3000, seed), 2500, 3000, size=0.022)
        low, high = detect(rows).alerts[0].channels[0].expected
        ordinary = rows.values[:2500, 2]
        assert ((low <= ordinary) & (ordinary <= high)).mean() > 0.9
