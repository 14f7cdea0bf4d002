"""The settings that users choose, and the recipe that they select."""

from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Literal

from msgspec import Meta

from edgeagent.api import Options


@dataclass(frozen=True)
class Recipe:
    window: int
    epochs: int
    batch: int
    rate: float
    step_range: tuple[float, float] = (0, inf)
    hidden: int = 0  # the width of MTAD-GAT's recurrent layers and forecaster


RECIPES = {
    ("robust", "conv"): Recipe(window=32, epochs=20, batch=32, rate=3e-3, step_range=(200, 2000)),
    ("robust", "gat"): Recipe(window=32, epochs=10, batch=32, rate=3e-3, step_range=(100, 1000), hidden=32),
    ("paper", "conv"): Recipe(window=64, epochs=100, batch=32, rate=1e-3),
    ("paper", "gat"): Recipe(window=100, epochs=30, batch=256, rate=1e-3, hidden=150),
}


class MtceOptions(Options, frozen=True, kw_only=True):
    form: Literal["robust", "paper"] = "robust"  # "paper" trains and scores as published
    backbone: Literal["conv", "gat"] = "conv"  # Conv-AE or MTAD-GAT
    block: bool = True  # the context embedding block
    # Rows that the network sees at once. The Conv-AE halves the length twice, hence the multiple.
    window: Annotated[int, Meta(ge=8, le=256, multiple_of=4)] | None = None
    steps: Annotated[int, Meta(ge=1)] | None = None  # optimiser steps, in place of the recipe's epochs

    @property
    def robust(self) -> bool:
        return self.form == "robust"

    @property
    def recipe(self) -> Recipe:
        recipe = RECIPES[self.form, self.backbone]
        return replace(recipe, window=self.window or recipe.window)

    @property
    def span(self) -> int:
        """Rows behind one score. MTAD-GAT also forecasts the newest row from the window before it."""
        return self.recipe.window + (self.backbone == "gat")

    def windows_at_once(self, channels: int) -> int:
        """How many windows to score in one call, so that the widest tensor stays at a few megabytes."""
        window = self.recipe.window
        if self.backbone == "gat":
            widest = 4 * window * max(channels * (window + channels), 8 * window)
        else:
            widest = window * max(8 * channels, 128, window)
        return max(1, 2**19 // widest)
