"""Serves a `contextda` bundle: the policy picks each stream's window, row by row, in whole batches."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeagent.api import Arrays, Batch, Detector, Evidence, Flags, Floats, Model, State, Trainer
from edgeagent_contextda.habits import LEARNED, Habits
from edgeagent_contextda.options import ContexTDAOptions
from edgeagent_contextda.scores import by_history, combine, fault_probability
from edgeagent_contextda.views import LEAD, Frame


def follow(first: NDArray[np.intp], successors: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each stream's choice at every row and after the last, (S, T + 1).

    `successors[s, t, k]` is the choice that follows choice k at row t. Composing these maps over spans
    that double takes log T array steps, where walking along the rows would take T.
    """
    reached = successors.copy()
    span = 1
    while span < reached.shape[1]:
        reached[:, span:] = np.take_along_axis(reached[:, span:], reached[:, :-span], axis=2)
        span *= 2
    return np.column_stack([first, reached[np.arange(len(first)), :, first]])


class ContexTDA(Detector):
    """Starts a machine that has little history from another machine's labelled faults."""

    name = "contextda"
    options_type = ContexTDAOptions
    trained = True
    needs_source = True
    from_alerts = LEARNED

    options: ContexTDAOptions
    model: Model

    def __init__(self, options: ContexTDAOptions, model: Model) -> None:
        super().__init__(options, model)
        self.context = LEAD + options.window - 1
        # The relative error is logarithmic. Squared, a gross fault again lies far enough above the
        # threshold for its alert to be held and escalated.
        self.power = 2 if options.relative else 1
        history = int(model.arrays["history"])
        if options.relative:
            # The highest scores of a short history say little; those of a long one are high already.
            # A rehearsed model has part of that room in its allowance.
            self.margin = by_history(history, short=2 if options.rehearse else 3, long=1.5)
        self.lengths = np.array(options.lengths)
        self.frame = Frame(model.arrays["drifts"], model.arrays["scales"])
        usual = model.arrays.get("usual")
        self.habits = None if usual is None else Habits(self.frame, usual, history)

    @classmethod
    def trainer(cls, options: ContexTDAOptions) -> Trainer:
        from edgeagent_contextda.training import ContexTDATrainer

        return ContexTDATrainer(options)

    def start(self, channels: int) -> Arrays:
        learned = self.habits.start(channels) if self.habits else {}
        return learned | {"choice": np.array(len(self.lengths) - 1)}

    def score(self, batch: Batch, state: State) -> Evidence:
        streams, rows, channels = batch.values.shape
        longest = self.options.window
        views, origins = self.frame.views(batch.history)
        windows = sliding_window_view(views.reshape(*views.shape[:2], -1), longest, axis=1)
        window = np.ascontiguousarray(windows[..., ::-1].swapaxes(2, 3)).reshape(streams * rows, longest, -1)

        # Coding every length up front is what frees the policy from going a row at a time.
        [codes] = self.model.run("encoder", window=window)
        path = follow(state["choice"], self._successors(codes, batch.times))
        chosen = path[:, :-1].ravel()
        code, lengths = codes[np.arange(len(codes)), chosen], self.lengths[chosen]
        errors, rebuilt = self.model.run("decoder", code=code, window=window, lengths=lengths)
        [odds] = self.model.run("classifier", code=code)

        errors, odds = errors.reshape(streams, rows, -1, channels), odds.reshape(streams, rows, -1)
        if self.habits:
            errors = self.habits.excuse(errors, state)
        error = errors.mean(axis=(2, 3))
        # Each channel is explained by the view in which it strays most.
        estimates = origins[:, -rows:] + rebuilt.reshape(errors.shape) * self.frame.scales
        return Evidence(
            score=(combine(error, odds, self.options) + self.model.arrays["allowance"]) ** self.power,
            parts=errors.sum(axis=2),
            expected=np.where(errors[:, :, 0] >= errors[:, :, -1], estimates[:, :, 0], estimates[:, :, -1]),
            carry={"choice": path[:, 1:]},
            details={
                "window": lengths.reshape(streams, rows),
                "error": error,
                "fault": fault_probability(odds),
            },
        )

    def learn(self, batch: Batch, normal: Flags, state: State) -> None:
        if self.habits and batch.adopt:
            self.habits.learn(batch, normal, state)

    def _successors(self, codes: Floats, times: Floats) -> NDArray[np.intp]:
        choices = len(self.lengths)
        if self.options.policy == "random":
            # Drawn from the row's time, so that a replay draws the same.
            drawn = (np.sin(times) * 1e6).astype(np.intp) % choices
            return np.repeat(drawn[..., None], choices, axis=2)
        [values] = self.model.run("policy", code=codes.reshape(-1, codes.shape[2]))
        best: NDArray[np.intp] = values.argmax(axis=1)
        return best.reshape(*times.shape, choices)
