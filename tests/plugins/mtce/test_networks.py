"""The block, the backbones and the scoring rules, against independent calculations."""

import numpy as np
import pytest
import torch

from edgeagent_mtce.training.block import ContextBlock
from edgeagent_mtce.training.conv import ConvAutoencoder
from edgeagent_mtce.training.gat import GraphAttention, MtadGat
from edgeagent_mtce.training.levels import wandering
from edgeagent_mtce.training.scorers import PaperScorer


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


def linear(layer, rows):
    return rows @ layer.weight.detach().numpy().T + layer.bias.detach().numpy()


def softmax(rows):
    return np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)


def test_the_conv_autoencoder_has_the_published_size():
    assert size(ConvAutoencoder(8, block=True)) == 13_720
    assert size(ConvAutoencoder(8, block=False)) == 13_720 - 1_072


def test_the_block_follows_the_published_steps_for_each_window():
    block, levels = ContextBlock((32, 16)), [torch.randn(3, 32, 32), torch.randn(3, 16, 16)]
    for index, embedded in enumerate(block(levels).detach().numpy()):
        shallow, deep = (
            linear(layer, level[index].numpy()).clip(min=0)
            for layer, level in zip(block.projections, levels, strict=True)
        )
        pool = np.vstack([shallow, deep])
        basis = pool[np.argsort(softmax(pool @ pool.T).sum(axis=0))[-24:]]
        weights = softmax(deep @ basis.T)
        weights /= weights.sum(axis=0) + 1e-6
        np.testing.assert_allclose(embedded, deep + linear(block.mix, weights @ basis).clip(min=0), atol=1e-5)


def test_the_paper_form_has_the_published_loss_and_score():
    scorer, windows = PaperScorer(ConvAutoencoder(3, block=True)).eval(), torch.randn(4, 64, 3)
    plain, embedded = (windows - rebuilt for rebuilt in scorer.backbone(windows))
    torch.testing.assert_close(scorer.loss(windows), plain.square().mean() + 2 * embedded.square().mean())
    torch.testing.assert_close(scorer(windows)[0], (plain.abs() + embedded.abs()).mean(dim=1))


def test_attention_equals_gatv2_on_concatenated_pairs():
    layer, nodes = GraphAttention(nodes=5, features=3).eval(), torch.randn(5, 3)
    joint = torch.cat([layer.own.weight, layer.other.weight], dim=1)
    pairs = torch.stack([torch.stack([torch.cat([own, other]) for other in nodes]) for own in nodes])
    logits = torch.nn.functional.leaky_relu(pairs @ joint.T + layer.own.bias, 0.2) @ layer.judge.weight[0]
    torch.testing.assert_close(layer(nodes[None])[0], torch.sigmoid(logits.softmax(dim=1) @ nodes))


def test_a_forecast_does_not_see_the_row_that_it_forecasts():
    network, windows = MtadGat(3, True, window=8, hidden=16, scored_rows=1).eval(), torch.randn(2, 9, 3)
    changed = windows.clone()
    changed[:, -1] += 5
    same = [torch.equal(*pair) for pair in zip(network(windows), network(changed), strict=True)]
    assert same == [True, True, False, False]


@pytest.mark.parametrize("rows", [400, 20_000])
def test_only_a_channel_whose_level_never_comes_back_is_wandering(rows):
    noise, time = np.random.default_rng(0).standard_normal((2, rows)), np.arange(rows)
    channels = {
        "noise": noise[0],
        "cycle": np.sin(time * 2 * np.pi * 12 / rows) + 0.1 * noise[1],
        "flat": np.zeros(rows),
        "walk": noise[0].cumsum(),
        "ramp": time / rows + 0.05 * noise[1],
    }
    values = np.column_stack(list(channels.values())).astype(np.float32)
    found = wandering([values[:3], values[3:]])
    assert [name for name, wanders in zip(channels, found, strict=True) if wanders] == ["walk", "ramp"]
