"""Fits a scorer to the training rows, and rebuilds it for export."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from edgeagent.api import Arrays, Exported, Graph, InputError, Training
from edgeagent_mtce.options import MtceOptions
from edgeagent_mtce.training.block import Backbone
from edgeagent_mtce.training.conv import ConvAutoencoder
from edgeagent_mtce.training.gat import MtadGat
from edgeagent_mtce.training.scorers import PaperScorer, RobustScorer

FEWEST_WINDOWS = 64
MEASURED_WINDOWS = 4096  # at most, for each channel's usual error


class Windows:
    """Every run of `span` consecutive rows, cut out only when it is asked for."""

    def __init__(self, job: Training, span: int) -> None:
        lengths = [len(run) for run in job.series]
        whole = [
            np.arange(end - length, end - span + 1)
            for length, end in zip(lengths, np.cumsum(lengths), strict=True)
        ]
        count = sum(map(len, whole))
        if count < FEWEST_WINDOWS:
            raise InputError(
                f"too little data for mtce: it needs {FEWEST_WINDOWS} windows of {span} rows, as in "
                f"{FEWEST_WINDOWS + span - 1} unbroken training rows, "
                f"and these {sum(lengths)} rows hold {count}"
            )
        self.starts = torch.from_numpy(np.concatenate(whole)).to(job.device)
        self.views = (
            torch.from_numpy(np.concatenate(job.series)).to(job.device).unfold(0, span, 1).transpose(1, 2)
        )

    def __len__(self) -> int:
        return len(self.starts)

    def shuffled(self, batch: int) -> Iterator[Tensor]:
        """Epoch after epoch, without end, in equal batches of at most `batch`."""
        while True:
            for starts in self.starts[torch.randperm(len(self))].tensor_split(math.ceil(len(self) / batch)):
                yield self.views[starts]

    def sample(self, batch: int) -> Iterator[Tensor]:
        for starts in torch.split(self.starts[torch.randperm(len(self))[:MEASURED_WINDOWS]], batch):
            yield self.views[starts]


class MtceTrainer:
    def __init__(self, options: MtceOptions) -> None:
        self.options, self.recipe = options, options.recipe

    def fit(self, job: Training) -> Arrays:
        windows = Windows(job, self.options.span)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            torch.manual_seed(job.seed)
            scorer = self._scorer(len(job.channels)).to(job.device)
            if isinstance(scorer, RobustScorer):
                scorer.find_wandering(job.series)
            self._descend(scorer, windows, job)
            if isinstance(scorer, RobustScorer):
                scorer.eval().measure_usual_error(windows.sample(self.recipe.batch))
        return {name: tensor.cpu().numpy() for name, tensor in scorer.state_dict().items()}

    def export(self, weights: Arrays, channels: int) -> Exported:
        scorer = self._scorer(channels)
        scorer.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

        def example(size: int, random: np.random.Generator) -> Arrays:
            return {"windows": random.standard_normal((size, self.options.span, channels), np.float32)}

        return Exported({"score": Graph(scorer.eval(), example, ["parts", "expected"])})

    def _scorer(self, channels: int) -> PaperScorer | RobustScorer:
        options, recipe = self.options, self.recipe
        backbone: Backbone
        if options.backbone == "conv":
            backbone = ConvAutoencoder(channels, options.block)
        else:
            scored_rows = recipe.window if options.robust else 1
            backbone = MtadGat(channels, options.block, recipe.window, recipe.hidden, scored_rows)
        return RobustScorer(backbone, channels) if options.robust else PaperScorer(backbone)

    def _descend(self, scorer: PaperScorer | RobustScorer, windows: Windows, job: Training) -> None:
        recipe = self.recipe
        planned = recipe.epochs * math.ceil(len(windows) / recipe.batch)
        steps = self.options.steps or int(np.clip(planned, *recipe.step_range))
        optimiser = torch.optim.Adam(scorer.parameters(), recipe.rate, fused=True)
        batches = windows.shuffled(recipe.batch)
        for step in job.progress(range(steps)):
            if self.options.robust:
                # Falling to zero over the second half lets a short run settle.
                optimiser.param_groups[0]["lr"] = recipe.rate * min(1, 2 * (1 - step / steps))
            optimiser.zero_grad()
            torch.autograd.backward(scorer.loss(next(batches)))
            optimiser.step()
