"""The four losses of a batch of (source, target) window pairs, and the sampler's reward."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from edgeagent_contextda.domains import Domain
from edgeagent_contextda.networks import Networks
from edgeagent_contextda.options import ContexTDAOptions

LEAST_DENOMINATOR = 0.05  # the paper's reward divides by a difference that can reach zero


@dataclass(frozen=True)
class Seen:
    """What the networks made of N windows of one machine."""

    code: Tensor  # (N, code)
    error: Tensor
    odds: Tensor  # (N, the classifier's parts)
    normal: Tensor  # no row of the window is faulty
    classification: Tensor


class Machine:
    """A domain on the training device, with the networks that read it."""

    def __init__(self, domain: Domain, networks: Networks, coder: int, device: torch.device) -> None:
        self.views, self.faulty, self.weights, self.planted, self.starts = (
            torch.as_tensor(array, device=device)
            for array in (domain.views, domain.faulty, domain.weights, domain.planted, domain.starts)
        )
        self.encoder, self.decoder = networks.coders[coder]
        self.classifier = networks.classifier
        self.ages = torch.arange(self.encoder.options.window, device=device)

    def jump(self, count: int) -> Tensor:
        return self.starts[torch.randint(len(self.starts), (count,), device=self.starts.device)]

    def look(self, ends: Tensor, lengths: Tensor) -> Seen:
        rows = ends[:, None] - self.ages
        window = self.views[rows].flatten(2)
        code = self.encoder.at(window, lengths)
        error = self.decoder(code, window, lengths)[0].mean(1)
        odds = self.classifier(code)
        normal = ~(self.faulty[rows] & (self.ages < lengths[:, None])).any(1)
        labels = self.faulty[ends, None].float().expand_as(odds)
        wrong = binary_cross_entropy_with_logits(odds, labels, reduction="none").mean(1)
        return Seen(code, error, odds, normal, wrong * self.weights[ends])


def judge_pairs(
    source: Seen, target: Seen, discriminator: nn.Module, options: ContexTDAOptions
) -> tuple[Tensor, Tensor]:
    """The loss to step on, and each pair's reward."""
    gap = source.code - target.code
    if options.align == "means":
        gap = gap.mean(0, keepdim=True)
    cost = (
        options.classification * (source.classification + target.classification)
        + options.reconstruction * (source.error * source.normal + target.error * target.normal)
        + options.alignment * (gap * gap).mean(1)
    )
    codes = torch.stack([source.code, target.code])
    # The same values with the gradient reversed: the encoder gains from confusing the discriminator.
    reversed_codes = codes.detach() - options.discrimination * (codes - codes.detach())
    is_target = discriminator(reversed_codes)[..., 0]
    confusion = (softplus(is_target[0]) + softplus(-is_target[1])) / 2
    if options.reward == "literal":
        denominator = (cost - options.discrimination * confusion).clamp(min=LEAST_DENOMINATOR)
    else:
        denominator = 1 + cost + options.discrimination * (math.log(2) - confusion).clamp(min=0)
    return (cost + confusion).mean(), denominator.detach().reciprocal()
