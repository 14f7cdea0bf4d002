"""Serves the exported graph. Each row gets the score of the window that ends with it."""

import numpy as np

from edgeagent.api import Batch, Detector, Evidence, Model, State, Trainer
from edgeagent_mtce.options import MtceOptions


class Mtce(Detector):
    """An autoencoder over recent rows, for lasting faults in machines with a steady routine."""

    name = "mtce"
    options_type = MtceOptions
    trained = True
    options: MtceOptions
    model: Model

    def __init__(self, options: MtceOptions, model: Model | None) -> None:
        super().__init__(options, model)
        self.context = options.span - 1

    @classmethod
    def trainer(cls, options: MtceOptions) -> Trainer:
        from edgeagent_mtce.training.trainer import MtceTrainer

        return MtceTrainer(options)

    def score(self, batch: Batch, state: State) -> Evidence:
        streams, rows, channels = batch.values.shape
        windows = batch.windows()
        parts, expected = np.empty((2, streams, rows, channels), np.float32)
        at_once = self.options.windows_at_once(channels)
        for first in range(0, streams * rows, at_once):
            chunk = np.divmod(np.arange(first, min(first + at_once, streams * rows)), rows)
            parts[chunk], expected[chunk] = self.model.run(
                "score", windows=np.ascontiguousarray(windows[chunk], np.float32)
            )
        return Evidence(parts.mean(axis=2), parts, expected)
