"""The context embedding block, and what a backbone must offer in order to use it.

Tensors are (windows, positions, features) throughout.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

EMBEDDED_PASS_WEIGHT = 2.0


class ContextBlock(nn.Module):
    """Rebuilds an encoder's deepest features from the most representative positions of all its levels."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(width, widths[-1]) for width in widths)
        self.mix = nn.Linear(widths[-1], widths[-1])

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        projected = [project(level).relu() for project, level in zip(self.projections, levels, strict=True)]
        deepest, pool = projected[-1], torch.cat(projected, dim=1)
        with torch.no_grad():
            importance = (pool @ pool.transpose(1, 2)).softmax(dim=2).sum(dim=1)
            chosen = importance.topk(pool.shape[1] // 2, sorted=False).indices
        basis = pool.gather(1, chosen.unsqueeze(2).expand(-1, -1, pool.shape[2]))
        weights = (deepest @ basis.transpose(1, 2)).softmax(dim=2)
        weights = weights / (weights.sum(dim=1, keepdim=True) + 1e-6)
        embedded: Tensor = deepest + self.mix(weights @ basis).relu()
        return embedded


class Backbone(nn.Module, ABC):
    """An autoencoder that decodes its own code and, if it has the block, the embedded code too."""

    def __init__(self, widths: Sequence[int], block: bool) -> None:
        super().__init__()
        self.block = ContextBlock(widths) if block else None

    def codes(self, levels: Sequence[Tensor]) -> list[Tensor]:
        return [levels[-1]] if self.block is None else [levels[-1], self.block(levels)]

    @abstractmethod
    def forward(self, windows: Tensor) -> list[Tensor]:
        """Estimates of the windows' newest rows. The last is the reconstruction from the last code."""

    @abstractmethod
    def losses(self, windows: Tensor, targets: Tensor) -> list[Tensor]:
        """One loss for each code."""

    def loss(self, windows: Tensor, targets: Tensor) -> Tensor:
        plain, *embedded = self.losses(windows, targets)
        return plain + EMBEDDED_PASS_WEIGHT * sum(embedded)
