"""Everyday sensors, as integrators bring them."""

import numpy as np
import pytest

from edgeagent.rows import Rows
from tests.simulation import START, detect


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
