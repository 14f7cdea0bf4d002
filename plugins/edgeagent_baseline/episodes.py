"""Learns from alerts: a change that was adopted, and a pattern that keeps coming back."""

import numpy as np

from edgeagent.api import Arrays, Batch, State
from edgeagent_baseline import limits
from edgeagent_baseline.arrays import SIDES, Array, extremes, nothing_seen
from edgeagent_baseline.features import CHANGE, FADES, MEAN_64, STAY, UNREST_16, UNREST_64, VALUE, VIEWS
from edgeagent_baseline.lesson import Lesson
from edgeagent_baseline.rhythm import DAY

SOUND_EXCESS = 0.5
REMEMBERED = 4
RECENT_SECONDS = 14 * DAY
RECENT_ROWS = 20_000
PUNCTUAL_SECONDS = 1800

# An adopted change brings the way into it along, but not the levels that it may have passed through.
_OF_THE_WAY = FADES | np.isin(np.arange(len(VIEWS)), (CHANGE, UNREST_16, UNREST_64))[:, None]


def start(channels: int) -> Arrays:
    shape = (2, len(VIEWS), channels)
    return {
        "in_episode": np.array(False),
        "episode_start": np.array(0.0),
        "episode": nothing_seen(*shape),
        "past_starts": np.full(REMEMBERED, -1e18),
        "past_episodes": nothing_seen(REMEMBERED, *shape),
    }


def learn(seen: Array, batch: Batch, lesson: Lesson, state: State) -> Array | bool:
    """Returns the features of alerting rows that may be learned all the same, since their channel is sound.

    Otherwise a channel that drifts during a long alert would keep it firing after the fault has gone.
    """
    alerting = lesson.alerting
    if not (active := state["in_episode"] | alerting.any(axis=1)).any():
        return False
    first = batch.times[np.arange(len(alerting)), alerting.argmax(axis=1)]
    state["episode_start"] = np.where(state["in_episode"], state["episode_start"], first)
    state["in_episode"] = alerting[:, -1]
    during = lesson.meaningful & alerting[:, :, None, None]
    episode = state["episode"] = np.maximum(state["episode"], extremes(seen, during))
    ends = np.where(
        np.isinf(episode), state["limits"][:, None, limits.CENTRE], SIDES[:, None, None] * episode
    )
    sound = limits.excess(ends, state["limits"]).max(axis=(1, 2)) < SOUND_EXCESS
    # A channel without limits cannot be shown to be sound.
    sound &= state["limits"][:, limits.HIGH_SLOPE, VALUE] > 0
    if lesson.adopting.any():
        adopted = np.where(_OF_THE_WAY, episode, extremes(seen, during & lesson.usable))
        adopted[:, :, STAY] = adopted[:, :, MEAN_64]  # where it is heading
        for stream in np.flatnonzero(lesson.adopting):
            _accept(stream, adopted[stream], state)
    for stream in np.flatnonzero(active & ~alerting[:, -1]):
        _close(stream, batch.timed, state)
    bystanders: Array = during & sound[:, None, None]
    return bystanders


def _close(stream: int, timed: bool, state: State) -> None:
    """Accept what this episode shares with two recent ones, or with one at the same time of day."""
    episode, past, starts = (state[name][stream] for name in ("episode", "past_episodes", "past_starts"))
    ago = state["episode_start"][stream] - starts
    if (recent := ago < (RECENT_SECONDS if timed else RECENT_ROWS)).sum() >= 2:
        _accept(stream, np.minimum(episode, np.sort(past[recent], axis=0)[-2]), state)
    days = np.round(ago / DAY)
    if timed and (punctual := np.isin(days, (1, 7)) & (np.abs(ago - days * DAY) < PUNCTUAL_SECONDS)).any():
        _accept(stream, np.minimum(episode, past[punctual].max(axis=0)), state)
    oldest = starts.argmin()
    past[oldest], starts[oldest] = episode, state["episode_start"][stream]
    episode[:] = -np.inf


def _accept(stream: int, ranges: Array, state: State) -> None:
    state["accepted"][stream] = np.maximum(state["accepted"][stream], ranges)
