"""The networks. A window is (N, longest, views * C) with its newest row first, whatever its length."""

import torch
from torch import Tensor, nn

from edgeagent_contextda.options import ContexTDAOptions
from edgeagent_contextda.views import KNEES

SOFT_LIMIT = 4.0
SUMMARIES = 3


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    )


def view_count(options: ContexTDAOptions) -> int:
    return 2 if options.relative else 1


def code_size(options: ContexTDAOptions) -> int:
    return options.hidden + options.profile


class Encoder(nn.Module):
    """Codes a window's channels, and beside them its profile: how far it strays, on whichever channels."""

    def __init__(self, channels: int, profile: nn.LSTM | None, options: ContexTDAOptions) -> None:
        super().__init__()
        self.options, self.channels = options, channels
        self.shape = nn.LSTM(view_count(options) * channels, options.hidden, batch_first=True)
        self.profile = profile

    def _read(self, window: Tensor) -> Tensor:
        """The code after each row."""
        if self.options.relative:  # a soft limit, since a fault can lie a thousand deviations out
            window = window * (1 + window * window / SOFT_LIMIT**2) ** -0.4 / 2
        codes: Tensor = self.shape(window)[0]
        if self.profile is None:
            return codes
        sizes = window.abs().reshape(-1, window.shape[1], view_count(self.options), self.channels)
        summary = torch.cat([sizes.mean(3), (sizes * sizes).mean(3) / 2, sizes.amax(3) / 2], dim=2)
        return torch.cat([codes, self.profile(summary)[0]], dim=2)

    def at(self, window: Tensor, lengths: Tensor) -> Tensor:
        """Each window's code at its own length: (N, code)."""
        if not self.options.newest_first:
            ages = lengths[:, None] - 1 - torch.arange(window.shape[1], device=window.device)
            window = window.take_along_dim(ages.clamp(min=0)[:, :, None], dim=1)
        return self._read(window).take_along_dim(lengths[:, None, None] - 1, dim=1)[:, 0]

    def forward(self, window: Tensor) -> Tensor:
        """The codes at every length that the policy may choose: (N, lengths, code)."""
        if self.options.newest_first:
            codes = self._read(window)
            return torch.stack([codes[:, length - 1] for length in self.options.lengths], dim=1)
        return torch.stack([self._read(window[:, :n].flip(1))[:, -1] for n in self.options.lengths], dim=1)


class Decoder(nn.Module):
    knees: Tensor  # squared, for each value of a row

    def __init__(self, channels: int, options: ContexTDAOptions) -> None:
        super().__init__()
        self.options = options
        self.unroll = nn.LSTM(options.hidden, options.hidden, batch_first=True)
        self.output = nn.Linear(options.hidden, view_count(options) * channels)
        self.register_buffer("knees", torch.tensor(KNEES).repeat_interleave(channels) ** 2, persistent=False)

    def forward(self, code: Tensor, window: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The mean error over each window's first `lengths` rows, and its newest row as rebuilt."""
        options = self.options
        repeated = code[:, None, : options.hidden].expand(-1, options.window, -1)
        rebuilt = self.output(self.unroll(repeated)[0])
        miss = window - rebuilt
        errors = miss * miss
        if options.relative:
            # Many channels a little off then outweigh one heavy-tailed channel far off.
            errors = self.knees * torch.log(1 + errors / self.knees)
        ages = torch.arange(options.window, device=code.device)
        weights = options.fade**ages * (ages < lengths[:, None])
        weights = weights / weights.sum(1, keepdim=True)
        return (weights[:, None] @ errors)[:, 0], rebuilt[:, 0]


class Classifier(nn.Module):
    """The log-odds of a fault, from each part of the code on its own: (N, parts).

    The channels tell whether a window looks like one of the source's faults. The profile tells whether
    it looks like a fault at all, which carries over to faults and machines unlike the source's.
    """

    def __init__(self, options: ContexTDAOptions) -> None:
        super().__init__()
        self.sizes = [size for size in (options.hidden, options.profile) if size]
        self.heads = nn.ModuleList(perceptron(size, options.hidden, 1) for size in self.sizes)

    def forward(self, code: Tensor) -> Tensor:
        parts = zip(self.heads, torch.split(code, self.sizes, dim=1), strict=True)
        return torch.cat([head(part) for head, part in parts], dim=1)


class Networks(nn.Module):
    """An encoder and a decoder for each of `channels`, the target's first, and the parts that all share."""

    def __init__(self, channels: list[int], options: ContexTDAOptions) -> None:
        super().__init__()
        summaries = SUMMARIES * view_count(options)
        profile = nn.LSTM(summaries, options.profile, batch_first=True) if options.profile else None
        self.coders = [(Encoder(count, profile, options), Decoder(count, options)) for count in channels]
        self.registered = nn.ModuleList(part for coder in self.coders for part in coder)
        self.classifier = Classifier(options)
        self.discriminator = perceptron(code_size(options), options.hidden, 1)
