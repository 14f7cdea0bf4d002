"""A detector rests while nothing is novel, and that changes nothing but the cost."""

from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.api import Detector, Evidence
from edgeagent.engine import Engine, Profile
from edgeagent.plan import build_engine
from edgeagent.rows import Rows
from edgeagent.settings import Limits, Settings
from tests.simulation import cut, detect

DAY = 24 * 3600


class Pupil(Detector):
    """Scores the sum of the rows that it has been taught, and finds a negative one novel."""

    name, warmup, margin = "pupil", 10, None
    learn_every, learn_delay, longest_rest = 8, 4, 64

    def start(self, channels):
        return {"sum": np.array(0.0)}

    def score(self, batch, state):
        score = np.broadcast_to(state["sum"][:, None] / 1e9, batch.times.shape)
        return Evidence(score, np.abs(batch.values), novel=batch.values[:, :, 0] < 0)

    def learn(self, batch, normal, state):
        self.taught.update(batch.times[normal].tolist())
        state["sum"] += (batch.times * normal).sum(axis=1)


def teach(novel, sizes):
    values = np.ones((1000, 1)) + np.arange(1000)[:, None] % 2
    values[novel] = -1
    rows, pupil = Rows("a", ("x",), np.arange(1000.0), values), Pupil(None, None)
    pupil.taught = set()
    profile = Profile("pupil", pupil)
    edges = np.cumsum([0, *sizes, 1000]).clip(max=1000)
    return pupil.taught, in_pieces(Engine("test", lambda _: profile), rows, edges)[0]


def in_pieces(engine, rows, edges):
    parts = [engine.feed([cut(rows, *span)], keep_scores=True) for span in pairwise(edges)]
    alerts = [alert for part in parts for alert in part.alerts]
    return np.concatenate([part.scored[0].score for part in parts]), alerts


@settings(max_examples=20)
@given(st.lists(st.integers(0, 980), max_size=12), st.lists(st.integers(1, 150), max_size=40))
def test_every_novel_row_is_taught_however_rows_are_batched(novel, sizes):
    taught, scores = teach(novel, sizes)
    assert taught >= set(novel)
    whole = teach(novel, [4] * 249)
    assert taught == whole[0]
    np.testing.assert_array_equal(scores, whole[1])


def test_a_resting_detector_still_gets_a_lesson_now_and_then():
    taught = sorted(row for row in teach([], [])[0] if row > 200)
    assert set(np.diff(taught)) == {1, Pupil.longest_rest - Pupil.learn_every + 1}


def machine(count, seconds, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.3, (count, 3))
    values = [20, 50, 5] + np.sin(np.arange(count) / 15)[:, None] * [1, 1, 0] + noise
    return Rows("pump", ("a", "b", "c"), 1.7e9 + seconds * np.arange(count), values)


def test_a_fault_in_a_rest_scores_alike_live_and_from_a_file():
    rows = machine(26_000, 1.0)
    rows.values[21_100:21_150, 2] += 5
    limits = {"b": Limits(high=51.8)}  # noise crosses it, on rows that the detector finds ordinary
    whole = detect(rows, limits=limits)
    assert whole.scored[0].alerting[21_103:21_150].all()
    engine = build_engine(Settings(name="test", limits=limits))
    scores, alerts = in_pieces(engine, rows, range(0, 26_001, 130))
    np.testing.assert_allclose(scores, whole.scored[0].score, 1e-4)
    assert len(alerts) > 10
    assert [(alert.id, alert.ended) for alert in alerts] == [
        (alert.id, alert.ended) for alert in whole.alerts
    ]


def test_a_resting_baseline_follows_drift():
    rows = machine(60_000, 1.0)
    rows.values[:, 0] += 3 * np.sin(np.arange(60_000) / 900) + np.arange(60_000) / 5000
    assert detect(rows).alerts == []


def test_a_resting_baseline_learns_the_hour_of_a_brief_daily_event():
    """Its start-up makes such bursts ordinary, so that only their hour is left to be learned."""
    rows = machine(5 * DAY // 4, 4.0)
    number, daily = np.arange(len(rows.times)), np.abs((rows.times - rows.times[0]) % DAY - 40_000) < 50
    rows.values[:, 2] += 3 * (daily | ((number < 6000) & (number % 200 < 25)))
    score, has_rhythm = detect(rows).scored[0].score, number > 3 * DAY // 4
    assert score[daily & has_rhythm].max() < score[daily & ~has_rhythm].max() + 0.08
