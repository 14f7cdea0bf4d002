"""Steps, ramps and wear: adapting must not make a fault disappear."""

import numpy as np
import pytest

from tests.scenarios import simulated
from tests.scenarios.running import after, episodes
from tests.simulation import with_fault

DAY_ROWS = 1440


def step(seed, at, rows, memory=0, size=10, stop=None):
    return with_fault(simulated.steady(seed, rows, memory=memory), at, stop, channel=0, size=size)


@pytest.mark.parametrize(("at", "memory"), [(320, 0), (1000, 0), (1000, 3), (5000, 10)])
def test_a_step_of_ten_deviations_is_one_alert_that_holds_for_a_day(at, memory):
    (alert,) = episodes(step(0, at, at + 2500, memory))
    assert 0 <= alert.started * DAY_ROWS - at + 0.5 < 15
    assert alert.ended - alert.started >= 1
    assert (alert.channel, alert.reason) == ("level", "adopted")


def test_without_times_it_holds_for_300_rows():
    (alert,) = episodes(step(0, 1000, 2000)._replace(times=np.arange(2000.0), timed=False))
    assert alert.ended - alert.started >= 300
    assert alert.reason == "adopted"


def test_with_adoption_off_it_holds_for_good():
    (alert,) = episodes(step(0, 1000, 6000), adopt=False)
    assert alert.reason is None


def test_the_earlier_level_stays_known_after_adoption():
    (alert,) = episodes(step(0, 1000, 8000, stop=6000))
    assert alert.reason == "adopted"


def test_a_further_step_is_caught_after_adoption():
    first, second = episodes(with_fault(step(0, 4000, 9000), 8000, None, channel=0, size=15))
    assert first.reason == "adopted"
    assert second.started * DAY_ROWS == pytest.approx(8000, abs=15)


def test_a_channel_that_drifts_meanwhile_does_not_keep_an_alert_firing():
    rows = step(0, 1000, 3000, stop=2200)
    rows.values[:, 2] += np.arange(3000) / 30 + 3 * np.sin(np.arange(3000) / 40)
    (alert,) = episodes(rows)
    assert alert.reason == "recovered"
    assert alert.ended * DAY_ROWS < 2300


@pytest.mark.parametrize(("seconds", "steady_rows"), [(1, 3100), (60, 3100), (60, 6500)])
def test_a_slow_ramp_is_caught_before_it_ends(seconds, steady_rows):
    rows = simulated.steady(1, steady_rows + 3000, seconds)
    first, *_ = episodes(with_fault(rows, steady_rows, None, channel=0, size=np.linspace(0, 10, 3000)))
    assert first.channel == "level"
    assert first.started > steady_rows * seconds / simulated.DAY


@pytest.mark.parametrize("seed", [1, 2])
def test_vibration_that_creeps_up_over_ninety_days_is_caught_and_never_called_recovered(seed):
    found = after(2, episodes(simulated.creeping_vibration(seed)))
    assert {alert.reason for alert in found} == {"adopted"}
    assert 1 <= len(found) <= 3
    assert 10 < found[0].started < 70


@pytest.mark.parametrize(("first_day", "seconds"), [(0, 3600), (100, 1800), (280, 1800)])
def test_a_year_of_outdoor_temperature_is_quiet(first_day, seconds):
    assert after(0, episodes(simulated.outdoor_year(first_day, first_day, seconds))) == []


@pytest.mark.parametrize(("length", "size"), [(1, 1e6), (1, 30), (20, 10), (40, 100)])
def test_a_fault_in_the_warm_up_does_not_blind_the_stream(length, size):
    streams = [
        with_fault(step(at, 500, 700, size=8), at, at + length, channel=0, size=size)._replace(stream=str(at))
        for at in range(0, 280 - length, 37)
    ]
    onsets = [round(alert.started * DAY_ROWS) for alert in episodes(*streams)]
    assert len(onsets) == len(streams)
    assert all(500 <= onset < 520 for onset in onsets)
