"""A backbone together with the rule that turns its errors into evidence. This is the exported graph.

A scorer maps windows, (N, rows, C), to each channel's part and the newest row's expected value, (N, C) each.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edgeagent_mtce.training.block import Backbone
from edgeagent_mtce.training.levels import wandering

# Distances are in standard deviations of the training rows.
VISIBLE = 10.0  # the robust network sees no more, so that a wild channel cannot spoil the others' estimates
ERROR_FLOOR = 0.3  # a channel that was rebuilt perfectly in training does not get an endless weight
FAULT_SIZE = 3.0

FAULTY_SHARE = 0.1  # of the channels in a training window
HALF_LIFE = 8  # rows
BIAS_WEIGHT = 2.0
KNEE = 2.0  # in usual errors: a part grows as the square below it, and in proportion above
LEVEL_KEPT = 0.05  # of a wandering channel, so that a gross departure still shows


class PaperScorer(nn.Module):
    """The mean absolute error over the window, summed over the estimates."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def loss(self, windows: Tensor) -> Tensor:
        return self.backbone.loss(windows, windows)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        errors = [_error(windows, estimate) for estimate in self.backbone(windows)]
        parts = torch.stack([error.abs().mean(dim=1) for error in errors]).sum(dim=0)
        return parts, windows[:, -1] - torch.stack([error[:, -1] for error in errors]).mean(dim=0)


class RobustScorer(nn.Module):
    """Recent errors, each channel's judged against its usual ones, from a network taught to undo faults."""

    level_removed: Tensor
    usual_error: Tensor

    def __init__(self, backbone: Backbone, channels: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.register_buffer("level_removed", torch.zeros(channels))
        self.register_buffer("usual_error", torch.ones(2, channels))

    def find_wandering(self, series: Sequence[NDArray[np.float32]]) -> None:
        self.level_removed.copy_(torch.from_numpy(wandering(series)) * (1 - LEVEL_KEPT))

    @torch.no_grad()
    def measure_usual_error(self, batches: Iterable[Tensor]) -> None:
        errors = torch.cat([self._recent_errors(windows)[0] for windows in batches])
        self.usual_error.copy_((errors.square().mean(dim=0) + ERROR_FLOOR**2).sqrt())

    def loss(self, windows: Tensor) -> Tensor:
        clean = self._levelled(windows).clamp(-VISIBLE, VISIBLE)
        return self.backbone.loss(_with_faults(clean), clean)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        errors, expected = self._recent_errors(windows)
        size, bias = (errors / self.usual_error).unbind(dim=1)
        squared = size.square() + (BIAS_WEIGHT * bias).square()
        # Equal to sqrt(KNEE² + squared) - KNEE, without the loss of precision near zero.
        return squared / ((KNEE**2 + squared).sqrt() + KNEE), expected

    def _levelled(self, windows: Tensor) -> Tensor:
        return windows - self.level_removed * windows.mean(dim=1, keepdim=True)

    def _recent_errors(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The errors' size and their bias, (N, 2, C), and the expected values.

        Noise cancels in the bias, so it shows a shift that is small beside the noise.
        """
        levelled = self._levelled(windows)
        # The last estimate is enough, and the export drops what only the others need.
        error = _error(levelled, self.backbone(levelled.clamp(-VISIBLE, VISIBLE))[-1])
        size, bias = _recent_mean(error.abs()), _recent_mean(error).abs()
        return torch.stack([size, bias], dim=1), windows[:, -1] - error[:, -1]


def _with_faults(windows: Tensor) -> Tensor:
    """Shift a few channels, for the whole window or from some row on."""
    count, rows, channels = windows.shape
    like = windows[:, :1]
    shift = FAULT_SIZE * torch.randn_like(like) * (torch.rand_like(like) < max(FAULTY_SHARE, 0.5 / channels))
    onset = torch.randint(-rows, rows, (count, 1, 1), device=windows.device)
    return windows + shift * (torch.arange(rows, device=windows.device).unsqueeze(1) >= onset)


def _error(windows: Tensor, estimate: Tensor) -> Tensor:
    return windows[:, -int(estimate.shape[1]) :] - estimate


def _recent_mean(errors: Tensor) -> Tensor:
    weights = 2 ** (np.arange(int(errors.shape[1])) / HALF_LIFE)
    return (errors * errors.new_tensor(weights / weights.sum()).unsqueeze(1)).sum(dim=1)
