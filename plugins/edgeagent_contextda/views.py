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
RAW_LIMIT = 10.0


def recent_mean(rows: Floats) -> Floats:
    """(..., LEAD + T, C) to (..., T, C)."""
    count = rows.shape[-2] - LEAD
    mean = np.zeros_like(rows[..., LEAD:, :])
    for lag, weight in enumerate(RECENCY):
        mean += weight * rows[..., lag : lag + count, :]
    return mean


@dataclass(frozen=True)
class Frame:
    """What one machine's rows are measured against."""

    drifts: Floats  # (directions, C), orthonormal
    jitter: Floats  # (C,), the size of a usual change
    relative: bool

    @classmethod
    def fit(cls, rows: Floats, relative: bool) -> "Frame":
        """Measure more than `LEAD` standardised normal rows."""
        varying = np.ptp(rows, axis=0) > 0
        recent = recent_mean(rows)
        # With few channels, a direction of drift would hide a fault in one of them.
        directions = min(DRIFTS_AT_MOST, int(varying.sum()) // CHANNELS_PER_DRIFT) if relative else 0
        slow = recent.clip(-DRIFT_LIMIT, DRIFT_LIMIT).astype(np.float64)
        drifts = np.linalg.eigh(slow.T @ slow)[1].T[::-1][:directions]
        # A mean, since a few spikes would inflate a standard deviation.
        jitter = np.maximum(JITTER_WIDTH * np.abs(rows[LEAD:] - recent).mean(axis=0), LEAST_JITTER)
        return cls(drifts.copy(), np.where(varying, jitter, 1).astype(np.float32), relative)

    def views(self, rows: Floats) -> tuple[Floats, Floats]:
        """From (..., LEAD + T, C), the views, (..., T, views * C), and the drift taken out, (..., T, C)."""
        values, recent = rows[..., LEAD:, :], recent_mean(rows)
        # The directions are float64, so that rounding does not depend on the size of a batch.
        drift = (recent.clip(-DRIFT_LIMIT, DRIFT_LIMIT) @ self.drifts.T @ self.drifts).astype(np.float32)
        if not self.relative:
            return values.clip(-RAW_LIMIT, RAW_LIMIT).astype(np.float32), drift
        views = [values - drift, (values - recent) / self.jitter]
        return np.concatenate(views, axis=-1, dtype=np.float32), drift
