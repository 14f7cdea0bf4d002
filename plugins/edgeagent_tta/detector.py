"""Serves the autoencoder through onnxruntime, with each stream's own trend and weights."""

import logging

import numpy as np

from edgeagent.api import (
    Arrays,
    Batch,
    Detector,
    Evidence,
    Flags,
    Model,
    State,
    Trainer,
    require_torch,
    torch_installed,
)
from edgeagent_tta.options import TtaOptions

log = logging.getLogger(__name__)


class Tta(Detector):
    """A small autoencoder that follows each stream's drift and keeps learning on the device."""

    name = "tta"
    options_type = TtaOptions
    trained = True
    margin = 2.0

    options: TtaOptions
    model: Model

    def __init__(self, options: TtaOptions, model: Model) -> None:
        super().__init__(options, model)
        self.context, self.learn_every = options.window - 1, options.window
        self._weights = {name: array for name, array in model.arrays.items() if name != "tau"}
        self._update = None
        if options.update:
            require_torch("tta with update=true")
        if options.update is None and not torch_installed():
            log.warning("tta follows trends but will not update its weights: that needs the `train` extra")
        elif options.update is not False:
            from edgeagent_tta.training import Updater

            self._update = Updater(options.rate, float(model.arrays["tau"]), model.device)

    @classmethod
    def trainer(cls, options: TtaOptions) -> Trainer:
        from edgeagent_tta.training import TtaTrainer

        return TtaTrainer(options)

    def start(self, channels: int) -> Arrays:
        return {"trend": np.zeros(channels, np.float32)} | self._weights

    def score(self, batch: Batch, state: State) -> Evidence:
        trend = state["trend"][:, None]
        windows = (batch.windows() - trend[:, None]).reshape(*batch.times.shape, -1)
        (rebuilt,) = self.model.run(
            "autoencoder", windows=windows, **{name: state[name] for name in self._weights}
        )
        # Only the newest row of a window is scored, so no score depends on a later row.
        expected = rebuilt[:, :, -trend.shape[2] :] + trend
        errors = (batch.values - expected) ** 2
        return Evidence(errors.mean(axis=2), errors, expected)

    def learn(self, batch: Batch, normal: Flags, state: State) -> None:
        usable = normal if self.options.guard else np.ones_like(normal)
        if self.options.detrend:
            pull = np.where(usable[:, :, None], batch.values - state["trend"][:, None], 0).mean(axis=1)
            state["trend"] += (1 - self.options.gamma) * pull
        if self._update and usable.any():
            weights = [state[name] for name in self._weights]
            self._update(batch.values - state["trend"][:, None], usable, weights)
