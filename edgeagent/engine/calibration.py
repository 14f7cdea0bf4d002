"""Label-free scaling and thresholds: what turns a detector's raw score into one where 1 means alert."""

import numpy as np

from edgeagent.api import Arrays, Flags, Floats, State

QUANTILE = 0.999
TOP_SCORES = 64  # enough to hold that quantile of 64,000 rows
LEAST_THRESHOLD = 1e-9
RELAX_HALF_LIFE_ROWS = 100


def start(channels: int) -> Arrays:
    per_channel = {name: np.zeros(channels) for name in ("readings", "mean", "squares", "centre", "miss")}
    singles = {name: np.array(0.0) for name in ("scores", "peak", "raised", "adopted")}
    return {
        **per_channel,
        **singles,
        "scale": np.ones(channels),
        "missed_squares": np.zeros(channels),
        "top": np.zeros(TOP_SCORES),
        "threshold": np.array(1.0),
    }


def fit_scaling(values: Floats, usable: Flags, state: State) -> None:
    """Fold rows into each channel's mean and deviation. A flat channel keeps the scale that it had."""
    count = usable.sum(axis=1)
    mean = np.where(usable, values, 0).sum(axis=1) / np.maximum(count, 1)
    squares = np.where(usable, (values - mean[:, None]) ** 2, 0).sum(axis=1)
    total = state["readings"] + count
    shift, weight = mean - state["mean"], count / np.maximum(total, 1)
    state["squares"] += squares + shift**2 * state["readings"] * weight
    state["mean"] += shift * weight
    state["readings"] = total
    deviation = np.sqrt(state["squares"] / np.maximum(total, 1))
    state["centre"] = np.where(total > 0, state["mean"], state["centre"])
    state["scale"] = np.where(deviation > 1e-12 * np.abs(state["mean"]), deviation, state["scale"])


def observe(scores: Floats, misses: Floats, normal: Flags, state: State) -> None:
    """Note the raw scores of rows taken to be normal, and how far their values lay from those expected."""
    pooled = np.concatenate([state["top"], np.where(normal, scores, 0)], axis=1)
    state["top"] = np.sort(pooled, axis=1)[:, -TOP_SCORES:]
    state["missed_squares"] += np.where(normal[:, :, None], misses**2, 0).sum(axis=1)
    state["scores"] += normal.sum(axis=1)


def conclude(state: State, margin: float | None) -> None:
    """Set the threshold and each channel's usual miss from what was observed."""
    state["miss"] = np.sqrt(state["missed_squares"] / np.maximum(state["scores"], 1)[:, None])
    if margin is not None:
        from_top = np.minimum(((1 - QUANTILE) * state["scores"]).astype(np.intp), TOP_SCORES - 1)
        quantile = state["top"][np.arange(len(from_top)), -1 - from_top]
        state["threshold"] = np.maximum(margin * quantile, LEAST_THRESHOLD)


def pooled(streams: list[Arrays], margin: float | None) -> Arrays:
    """One threshold and one set of misses from what several streams observed."""
    state = {name: np.sum([own[name] for own in streams], axis=0)[None] for name in streams[0]}
    state["top"] = np.sort(np.concatenate([own["top"] for own in streams]))[None, -TOP_SCORES:]
    state["threshold"] = np.ones(1)
    conclude(state, margin)
    return {name: state[name][0] for name in ("threshold", "miss")}


def follow_adoption(state: State, adopting: Flags, margin: float, rows: int) -> None:
    """Lift the threshold over an adopted change, and let it sink back as the scores do.

    A frozen model has no other way to accept a new normal. Once sunk, the threshold rises again only by
    its margin, and only with rows that stayed under it, or the next fault would lift it too.
    """
    needed, in_force = margin * state["peak"], np.maximum(state["threshold"], state["raised"])
    state["adopted"] = np.where(
        adopting, np.maximum(state["adopted"], needed), np.minimum(state["adopted"], margin * in_force)
    )
    followed = np.where(adopting | (state["peak"] <= in_force), needed, state["raised"])
    relaxed = state["raised"] * 0.5 ** (rows / RELAX_HALF_LIFE_ROWS)
    state["raised"] = np.maximum(relaxed, np.minimum(state["adopted"], followed))
    state["adopted"] *= adopting | (state["raised"] > state["threshold"])
    state["peak"] = np.zeros_like(needed)
