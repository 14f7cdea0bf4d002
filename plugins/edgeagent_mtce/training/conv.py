"""The Conv-AE backbone."""

from torch import Tensor, nn
from torch.nn.functional import mse_loss

from edgeagent_mtce.training.block import Backbone

WIDE, NARROW = 32, 16
KERNEL, PADDING = 7, 3
DROPOUT = 0.2


class ConvAutoencoder(Backbone):
    def __init__(self, channels: int, block: bool) -> None:
        super().__init__((WIDE, NARROW), block)
        self.first = nn.Sequential(
            nn.Conv1d(channels, WIDE, KERNEL, 2, PADDING), nn.ReLU(), nn.Dropout(DROPOUT)
        )
        self.second = nn.Sequential(nn.Conv1d(WIDE, NARROW, KERNEL, 2, PADDING), nn.ReLU())
        self.decoder = nn.Sequential(
            nn.ConvTranspose1d(NARROW, NARROW, KERNEL, 2, PADDING, output_padding=1),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.ConvTranspose1d(NARROW, WIDE, KERNEL, 2, PADDING, output_padding=1),
            nn.ReLU(),
            nn.ConvTranspose1d(WIDE, channels, KERNEL, 1, PADDING),
        )

    def forward(self, windows: Tensor) -> list[Tensor]:
        shallow = self.first(windows.transpose(1, 2))
        levels = [shallow.transpose(1, 2), self.second(shallow).transpose(1, 2)]
        return [self.decoder(code.transpose(1, 2)).transpose(1, 2) for code in self.codes(levels)]

    def losses(self, windows: Tensor, targets: Tensor) -> list[Tensor]:
        return [mse_loss(rebuilt, targets) for rebuilt in self(windows)]
