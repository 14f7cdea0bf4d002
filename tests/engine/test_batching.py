"""Scores and alerts depend on a stream's earlier rows, and on nothing else."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.plan import build_engine
from edgeagent.settings import Settings
from tests.simulation import calm, cut, detect, with_fault

ROWS = 420


@pytest.fixture(scope="module", params=["baseline", "tta", "tta with a warm-up"])
def judging(request, pump_bundle):
    return {
        "baseline": {"warmup": 150},
        "tta": {"model": pump_bundle},
        "tta with a warm-up": {"model": pump_bundle, "warmup": 103},
    }[request.param]


def awkward(seed):
    """A fault, holes, a channel that starts late, a counter, and a channel that freezes."""
    rows, random = with_fault(calm(ROWS, seed, f"pump-{seed}"), 250, 290), np.random.default_rng(seed)
    counter = 1000 + np.cumsum(random.uniform(1, 2, ROWS))
    values = np.column_stack([rows.values, counter])
    values[330:400, 0] = values[329, 0]
    values[random.random(values.shape) < 0.03] = np.nan
    values[: 7 + seed % 40, 1] = np.nan
    return rows._replace(channels=(*rows.channels, "energy"), values=values)


def identity(alerts):
    return [(alert.id, alert.state, alert.ended, alert.channels[0].name) for alert in alerts]


@settings(max_examples=6)
@given(seed=st.integers(0, 1000), largest=st.sampled_from([2, 9, 70]))
def test_batching_and_neighbours_change_nothing(judging, seed, largest):
    streams, random = [awkward(seed + offset) for offset in range(3)], np.random.default_rng(seed)
    engine = build_engine(Settings(name="test", **judging))
    cursors, scored, alerts = np.zeros(3, int), [], []
    while (cursors < ROWS).any():
        stops = cursors + random.integers(0, largest + 1, 3)
        outcome = engine.feed(list(map(cut, streams, cursors, stops)), keep_scores=True)
        scored.append(outcome.scored[0])
        alerts += [alert for alert in outcome.alerts if alert.stream == streams[0].stream]
        cursors = stops
    alone = detect(streams[0], **judging)
    assert alone.alerts
    assert identity(alerts) == identity(alone.alerts)
    np.testing.assert_allclose(
        np.concatenate([part.score for part in scored]), alone.scored[0].score, 1e-4, 1e-7
    )
    np.testing.assert_array_equal(
        np.concatenate([part.alerting for part in scored]), alone.scored[0].alerting
    )


@settings(max_examples=6)
@given(stop=st.integers(1, ROWS))
def test_cutting_rows_short_leaves_earlier_scores(judging, stop):
    whole, short = (detect(rows, **judging).scored[0] for rows in (awkward(3), cut(awkward(3), 0, stop)))
    np.testing.assert_allclose(short.score, whole.score[:stop], 1e-4, 1e-7)
    np.testing.assert_array_equal(short.alerting, whole.alerting[:stop])


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 299), st.integers(0, 2), st.floats()), max_size=30))
def test_any_number_gives_a_finite_score(judging, cells):
    rows = calm(300)
    for row, channel, value in cells:
        rows.values[row, channel] = value
    outcome = detect(rows, **judging)
    assert not outcome.failed
    assert np.isfinite(outcome.scored[0].score[150:]).all()
