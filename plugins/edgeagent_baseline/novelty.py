"""Tells the rows that have something to teach from those that only repeat what is known."""

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, State
from edgeagent_baseline import envelope, limits, rhythm
from edgeagent_baseline.arrays import SIDES, Array, nothing_seen
from edgeagent_baseline.envelope import Summary
from edgeagent_baseline.features import MEAN_4, VALUE

LONGEST_REST = 4096
LONGEST_REST_SECONDS = 3 * rhythm.DAY  # or a slow stream would miss its seasons
MATURE_READINGS = 2**14  # until then, every reading of a channel is learned
HOUR_SLACK = 0.6  # deviations: well inside the least margin of the rhythm view


def start(channels: int) -> Arrays:
    return {"familiar": nothing_seen(2, channels), "familiar_until": np.array(-np.inf)}


def find(seen: Array, strange: Flags, batch: Batch, state: State) -> tuple[Flags, Arrays]:
    """The novel rows, and what to carry. `strange` marks readings notably past an edge, (S, T, C)."""
    level, familiar = seen[:, :, MEAN_4], state["familiar"][:, None]
    unfamiliar = ((level < -familiar[:, :, 0]) | (level > familiar[:, :, 1])) & batch.present
    novel = np.asarray((strange | unfamiliar).any(axis=2))
    until = state["familiar_until"][:, None]
    if not (late := batch.times > until).any():
        return novel, {}
    # One row is enough to call for a lesson.
    lates = late.cumsum(axis=1)
    return novel | (late & (lates == 1)), {"familiar_until": np.where(lates > 0, np.inf, until)}


def credit(batch: Batch, state: State) -> None:
    """Rows that were left out agreed with what is known, so they count as evidence for it."""
    if np.any(batch.rested):
        growth = 1 + batch.rested / np.maximum(state["rows"], 1)
        envelope.age(state["count"] * (growth[:, None] - 1), state)
        for name in ("rows", "readings", "related_rows"):
            state[name] = state[name] * growth


def learn(summary: Summary, batch: Batch, state: State) -> None:
    """Draws the bounds for what no limit would show to be new."""
    drawn, now = state["limits"][:, :, MEAN_4], batch.times[:, -1]
    until = np.where(state["in_episode"], -np.inf, now + LONGEST_REST_SECONDS)
    edges = SIDES[:, None] * drawn[:, limits.LOW : limits.HIGH + 1]
    familiar = np.where(drawn[:, None, limits.HIGH_SLOPE] > 0, np.inf, edges)
    # Until every hour of the week stands alone, each has to be seen, and with all that it brings.
    if batch.timed and (young := state["age"] <= rhythm.WEEKLY_AFTER_SECONDS).any():
        of_hour = rhythm.latest_range(state) + HOUR_SLACK * summary.deviation[:, None, VALUE]
        familiar = np.where(young[:, None], np.minimum(familiar, of_hour), familiar)
        within_next_hour = (now // rhythm.HOUR + 1.5) * rhythm.HOUR
        until = np.minimum(until, np.where(young.any(axis=1), within_next_hour, np.inf))
    state["familiar"] = np.where(state["readings"][:, None] < MATURE_READINGS, -np.inf, familiar)
    state["familiar_until"] = until
