from typing import ClassVar

import numpy as np
import pytest

from edgeagent.alerts.message import moment
from edgeagent.api import Detector, Evidence
from edgeagent.engine import Engine, Profile
from edgeagent.errors import InputError
from edgeagent.plan import profile_of
from edgeagent.settings import Limits, StreamSettings
from tests.simulation import START, calm, cut, detect, story, with_fault


class Distance(Detector):
    """Uncalibrated and frozen after its first lesson, like the simplest outside plugin."""

    name = "distance"
    warmup = 200

    def start(self, channels):
        return {"mean": np.full(channels, np.nan)}

    def score(self, batch, state):
        parts = np.nan_to_num(1000 * np.abs(batch.values - state["mean"][:, None]))
        return Evidence(parts.sum(axis=2), parts)

    def learn(self, batch, normal, state):
        state["mean"] = np.where(np.isnan(state["mean"]), batch.values.mean(axis=1), state["mean"])


def engine_of(detector, **settings):
    profile = Profile(detector.name, detector(None, None), **settings)
    fallback = profile_of(StreamSettings(warmup=100), None, "cpu")
    return Engine("test", lambda _: profile, lambda _: fallback)


def test_a_fault_fires_once_and_is_explained():
    outcome = detect(with_fault(calm(800), 600, 650))
    fired, resolved = outcome.alerts[0], outcome.alerts[-1]
    assert {alert.id for alert in outcome.alerts} == {fired.id}
    assert (resolved.state, resolved.reason) == ("resolved", "recovered")
    assert moment(START + 600) <= fired.started <= moment(START + 603)
    finding = fired.channels[0]
    assert finding.name == "vibration"
    assert finding.expected[0] < 0.2 < finding.expected[1] < finding.value
    assert fired.summary.startswith("vibration is 0.")
    alerting = np.flatnonzero(outcome.scored[0].alerting)
    assert (moment(START + alerting[0]), moment(START + alerting[-1] + 1)) == (fired.started, resolved.ended)


@pytest.mark.parametrize("warmup", [0, 1, 37, 400])
def test_exactly_the_warm_up_goes_unscored(warmup):
    outcome = detect(calm(500), warmup=warmup)
    np.testing.assert_array_equal(np.isnan(outcome.scored[0].score), np.arange(500) < warmup)
    assert outcome.rows_scored == 500 - warmup


def test_rows_without_times_are_numbered():
    rows = with_fault(calm(800), 600, 650)._replace(times=np.arange(800.0), timed=False)
    assert detect(rows).alerts[0].started in range(600, 604)


def test_a_new_channel_does_not_restart_learning():
    rows = with_fault(calm(700), 510, 540, channel=0, size=8)
    early = cut(rows, 0, 500)
    engine = engine_of(Distance)
    engine.feed([early._replace(channels=early.channels[:2], values=early.values[:, :2])])
    outcome = engine.feed([cut(rows, 500)], keep_scores=True)
    assert np.isfinite(outcome.scored[0].score).all()
    assert outcome.alerts[0].channels[0].name == "flow"


def test_the_core_finds_a_threshold_and_a_range_for_any_scale():
    outcome = engine_of(Distance).feed([with_fault(calm(800), 600, 650, channel=0, size=4)])
    assert story(outcome) == [("anomaly", "warning"), ("anomaly", "recovered")]
    np.testing.assert_allclose(outcome.alerts[0].channels[0].expected, [31.4, 32.6], atol=0.1)


@pytest.mark.parametrize(("adopt", "ending"), [(True, [("anomaly", "adopted")]), (False, [])])
def test_a_frozen_detector_can_adopt_a_lasting_change(adopt, ending):
    rows = with_fault(calm(3000, step=600), 600, 3000, channel=0, size=4)
    assert story(engine_of(Distance, adopt=adopt).feed([rows])) == [("anomaly", "warning"), *ending]


def test_too_short_a_warm_up_for_a_threshold_is_refused():
    with pytest.raises(InputError, match="needs 20 rows or more"):
        engine_of(Distance, warmup=18)


