"""The settings of `tta`, and the network's shape that follows from them."""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from edgeagent.api import Options

LEAST_WIDTH = 4
MOST_WIDTH = 256  # every stream holds its own weights


class TtaOptions(Options, frozen=True):
    tunable = frozenset({"detrend", "update", "guard", "gamma", "rate"})

    window: Annotated[int, Meta(ge=1, le=256)] = 5  # rows
    latent: Annotated[int, Meta(ge=1, le=1024)] = 16
    epochs: Annotated[int, Meta(ge=1)] = 10
    batch: Annotated[int, Meta(ge=1)] = 8
    stride: Annotated[int, Meta(ge=1)] | None = (
        None  # rows between training windows; None fits it to the data
    )
    percentile: Annotated[float, Meta(gt=0, le=100)] = 99  # rows scoring above it in training are not learned
    detrend: bool = True
    update: bool | None = None  # None updates wherever PyTorch is installed
    guard: bool = True  # keep rows under an alert out of the trend and the updates
    gamma: Annotated[float, Meta(ge=0, le=1)] = 0.99  # share of the trend kept per window
    rate: Annotated[float, Meta(gt=0)] = 0.005  # of the updates

    def layers(self, channels: int) -> list[tuple[int, int]]:
        """Each linear layer's inputs and outputs."""
        inputs = self.window * channels
        wide = min(max(inputs // 2, LEAST_WIDTH), MOST_WIDTH)
        narrow = max(wide // 2, LEAST_WIDTH)
        return list(pairwise([inputs, wide, narrow, self.latent, narrow, wide, inputs]))
