"""Puts the parts together: measure features, hold them against their limits, and learn the limits."""

import numpy as np

from edgeagent.api import Arrays, Batch, Detector, Evidence, Flags, Kind, State
from edgeagent_baseline import (
    blame,
    envelope,
    episodes,
    expectation,
    features,
    flags,
    lesson,
    limits,
    novelty,
    relations,
    rhythm,
    wear,
)
from edgeagent_baseline.arrays import Array

POOLED_CHANNELS = 40
RARITY = 0.5  # the most that rarity adds to a score, so that it ranks rows but never alerts by itself
HALF_RARITY = 2.0  # deviations, as a root mean square over all features
PULSE_DEVIATION = 0.25  # of a switch's 16-row average
LARGEST_EVIDENCE = 1e12


class Baseline(Detector):
    """Learns each channel's levels, unrest, rhythms and relations as it goes; needs no training."""

    name = "baseline"
    from_alerts = frozenset({"episode", "past_episodes", "accepted", "mode_shift"})
    context = features.CONTEXT
    margin = None
    learn_every = envelope.BLOCK_ROWS
    learn_every_at_most = 256
    learn_delay = 64
    longest_rest = novelty.LONGEST_REST

    def start(self, channels: int) -> Arrays:
        parts = (features, lesson, envelope, episodes, relations, rhythm, wear, flags, limits, novelty)
        return {name: array for part in parts for name, array in part.start(channels).items()}

    @np.errstate(over="ignore")  # a wild value's evidence is capped
    def score(self, batch: Batch, state: State) -> Evidence:
        measured, drawn = features.measure(batch, state, learning=False), limits.for_rows(state)
        seen = measured.seen
        squares = np.minimum(limits.squared_deviations(seen, drawn), LARGEST_EVIDENCE)
        features.make_allowances(seen, drawn[:, :, limits.CENTRE], batch, state)
        excess = limits.excess(seen, drawn)
        wear.hold(excess[:, :, features.WEAR], state)
        worst = by_views = excess.max(axis=2).clip(0, LARGEST_EVIDENCE)
        if (flagged := flags.score(seen[:, :, features.VALUE], batch, state)) is not None:
            worst = np.maximum(worst, flagged)

        total = squares.sum(axis=2)
        deviations = np.sqrt(total / state["ranked"][:, None])
        rarity = RARITY * deviations / (deviations + HALF_RARITY)
        score = rarity + _pooled(worst)
        parts = worst + squares * (rarity / np.maximum(total, 1e-12))[:, :, None]
        notable = blame.shift(parts, measured, excess, state)
        expected, tolerance = expectation.ranges(measured, excess, by_views, notable, state)
        novel, carry = novelty.find(seen, worst > expectation.NOTABLE, batch, state)
        return Evidence(score, parts, expected, tolerance, carry | {"stay": measured.stays}, novel=novel)

    def learn(self, batch: Batch, normal: Flags, state: State) -> None:
        _set_origins(batch, state)
        novelty.credit(batch, state)
        seen, stays, *_ = features.measure(batch, state, learning=True)
        state["learned_stay"] = stays[:, -1]
        rows = lesson.prepare(batch, normal, state)
        bystanders = episodes.learn(seen, batch, rows, state)
        stuck = features.frozen(seen, state) & ~batch.present
        envelope.learn(seen, (rows.usable | bystanders) & ~stuck[:, :, None], state)
        summary = envelope.summarise(state)
        wear.learn(summary, rows.age, batch.timed, state)
        watched = (state["readings"] >= limits.LEAST_READINGS) & (batch.kinds != Kind.SETTING)
        flags.learn(summary, watched, rows.age, batch, state)
        limits.draw(summary, watched, rows.age, batch, state)
        wear.note(seen[:, :, features.WEAR], state)

        tame = features.tamed(seen[:, :, features.MEAN_4], state)
        # A switch that only gives the odd pulse marks an event, and is no state that others could follow.
        pulses = (batch.kinds == Kind.SWITCH) & (summary.deviation[:, features.MEAN_16] < PULSE_DEVIATION)
        widths = np.where(pulses, 0, summary.reach[:, :, features.VALUE].sum(axis=1))
        relations.learn(tame, rows.normal, widths, state)
        if batch.timed:
            rhythm.learn(tame, rows.normal, batch.times, state)
        novelty.learn(summary, batch, state)


def _pooled(excesses: Array) -> Array:
    """Channels' excesses add up as the sides of a triangle do, but chance ones in a wide stream must not."""
    total = np.einsum("stc,stc->st", excesses, excesses)
    if (share := POOLED_CHANNELS / excesses.shape[2]) < 1:
        total = share * total + (1 - share) * excesses.max(axis=2) ** 2
    pooled: Array = np.sqrt(total)
    return pooled


def _set_origins(batch: Batch, state: State) -> None:
    """A new channel is measured from the median of its first readings, which a wild one cannot move."""
    if (new := (state["rows"] == 0) & batch.present.any(axis=1)).any():
        readings = np.where(batch.present, batch.values, np.nan).swapaxes(1, 2)[new]
        state["origin"][new] = np.nanmedian(readings, axis=1)
        state["guides"][:, features.LARGEST_CHANGE][new] = features.LARGEST
