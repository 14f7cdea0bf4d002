import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeagent.alerts.lifecycle import Change, Lifecycle

FIRED, ESCALATED, ADOPTING, RECOVERED, ADOPTED = Change


def changes(scores, step=60, timed=True, breached=False, may_adopt=True):
    lifecycle = Lifecycle()
    steps = (
        lifecycle.advance(score, row * step, breached, timed, may_adopt, set())
        for row, score in enumerate(scores)
    )
    return [(row, change) for row, change in enumerate(steps) if change]


def test_a_weak_score_must_last_and_a_strong_one_need_not():
    assert changes([1.2, 1.2, 0.9, 1.2, 1.2]) == []
    assert changes([1.2] * 3) == [(2, FIRED)]
    assert changes([0, 4]) == [(1, FIRED)]


def test_hovering_around_the_threshold_is_one_alert():
    assert changes([1.2] * 3 + [0.9, 1.1] * 10 + [0.2] * 9) == [(2, FIRED), (27, RECOVERED)]


def test_a_long_alert_sits_out_a_longer_lull():
    assert [change for _, change in changes([5] * 5 + [0] * 10 + [5])] == [FIRED, RECOVERED, FIRED]
    assert changes([5] * 1000 + [0] * 10 + [5]) == [(0, FIRED)]


def test_an_alert_that_comes_straight_back_stops_flapping():
    burst = [5] + [0] * 30
    assert [change for _, change in changes(burst * 10 + [0] * 64)] == [FIRED, RECOVERED] * 2
    assert len(changes((burst + [0] * 100) * 3)) == 6


def test_it_escalates_once():
    assert changes([5, 20, 5, 20]) == [(0, FIRED), (1, ESCALATED)]


@pytest.mark.parametrize(
    ("score", "step", "timed", "held_rows"),
    [
        (5, 60, True, 1440),
        (5, 3600, True, 24),
        (5, 1, False, 300),
        (1.2, 60, True, 300),
        (1.2, 0.5, True, 600),
    ],
)
def test_strength_and_the_clock_decide_when_a_change_is_adopted(score, step, timed, held_rows):
    (fired, _), adopting, (_, last) = changes([score] * 2000 + [0.9] * 40, step, timed)
    assert (adopting, last) == ((fired + held_rows, ADOPTING), ADOPTED)


def test_a_gross_change_that_comes_and_goes_is_held_as_gross():
    assert changes(([5] * 100 + [1] * 200) * 4) == [(0, FIRED)]


def test_a_day_without_data_is_not_a_day_of_the_change():
    assert changes([5] * 3, step=2 * 86_400) == [(0, FIRED)]


def test_nothing_is_adopted_against_the_settings_or_a_hard_limit():
    assert changes([5] * 3000, may_adopt=False) == changes([0] * 3000, breached=True) == [(0, FIRED)]


@given(st.lists(st.tuples(st.sampled_from([0, 0.9, 1.2, 5, 20]), st.integers(1, 40))))
def test_alerts_open_and_close_in_turn(runs):
    firing = adopting = False
    for _, change in changes([score for score, rows in runs for _ in range(rows)], step=3600):
        assert firing == (change is not FIRED)
        assert change is not (RECOVERED if adopting else ADOPTED)
        firing = change not in (RECOVERED, ADOPTED)
        adopting = firing and (adopting or change is ADOPTING)
