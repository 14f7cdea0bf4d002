"""Counters, quantised probes and frozen sensors."""

import numpy as np
import pytest

from tests.simulation import calm, detect, story, tta_bundle

ROWS = 1200


def beside(column, name="extra"):
    rows = calm(len(column), step=10)
    return rows._replace(channels=(*rows.channels, name), values=np.column_stack([rows.values, column]))


def rises():
    return np.random.default_rng(1).normal(5, 0.3, ROWS)


@pytest.mark.parametrize("mishap", ["reset", "dip", "long dip", "gap"])
def test_a_counters_mishap_is_no_fault(mishap):
    total = 90_000 + np.cumsum(rises())
    if mishap == "reset":
        total[800:] -= total[800]
    else:
        total[800 : 801 if mishap == "dip" else 830] = np.nan if mishap == "gap" else 0
    assert story(detect(beside(total))) == []


@pytest.mark.parametrize("trained", [False, True])
def test_a_counter_at_triple_rate_fires(trained, tmp_path):
    steps = rises()
    judging = (
        {"model": tta_bundle(tmp_path / "m", beside(np.cumsum(steps[::-1]), "energy"))} if trained else {}
    )
    steps[800:] *= 3
    alerts = detect(beside(90_000 + np.cumsum(steps), "energy"), **judging).alerts
    assert len({alert.id for alert in alerts}) == 1
    assert alerts[0].summary.startswith("energy rises by 1.")


def test_a_gauge_that_rose_at_first_is_watched_as_a_gauge():
    temperature = np.r_[np.linspace(20, 60, 80), np.random.default_rng(2).normal(60, 0.2, ROWS - 80)]
    temperature[1000:] -= 15
    alerts = detect(beside(temperature)).alerts
    assert len({alert.id for alert in alerts}) == 1
    assert alerts[0].summary.startswith("extra is 4")


def test_one_step_of_a_quantised_probe_is_no_fault():
    probe = np.full(ROWS, 21.5)
    probe[[40, 41, 130]] = 21.0
    probe[900:] = 22.0
    assert story(detect(beside(probe))) == []


def test_a_noisy_channel_that_freezes_is_stuck_until_it_moves():
    noise = np.random.default_rng(3).normal(7, 1, ROWS)
    noise[700:900] = noise[699]
    outcome = detect(beside(noise))
    assert story(outcome) == [("stuck", "warning"), ("stuck", "recovered")]
    assert [finding.name for finding in outcome.alerts[0].channels] == ["extra"]
    assert outcome.scored[0].alerting[730:900].all()
    assert not outcome.scored[0].alerting[900:].any()


@pytest.mark.parametrize("name", ["door", "set point", "solar", "saturated"])
def test_channels_that_rest_are_not_stuck(name):
    row, noise = np.arange(ROWS), np.random.default_rng(4).normal(size=ROWS)
    column = {
        "door": (row < 600) & (noise > 0),
        "set point": np.where(row < 600, 20 + row // 15 % 3, 21),
        "solar": np.where(row < 700, 900 + 30 * noise, 0),
        "saturated": np.where(row < 700, np.minimum(97 + noise, 100), 100),
    }[name]
    assert "stuck" not in {alert.kind for alert in detect(beside(column.astype(float))).alerts}
