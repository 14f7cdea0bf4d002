"""Plants synthetic faults, so that the classifier sees more kinds than a source happened to have."""

import numpy as np

from edgeagent.api import Flags, Floats

LONGEST = 60  # rows
GAPS = (24, 72)  # rows between faults
SIZES = (4.0, 40.0)  # in the scale of one of a channel's views
CHANNEL_SHARE = 0.5  # at most; most faults touch far fewer


def _log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(low * (high / low) ** random.random())


def _shape(rows: int, channels: int, random: np.random.Generator) -> Floats:
    """A step (twice as likely; a spike when short), a ramp or a burst of noise."""
    kind = random.integers(4)
    if kind == 0:
        return np.linspace(0.4, 1.4, rows)[:, None]
    if kind == 1:
        return random.standard_normal((rows, channels))
    return np.ones((rows, 1))


def plant_faults(rows: Floats, scales: Floats, random: np.random.Generator) -> tuple[Floats, Flags]:
    """A copy of `rows` with faults added, and where they are. `scales` is a `Frame`'s."""
    planted, faulty = rows.copy(), np.zeros(len(rows), dtype=bool)
    channels = rows.shape[1]
    end = 0
    while (start := end + int(random.integers(*GAPS))) < len(rows):
        end = min(len(rows), start + round(_log_uniform(2, LONGEST, random)))
        hit = random.permutation(channels)[: 1 + int(CHANNEL_SHARE * channels * random.random() ** 2)]
        sizes = _log_uniform(*SIZES, random) * scales[random.integers(len(scales)), hit]
        sizes = sizes * random.uniform(0.6, 1.6, len(hit)) * random.choice([-1, 1], len(hit))
        planted[start:end, hit] += sizes * _shape(end - start, len(hit), random)
        faulty[start:end] = True
    return planted, faulty
