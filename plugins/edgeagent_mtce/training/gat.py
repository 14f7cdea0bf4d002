"""The MTAD-GAT backbone (Zhao et al., ICDM 2020), with GATv2 attention."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, mse_loss

from edgeagent_mtce.training.block import Backbone

DROPOUT = 0.3


class GraphAttention(nn.Module):
    """Every node attends to every other: (windows, nodes, features) in and out."""

    def __init__(self, nodes: int, features: int) -> None:
        super().__init__()
        # A linear layer on each concatenated pair, split in two so that the pairs are never built.
        self.own = nn.Linear(features, 2 * features)
        self.other = nn.Linear(features, 2 * features, bias=False)
        self.judge = nn.Linear(2 * features, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(nodes, nodes))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, nodes: Tensor) -> Tensor:
        pairs = leaky_relu(self.own(nodes).unsqueeze(2) + self.other(nodes).unsqueeze(1), 0.2)
        attention = (self.judge(pairs).squeeze(3) + self.bias).softmax(dim=2)
        return torch.sigmoid(self.dropout(attention) @ nodes)


class MtadGat(Backbone):
    """Its windows hold one row more than `window`: the row to forecast."""

    def __init__(self, channels: int, block: bool, window: int, hidden: int, scored_rows: int) -> None:
        super().__init__((channels, channels, channels, 3 * channels), block)
        self.window, self.scored_rows = window, scored_rows
        self.smooth = nn.Conv1d(channels, channels, 7, padding=3)
        self.across_channels = GraphAttention(channels, window)
        self.across_time = GraphAttention(window, channels)
        self.encoder = nn.GRU(3 * channels, hidden, batch_first=True)
        self.forecaster = nn.Sequential(
            *(
                layer
                for _ in range(3)
                for layer in (nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout(DROPOUT))
            ),
            nn.Linear(hidden, channels),
        )
        self.decoder = nn.GRU(hidden, hidden, batch_first=True)
        self.readout = nn.Linear(hidden, channels)

    def summaries(self, rows: Tensor) -> list[Tensor]:
        """The encoder's last state for each code, (windows, 1, hidden)."""
        by_channel = self.smooth(rows.transpose(1, 2)).relu()
        by_time = by_channel.transpose(1, 2)
        views = [by_time, self.across_channels(by_channel).transpose(1, 2), self.across_time(by_time)]
        return [self.encoder(code)[0][:, -1:] for code in self.codes([*views, torch.cat(views, dim=2)])]

    def rebuild(self, summary: Tensor) -> Tensor:
        rebuilt: Tensor = self.readout(self.decoder(summary.repeat(1, self.window, 1))[0])
        return rebuilt

    def forward(self, windows: Tensor) -> list[Tensor]:
        forecasts = [self.forecaster(summary) for summary in self.summaries(windows[:, :-1])]
        rebuilt = [
            self.rebuild(summary)[:, -self.scored_rows :] for summary in self.summaries(windows[:, 1:])
        ]
        return forecasts + rebuilt

    def losses(self, windows: Tensor, targets: Tensor) -> list[Tensor]:
        return [
            mse_loss(self.forecaster(summary), targets[:, -1:]).sqrt()
            + mse_loss(self.rebuild(summary), targets[:, :-1]).sqrt()
            for summary in self.summaries(windows[:, :-1])
        ]
