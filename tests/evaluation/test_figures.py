from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from edgeagent.evaluation.cases import Case, Raised, Run
from edgeagent.evaluation.figures import combined, ranking, tally
from edgeagent.evaluation.trivial import always_alerting, ewma_chart
from edgeagent.rows import Rows


def flags(picture):
    return np.array([mark == "#" for mark in picture])


def story(faults, alerts, first=0, timed=True):
    """A row an hour; # marks a faulty or an alerting row."""
    rows = Rows("pump", ("a", "b"), 3600.0 * np.arange(len(alerts)), np.zeros((len(alerts), 2)), timed)
    return Case(rows, faults and flags(faults), {}, first), Run(flags(alerts) * 2.0, flags(alerts))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3) | st.floats(0, 9)), min_size=1))
def test_ranking_matches_scikit_learn_with_ties(rows):
    faulty, score = (np.array(column) for column in zip(*rows, strict=True))
    ap, auroc = ranking(faulty, score.astype(float))
    assert ap == pytest.approx([average_precision_score(faulty, score)] if faulty.any() else [])
    assert auroc == pytest.approx([roc_auc_score(faulty, score)] if 0 < faulty.mean() < 1 else [])


def test_each_figure_of_a_short_story():
    faults = "##..#####...##...###......."
    alerts = "......#.##......##.....#..."
    figures = combined([tally(*story(faults, alerts, first=2))])
    assert (figures.rows, figures.events, figures.alerts, figures.false_alerts) == (25, 3, 4, 1)
    assert (figures.delay, figures.delay_seconds, figures.repeats) == (1, 3600, 1.5)
    assert (figures.alerts_per_day, figures.false_alerts_per_day) == (4, 1)
    assert (figures.caught, figures.far, figures.f1) == pytest.approx((2 / 3, 3 / 15, 6 / 16))
    assert figures.event_f1 == pytest.approx(2 / (3 / 2 + 1 / (2 / 3 * 0.8)))


def test_what_the_data_cannot_tell_is_none_and_silence_is_zero():
    healthy = combined([tally(*story("....", ".#..", timed=False))])
    assert (healthy.false_alerts, healthy.far) == (1, 0.25)
    assert {healthy.caught, healthy.ap, healthy.f1, healthy.event_f1, healthy.alerts_per_day} == {None}
    silent = combined([tally(*story(".##.", "...."))])
    assert (silent.caught, silent.f1, silent.event_f1, silent.delay) == (0, 0, 0, None)


def test_alerts_on_an_unlabelled_stream_are_not_called_false():
    figures = combined([tally(*story(".##.", ".##.")), tally(*story(None, "#.#."))])
    assert (figures.alerts, figures.false_alerts, figures.far, figures.event_f1) == (3, 0, 0, 1)


def test_blame_counts_anomalies_that_start_inside_a_fault():
    case, run = story("..##..##.", ".........")
    case = replace(case, causes={"a": flags("...#....."), "b": flags("......##.")})
    raised = [Raised(row, "anomaly", "a", "") for row in (1, 2, 4, 7, 8)] + [Raised(6, "stuck", "a", "")]
    assert tally(case, run._replace(raised=raised)).blame == [True, False]


def test_always_alerting_catches_everything_and_is_worth_nothing():
    case, _ = story("..#.", "....")
    figures = combined([tally(case, always_alerting(case))])
    assert (figures.caught, figures.far, figures.event_f1, figures.auroc, figures.ap) == (1, 1, 0, 0.5, 0.25)


def test_the_chart_is_causal_and_sees_a_step_among_flat_and_missing_channels():
    values = np.random.default_rng(0).normal(size=(600, 4))
    values[:, 0], values[:, 1], values[::3, 2] = 0.1, np.nan, np.nan
    values[500:, 3] += 20

    def chart(rows):
        own = Rows("pump", tuple("abcd"), np.arange(float(rows)), values[:rows])
        return ewma_chart(Case(own, None, {}, 400))

    whole = chart(600)
    assert [(raised.row, raised.channel) for raised in whole.raised] == [(500, "d")]
    np.testing.assert_array_equal(chart(450).score, whole.score[:450])
