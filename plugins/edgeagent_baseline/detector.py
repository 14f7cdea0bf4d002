"""Judges each channel against the envelope of what it has done so far."""

import numpy as np

from edgeagent.api import Arrays, Batch, Detector, Evidence, Flags, Floats, Kind, State

SPANS = (1, 4, 16)
DEVIATIONS = 5.0
LEAST_ROWS = 20


def levels(batch: Batch) -> Floats:
    """Moving averages over each of `SPANS`: (S, T, spans, C)."""
    sums = np.cumsum(batch.history, axis=1, dtype=np.float64)
    first = batch.context
    return np.stack([(sums[:, first:] - sums[:, first - span : -span]) / span for span in SPANS], axis=2)


class Baseline(Detector):
    """Learns each channel's usual levels as it goes; needs no training."""

    name = "baseline"
    context = max(SPANS)
    margin = None
    learn_every_at_most = 128
    learn_delay = 64

    def start(self, channels: int) -> Arrays:
        shape = (len(SPANS), channels)
        return {
            name: np.zeros(shape) for name in ("count", "mean", "squares", "low", "high", "centre", "reach")
        }

    def score(self, batch: Batch, state: State) -> Evidence:
        seen = levels(batch)
        centre = state["centre"][:, None]
        reach = state["reach"] + 1.5 * batch.steps[:, None]
        judged = (state["count"] >= LEAST_ROWS) & (reach > 0) & (batch.kinds != Kind.SWITCH)[:, None]
        parts = (np.abs(seen - centre) / np.where(judged, reach, np.inf)[:, None]).max(axis=2)
        expected = np.broadcast_to(centre[:, :, -1], parts.shape)
        tolerance = np.abs(batch.values - expected) / np.maximum(parts, 1e-9)
        return Evidence(parts.max(axis=2), parts, expected, np.minimum(tolerance, reach[:, None, 0]))

    def learn(self, batch: Batch, normal: Flags, state: State) -> None:
        seen = levels(batch)
        use = np.broadcast_to((normal[:, :, None] & batch.present)[:, :, None], seen.shape)
        before, added = state["count"], use.sum(axis=1)
        count = before + added
        mean = (seen * use).sum(axis=1) / np.maximum(added, 1)
        shift = mean - state["mean"]
        state["squares"] = (
            state["squares"]
            + ((seen - mean[:, None]) ** 2 * use).sum(axis=1)
            + shift**2 * before * added / np.maximum(count, 1)
        )
        state["mean"] = state["mean"] + shift * added / np.maximum(count, 1)
        low = np.minimum(np.where(use, seen, np.inf).min(axis=1), np.where(before > 0, state["low"], np.inf))
        high = np.maximum(
            np.where(use, seen, -np.inf).max(axis=1), np.where(before > 0, state["high"], -np.inf)
        )
        low, high = np.where(count > 0, low, 0), np.where(count > 0, high, 0)
        rows = np.maximum(count, 1)
        spread = np.maximum(DEVIATIONS * np.sqrt(state["squares"] / rows), 0.6 * (high - low))
        state.update(
            count=count, low=low, high=high, centre=(low + high) / 2, reach=spread * (1 + 3 / rows**0.5)
        )
