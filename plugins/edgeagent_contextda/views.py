"""Turns standardised rows into what the networks read, the same way in training and serving.

The relative form has two views of each channel, side by side. Its *level* is its value less the slow
drift that it shares with other channels, such as a daily load. Its *change* is its value less its own
recent mean, which stays small however far a healthy machine wanders from a short history.
"""

from dataclasses import dataclass

import numpy as np

from edgeagent.api import Floats

LEAD = 16  # the rows before a row that make up its recent mean
RECENCY = 0.88 ** np.arange(LEAD, dtype=np.float32)[::-1]
RECENCY /= RECENCY.sum()
DRIFTS_AT_MOST = 3
CHANNELS_PER_DRIFT = 4
DRIFT_LIMIT = 8.0  # standard deviations; beyond it, a shared move is no longer excused
JITTER_WIDTH = 1.5  # mean changes
LEAST_JITTER = 0.05
SETTLED_TRAVEL = 40.0  # a random walk's is about 5, whatever its length
LEAST_TRUST = 0.08
RAW_LIMIT = 10.0
KNEES = (8.0, 4.0)  # of levels and changes: smaller errors count by their square, larger by their logarithm


def recent_mean(rows: Floats) -> Floats:
    """(..., LEAD + T, C) to (..., T, C)."""
    count = rows.shape[-2] - LEAD
    mean = np.zeros_like(rows[..., LEAD:, :])
    for lag, weight in enumerate(RECENCY):
        mean += weight * rows[..., lag : lag + count, :]
    return mean


def trust(rows: Floats) -> Floats:
    """How far each channel's range in these rows can be taken for its whole range, up to 1.

    A level that came back many times has travelled far for its variance. One still on its way has not.
    """
    means = rows[: len(rows) // 8 * 8].reshape(-1, 8, rows.shape[1]).mean(axis=1)
    travel, variance = np.square(np.diff(means, axis=0)).sum(axis=0), means.var(axis=0)
    settled: Floats = ((travel + 1e-9) / (SETTLED_TRAVEL * variance + 1e-9)) ** 2
    return settled.clip(LEAST_TRUST, 1)


@dataclass(frozen=True)
class Frame:
    """What one machine's rows are measured against."""

    drifts: Floats  # (directions, C), orthonormal
    scales: Floats  # (views, C); a single view is the raw form

    @classmethod
    def fit(cls, rows: Floats, relative: bool) -> "Frame":
        """Measure more than `LEAD` standardised normal rows."""
        channels = rows.shape[1]
        if not relative:
            return cls(np.zeros((0, channels)), np.ones((1, channels), np.float32))
        varying, recent = np.ptp(rows, axis=0) > 0, recent_mean(rows)
        # With few channels, a direction of drift would hide a fault in one of them.
        directions = min(DRIFTS_AT_MOST, int(varying.sum()) // CHANNELS_PER_DRIFT)
        slow = recent.clip(-DRIFT_LIMIT, DRIFT_LIMIT).astype(np.float64)
        drifts = np.linalg.eigh(slow.T @ slow)[1].T[::-1][:directions]
        # A mean, since a few spikes would inflate a standard deviation.
        jitter = np.maximum(JITTER_WIDTH * np.abs(rows[LEAD:] - recent).mean(axis=0), LEAST_JITTER)
        return cls(drifts.copy(), np.where(varying, [1 / trust(rows), jitter], 1).astype(np.float32))

    def views(self, rows: Floats) -> tuple[Floats, Floats]:
        """From (..., LEAD + T, C), the views and the values at which they are 0: (..., T, views, C) each."""
        values = rows[..., LEAD:, None, :].astype(np.float32, copy=False)
        if len(self.scales) == 1:
            return values.clip(-RAW_LIMIT, RAW_LIMIT), np.zeros_like(values)
        recent = recent_mean(rows)
        # The directions are float64, so that rounding does not depend on the size of a batch.
        drift = recent.clip(-DRIFT_LIMIT, DRIFT_LIMIT) @ self.drifts.T @ self.drifts
        origins = np.stack([drift, recent], axis=-2, dtype=np.float32)
        return (values - origins) / self.scales, origins

    def sizes(self, views: Floats) -> Floats:
        """The errors of a decoder that rebuilt nothing."""
        if len(self.scales) == 1:
            return views * views
        knees = np.square(KNEES, dtype=np.float32)[:, None]
        sizes: Floats = knees * np.log1p(views * views / knees)
        return sizes