def test_sensitivity_scales_the_score():
    plain, keen = (detect(calm(400), sensitivity=factor).scored[0].score for factor in (1, 1.1))
    np.testing.assert_allclose(keen[300:330], 1.1 * plain[300:330])


def test_a_hard_limit_fires_at_once_even_in_the_warm_up():
    outcome = detect(with_fault(calm(100), 10, 30), limits={"Vibration": Limits(high=0.4)})
    assert story(outcome) == [("anomaly", "critical"), ("anomaly", "recovered")]
    assert outcome.alerts[0].started == moment(START + 10)
    assert outcome.alerts[0].summary.endswith("above its limit of 0.4")
    assert outcome.alerts[0].channels[0].expected == (None, 0.4)


class Fussy(Distance):
    """Breaks on any stream whose flow goes above 100."""

    how: ClassVar[str]

    def score(self, batch, state):
        evidence, upset = super().score(batch, state), batch.values[:, :, 0] > 100
        if upset.any() and self.how == "raises":
            raise ZeroDivisionError("too much")
        if upset.any() and self.how == "shape":
            return Evidence(evidence.parts, evidence.parts)
        return Evidence(np.where(upset & (self.how == "nan"), np.nan, evidence.score), evidence.parts)

    def learn(self, batch, normal, state):
        super().learn(batch, normal, state)
        if self.how == "learn" and (batch.values > 100).any():
            raise KeyError("lesson")


@pytest.mark.parametrize(
    ("how", "cause"), [("raises", "too much"), ("nan", "NaN"), ("shape", "shape"), ("learn", "lesson")]
)
def test_a_failing_detector_is_set_aside_for_that_stream_alone(how, cause):
    healthy = with_fault(calm(900, 1, "good"), 600, 650, channel=0, size=4)
    upsetting = with_fault(with_fault(calm(900, 2, "bad"), 70, 900, channel=0, size=100), 700, 750)
    engine = engine_of(type("Fussy", (Fussy,), {"how": how}))
    outcome = engine.feed([upsetting, healthy], keep_scores=True)
    assert list(outcome.failed) == ["bad"]
    assert cause in outcome.failed["bad"]
    assert {(alert.stream, alert.detector) for alert in outcome.alerts} == {
        ("good", "distance"),
        ("bad", "auto"),
    }
    alone = engine_of(Distance).feed([healthy], keep_scores=True)
    np.testing.assert_allclose(outcome.scored[1].score, alone.scored[0].score)


def test_a_detector_that_cannot_start_is_set_aside():
    engine = engine_of(type("Broken", (Distance,), {"start": lambda *_: 1 / 0}))
    outcome = engine.feed([calm(150)])
    assert "ZeroDivisionError" in outcome.failed["pump"]
    assert outcome.rows_scored == 50


def test_forgetting_clears_open_alerts_and_frees_the_slot():
    engine = engine_of(Distance)
    engine.feed([with_fault(calm(500), 400, 500, channel=0, size=4), calm(10, stream="other")])
    assert [alert.reason for alert in engine.forget("pump", START + 500)] == ["cleared"]
    outcome = engine.feed([calm(300)], keep_scores=True)
    assert (outcome.rows_scored, outcome.alerts) == (100, [])


class Settling(Distance):
    """Comes round to an adopted level, but never all the way."""

    def learn(self, batch, normal, state):
        super().learn(batch, normal, state)
        gap = batch.values.mean(axis=1) - state["mean"]
        state["mean"] += 0.2 * gap * (np.abs(gap) > 0.7) * normal.all(axis=1, keepdims=True)


def test_a_fault_after_an_adoption_does_not_lift_the_threshold_over_itself():
    first = with_fault(calm(3000, step=600), 600, None, channel=0, size=8)
    outcome = engine_of(Settling).feed([with_fault(first, 2400, None, channel=1, size=4)])
    assert story(outcome) == [("anomaly", "warning"), ("anomaly", "adopted")] * 2
