"""What the detector expected of each stream's latest rows, for plots: the widest band of every few rows."""

import numpy as np

from edgeagent.api import Arrays, Flags
from edgeagent.engine.bank import Bank
from edgeagent.engine.intake import Round
from edgeagent.engine.scorer import Scorer, Verdict

BUCKETS, BUCKET_ROWS = 64, 8
TRACED_ROWS = (BUCKETS - 1) * BUCKET_ROWS
LARGEST = np.finfo(np.float32).max


def start(channels: int) -> Arrays:
    bounds = {name: np.full((BUCKETS, channels), np.nan, np.float32) for name in ("low", "high")}
    return bounds | {
        "bucket": np.full(BUCKETS, -1),
        "first": np.full(BUCKETS, np.nan),
        "score": np.array(np.nan),
    }


def record(bank: Bank, scorer: Scorer, round: Round, verdict: Verdict, judged: Flags) -> None:
    at = np.nonzero(judged)
    if not len(slots := round.slots[at[0]]):
        return
    bank["score"][slots] = verdict.score[at]  # each stream's last one stays
    rows = round.rows[at]
    opens = rows % BUCKET_ROWS == 0
    opens[0] = True
    opens[1:] |= slots[1:] != slots[:-1]
    starts = np.flatnonzero(opens)
    buckets = rows[starts] // BUCKET_ROWS
    places = slots[starts], buckets % BUCKETS
    begun = bank["bucket"][places] == buckets
    bank["bucket"][places] = buckets
    bank["first"][places] = np.where(begun, bank["first"][places], round.batch.times[at][starts])
    # Each bucket's rows side by side, the last repeated to fill it: far quicker than `reduceat`.
    stops = np.append(starts[1:], len(rows))
    members = np.minimum(starts + np.arange((stops - starts).max())[:, None], stops - 1)
    bounds = scorer.expected_range(slots, verdict.evidence, at)
    for name, widest, bound in zip(("low", "high"), (np.fmin, np.fmax), bounds, strict=True):
        band = widest.reduce(bound.take(members, axis=0)).clip(-LARGEST, LARGEST)
        bank[name][places] = widest(band, bank[name][places], out=band, where=begun[:, None])
