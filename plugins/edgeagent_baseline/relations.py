"""What each channel should read, given the others: a ridge regression of each on the rest."""

import numpy as np

from edgeagent.api import Arrays, State
from edgeagent_baseline.arrays import Array, inverse, weight_of

RIDGE = 0.02
LATECOMER_ROWS = 500  # a channel that came late takes no part before this
ROWS_PER_WEIGHT = 4  # with fewer rows than this for each channel, the fit is mostly shrunk away
WEIGHTS_PER_ROW = 64  # that a fit may renew for each row since the last
UNFITTED_SHARE = 0.5  # of its rows, at most, have come since the last fit


def start(channels: int) -> Arrays:
    return {
        "related_rows": np.zeros(channels),
        "unfitted_rows": np.array(0),
        "related_mean": np.zeros(channels),
        "covariance": np.zeros((channels, channels)),
        "unexplained": np.ones(channels),  # the share of its deviation that the others leave
        "misfit_scale": np.zeros(channels, np.float32),  # makes residuals comparable between channels
        "weights": np.zeros((channels, channels), np.float32),
    }


def predict(values: Array, state: State) -> Array:
    """`values` are (S, T, any, C)."""
    mean = state["related_mean"][:, None, None].astype(np.float32)
    predicted = effect(values - mean, state)
    predicted += mean
    return predicted


def effect(offsets: Array, state: State) -> Array:
    """How far the others' offsets, (S, T, any, C), move each channel."""
    moved = np.empty_like(offsets)
    np.matmul(offsets.swapaxes(1, 2), state["weights"][:, None], out=moved.swapaxes(1, 2))
    return moved


def learn(values: Array, use: Array, widths: Array, state: State) -> None:
    """`values` and `use` are (S, T, C), and `widths` each channel's usual range, or 0 to leave it out."""
    added = use.sum(axis=1)
    weight = weight_of(added, state["related_rows"])
    each = 1 / np.maximum(added, 1)
    mean = (values * use).sum(axis=1, dtype=np.float64) * each
    shift = mean - state["related_mean"]
    # The block's scatter, and its distance from the old mean as one more row: a sum that stays positive.
    scatter = (values - mean[:, None].astype(np.float32)) * use
    scatter *= np.sqrt(weight * each, dtype=np.float32)[:, None]
    apart = (shift * np.sqrt(weight * (1 - weight))).astype(np.float32)
    scatter = np.concatenate([scatter, apart[:, None]], axis=1)
    covariance = state["covariance"]
    covariance *= _outer(np.sqrt(1 - weight))
    covariance += scatter.mT @ scatter
    state["related_rows"] += added
    state["related_mean"] += weight * shift
    # A fit costs the cube of the width, so a wide stream waits for more rows between two.
    state["unfitted_rows"] += values.shape[1]
    enough = UNFITTED_SHARE * state["related_rows"].max(axis=1)
    if (due := state["unfitted_rows"] >= np.minimum(enough, widths.shape[1] ** 2 // WEIGHTS_PER_ROW)).any():
        chosen = slice(None) if due.all() else due
        fitted = _fit(covariance[chosen], state["related_rows"][chosen], widths[chosen])
        state["weights"][chosen], state["unexplained"][chosen], state["misfit_scale"][chosen] = fitted
        state["unfitted_rows"][chosen] = 0


def _fit(covariance: Array, rows: Array, widths: Array) -> tuple[Array, Array, Array]:
    deviations = np.sqrt(np.maximum(covariance.diagonal(axis1=1, axis2=2), 0))
    settled = rows >= np.minimum(LATECOMER_ROWS, rows.max(axis=1, keepdims=True) / 2)
    scales = inverse(deviations * (settled & (widths > 0)))
    ridge = RIDGE + ROWS_PER_WEIGHT * (scales > 0).sum(axis=1, keepdims=True) / np.maximum(rows, 1)
    # A flag that is rarely set is many deviations out when it is, so a chance correlation would loom large.
    ridge *= np.maximum(widths * scales / 4, 1) ** 2
    itself = np.eye(widths.shape[1])
    # One inverse holds every channel's regression on all the others.
    precision = np.linalg.inv(covariance * _outer(scales) + itself * ridge[:, None])
    diagonal = precision.diagonal(axis1=1, axis2=2)
    weights = (itself - precision / diagonal[:, None]) * scales[:, :, None] * deviations[:, None]
    unexplained = np.sqrt(np.where(scales > 0, 1 / diagonal - ridge, 1).clip(0, 1))
    return weights, unexplained, scales * np.sqrt(diagonal)


def _outer(vectors: Array) -> Array:
    product: Array = vectors[:, :, None] * vectors[:, None]
    return product
