"""Joins the reconstruction error and the classifier's log-odds, (..., parts)."""

import numpy as np

from edgeagent.api import Floats
from edgeagent_contextda.options import ContexTDAOptions


def fault_probability(odds: Floats) -> Floats:
    probability: Floats = np.exp(-np.logaddexp(0, -odds.mean(axis=-1)))
    return probability


def combine(error: Floats, odds: Floats, options: ContexTDAOptions) -> Floats:
    if options.score == "product":
        return error * fault_probability(odds)
    if options.score == "sum":
        # The classifier's surprise at a normal row, -log(1 - p), which unlike p does not saturate.
        surprise: Floats = np.logaddexp(0, odds.mean(axis=-1))
        return error + surprise
    return error


def by_history(rows: int, short: float, long: float) -> float:
    """`short` for up to 400 training rows, `long` from 6,400 on."""
    return float(np.interp(rows**-0.5, (1 / 80, 1 / 20), (long, short)))
