import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgeagent.feedback.album import MOST_POINTS
from edgeagent.feedback.plot import Plot
from tests.simulation import START


def test_a_plot_outlasts_the_history_and_shows_the_band_that_the_alert_quoted(start_site):
    site = start_site(storage={"history_days": 0})
    (alert,) = site.fault(vibration=0.3)
    site.restart()
    assert site.query("SELECT * FROM history") == []
    plot = site.keeper.album.plot(alert.id)
    least, most, low, high = plot.table[:, 0].T
    during = (plot.times > START + 605) & (plot.times < START + 640)
    assert plot.names[0] == "vibration"
    assert plot.times[0] < START + 500 and plot.times[-1] > START + 680
    assert (least[during] > high[during]).all() and (plot.scores[during] > 1).all()
    before = plot.times < START + 600
    assert (most[before] < high[before]).mean() > 0.95
    assert low[during].min() <= alert.channels[0].expected[0] + 1e-4 < 0.2
    assert high[during].max() >= alert.channels[0].expected[1] - 1e-4 > 0.2


def test_a_long_alerts_plot_covers_all_of_it_in_few_points(site):
    site.run(1500, batch=50, vibration=0.3)
    site.run(1, vibration=2)
    (alert,) = site.fault(1500, vibration=0.3)
    plot = site.keeper.album.plot(alert.id)
    assert len(plot.times) <= MOST_POINTS
    assert np.diff(plot.times).max() < 50 and np.ptp(plot.times) > 3100
    assert plot.table[:, 0, 1].max() > 2
    assert not np.isnan(plot.table).any()


def test_a_counter_is_drawn_as_its_rate(site):
    rises = np.random.default_rng(0).normal(5, 0.1, 700) + 20 * (np.arange(700) > 650)
    site.publish([{"energy": total} for total in np.cumsum(rises).tolist()], "meter")
    plot = site.keeper.album.plot(site.alerts[-1].id)
    assert plot.rates == (True,)
    np.testing.assert_allclose(plot.table[[0, -1], 0, 0], [5, 25], atol=0.5)


@given(
    st.lists(st.tuples(st.floats(0.01, 1e4), st.floats(-1e6, 1e6, width=32)), min_size=1), st.integers(4, 20)
)
def test_thinning_and_storing_lose_no_peak(points, most):
    gaps, values = np.array(points).T
    plot = Plot(("a",), (False,), START + np.cumsum(gaps), values, np.tile(values[:, None, None], 4))
    kept = Plot.from_bytes(plot.within(most).to_bytes())
    assert len(kept.times) <= most
    assert (kept.table[:, 0, 0].min(), kept.table[:, 0, 1].max()) == (values.min(), values.max())
    assert kept.scores.max() == values.max()
