"""What a served stream goes on learning, so that a short history is only a start.

A channel's habit is how much larger its views have been in normal rows than they were in training. That
much of its error is excused, which leaves the other channels as closely watched as before.
"""

from dataclasses import dataclass

import numpy as np

from edgeagent.api import Arrays, Batch, Flags, Floats, State
from edgeagent_contextda.views import LEAD, Frame

LEARNED = frozenset({"readings", "lifelong", "lately"})
LATELY_ROWS = 400


@dataclass(frozen=True)
class Habits:
    frame: Frame
    usual: Floats  # (views, C), the mean of `frame.sizes` in training
    history: int  # training rows

    def start(self, channels: int) -> Arrays:
        means = {name: np.zeros((len(self.usual), channels), np.float32) for name in ("lifelong", "lately")}
        return means | {"readings": np.zeros(channels)}

    def learn(self, batch: Batch, normal: Flags, state: State) -> None:
        """Sizes stand in for the decoder's errors, which would take a second pass through the graphs."""
        views, _ = self.frame.views(batch.history[:, batch.context - LEAD :])
        counted = batch.present & normal[:, :, None]
        excess = ((self.frame.sizes(views) - self.usual) * counted[:, :, None]).sum(axis=1)
        count = counted.sum(axis=1)
        state["readings"] += count
        for name, rows in ("lifelong", self.history + state["readings"][:, None]), ("lately", LATELY_ROWS):
            state[name] += (excess - count[:, None] * state[name]) / rows

    def excuse(self, errors: Floats, state: State) -> Floats:
        """(S, T, views, C) errors, less each channel's habit.

        The lifelong mean always lags a fault that keeps growing. The recent one ends the excuse soon
        after a channel has come back.
        """
        habit = np.minimum(state["lifelong"], state["lately"]).clip(min=0)
        left: Floats = (errors - habit[:, None]).clip(min=0)
        return left
