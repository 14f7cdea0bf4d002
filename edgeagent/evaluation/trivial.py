"""The two rules that any detector has to beat. They stay outside the engine, and so gain nothing from it."""

import numpy as np
import polars as pl

from edgeagent.api import Detector
from edgeagent.engine.calibration import QUANTILE
from edgeagent.engine.channels import in_range
from edgeagent.evaluation.cases import Case, Raised, Run
from edgeagent.models.dataset import stretches

SMOOTHING = 0.1
MARGIN = 1.5
LARGEST_SCORE = 1e30  # fits a float32


def always_alerting(case: Case) -> Run:
    rows = len(case.rows.times)
    return Run(np.ones(rows), np.ones(rows, bool))


def ewma_chart(case: Case) -> Run:
    """Each channel's moving average, in deviations from the warm-up's mean. The farthest is the score."""
    rows = len(case.rows.times)
    warmup = case.first or Detector.warmup
    if rows <= warmup:
        return Run(np.full(rows, np.nan), np.zeros(rows, bool))
    score, farthest = np.zeros(rows), np.zeros(rows, np.intp)
    for index, column in enumerate(case.rows.values.T):
        values = in_range(column)
        if np.isnan(values[:warmup]).all():
            continue
        centre, spread = np.nanmean(values[:warmup]), np.nanstd(values[:warmup])
        scaled = (values - centre) / (spread if spread > 1e-12 * abs(centre) else 1)
        held = pl.Series(np.r_[0, scaled], nan_to_null=True).forward_fill()
        distance = np.abs(held.ewm_mean(alpha=SMOOTHING, adjust=False).to_numpy()[1:])
        farthest[distance > score] = index
        score = np.maximum(score, distance)
    score = np.minimum(score / max(MARGIN * np.quantile(score[:warmup], QUANTILE), 1e-9), LARGEST_SCORE)
    score[:warmup] = np.nan
    alerting = score > 1
    starts = stretches(alerting)[:, 0].tolist()
    return Run(
        score, alerting, [Raised(row, "anomaly", case.rows.channels[farthest[row]], "") for row in starts]
    )


TRIVIAL = {"EWMA chart": ewma_chart, "always alerting": always_alerting}
