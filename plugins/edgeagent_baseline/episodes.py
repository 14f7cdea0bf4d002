"""Follows alerts through the rows that are shown to `learn`, and accepts what they teach."""

import numpy as np

from edgeagent.api import Arrays, Batch, Kind, State
from edgeagent_baseline import habits, limits
from edgeagent_baseline.arrays import SIDES, Array, extremes, nothing_seen
from edgeagent_baseline.features import CHANGE, FADES, MEAN_4, MEAN_64, STAY, VALUE, VIEWS
from edgeagent_baseline.lesson import Lesson

SOUND_EXCESS = 1.0

# An adopted change brings the way into it along, but not the levels that it may have passed through.
_OF_THE_WAY = FADES | (np.arange(len(VIEWS)) >= CHANGE)[:, None]


def start(channels: int) -> Arrays:
    return habits.start(channels) | {
        "in_episode": np.array(False),
        "episode_start": np.array(0.0),
        "episode": nothing_seen(2, len(VIEWS), channels),
    }


def learn(seen: Array, batch: Batch, lesson: Lesson, state: State) -> Array | bool:
    """Returns the features of alerting rows that may be learned all the same, since their channel is sound.

    Otherwise a channel that drifts during a long alert would keep it firing after the fault has gone.
    """
    alerting, was_open = lesson.alerting, state["in_episode"]
    if not (was_open.any() or alerting.any()):
        return False
    during = lesson.meaningful & alerting[:, :, None, None]
    going_on = np.logical_and.accumulate(alerting[:, ::-1], axis=1)[:, ::-1]
    latest = extremes(seen, during & going_on[:, :, None, None])
    earlier = np.maximum(state["episode"], extremes(seen, during & ~going_on[:, :, None, None]))
    whole = np.maximum(earlier, latest)
    excess = _excess(whole, state)
    # A channel without limits cannot be shown to be sound.
    at_fault = state["limits"][:, limits.HIGH_SLOPE, VALUE] == 0
    at_fault |= excess >= np.minimum(SOUND_EXCESS, excess.max(axis=1, keepdims=True) / 2)

    for stream in np.flatnonzero(lesson.adopting).tolist():
        here = extremes(seen[stream, None], (during[stream] & lesson.usable[stream])[None])[0]
        adopted = np.where(_OF_THE_WAY, whole[stream], here)
        adopted[:, STAY] = adopted[:, MEAN_64]  # where it is heading
        adopted[:, CHANGE] = adopted[:, CHANGE].max(axis=0)  # and the way back
        _accept(stream, np.where((excess[stream] > 0) | at_fault[stream], adopted, -np.inf), state)

    streams = np.arange(len(alerting))
    began = np.where(was_open, state["episode_start"], batch.times[streams, alerting.argmax(axis=1)])
    over = (was_open | (alerting & ~going_on).any(axis=1)) & ~going_on[:, 0]
    for stream in np.flatnonzero(over).tolist():
        episode = np.where(at_fault[stream], earlier[stream], -np.inf)
        switches = batch.kinds[stream] == Kind.SWITCH
        ended = habits.Ended(
            episode, began[stream], excess[stream], lesson.age[stream], switches, batch.timed, batch.adopt
        )
        _accept(stream, habits.conclude(ended, {name: state[name][stream] for name in state}), state)
    state["episode"] = np.where(over[:, None, None, None], latest, whole)
    state["episode_start"] = np.where(over, batch.times[streams, going_on.argmax(axis=1)], began)
    state["in_episode"] = alerting[:, -1]
    bystanders: Array = during & ~at_fault[:, None, None]
    return bystanders


def _excess(episodes: Array, state: State) -> Array:
    """The furthest that each channel went: (S, C)."""
    usual = state["limits"][:, None, limits.CENTRE]
    ends = np.where(np.isinf(episodes), usual, SIDES[:, None, None] * episodes)
    furthest: Array = limits.excess(ends, state["limits"][:, None]).max(axis=(1, 2))
    return furthest


def _accept(stream: int, ranges: Array, state: State) -> None:
    shift = (ranges[:, MEAN_4] - SIDES[:, None] * state["mean"][stream, MEAN_4]).max(axis=0)
    state["accepted"][stream] = np.maximum(state["accepted"][stream], ranges)
    state["mode_shift"][stream] = np.maximum(state["mode_shift"][stream], shift)
