from pathlib import Path

import numpy as np
import pytest
import torch

from edgeagent.models.archive import read_archive
from edgeagent_tta.training import Updater
from tests.simulation import calm, detect, story, with_fault


def reference_scores(bundle, values, gamma, rate):
    """The strictly causal method, written row by row with ordinary layers."""
    arrays, fit = bundle.arrays["model"], bundle.arrays["calibration"]
    layers = []
    for index in range(6):
        layer = torch.nn.Linear(*arrays[f"weight{index}"].shape)
        layer.weight.data = torch.tensor(arrays[f"weight{index}"].T)
        layer.bias.data = torch.tensor(arrays[f"bias{index}"][0])
        layers += [layer, torch.nn.ReLU()]
    network = torch.nn.Sequential(*layers[:-1])
    rows = torch.tensor((values - fit["centre"]) / fit["scale"], dtype=torch.float32)
    trend, scores = torch.zeros(rows.shape[1]), []

    def errors(block):
        return (network((block - trend).flatten()).reshape(block.shape) + trend - block).square().mean(dim=1)

    for stop in range(5, len(rows) + 1):
        block = rows[stop - 5 : stop]
        scores.append(errors(block)[-1].item())
        if stop % 5 == 0:
            trend = gamma * trend + (1 - gamma) * block.mean(dim=0)
            own = errors(block)
            network.zero_grad()
            (own[own < float(arrays["tau"])].sum() / 5).backward()
            for parameter in network.parameters():
                parameter.data -= rate * parameter.grad
    return np.array(scores) / fit["threshold"]


def test_scores_match_a_row_by_row_reference(pump_bundle):
    rows, options = with_fault(calm(200), 100, 130), {"gamma": 0.9, "rate": 0.05}
    outcome = detect(rows, model=pump_bundle, options=options | {"guard": False}, adopt=False)
    wanted = reference_scores(read_archive(Path(pump_bundle), "bundle"), rows.values, **options)
    np.testing.assert_allclose(outcome.scored[0].score[4:], wanted, rtol=2e-3)


@pytest.mark.parametrize("part", ["detrend", "update"])
def test_each_part_lowers_scores_under_drift(pump_bundle, part):
    rows = calm(1500)
    rows.values[:, 0] += np.linspace(0, 0.7, 1500)
    off = {"detrend": False, "update": False}
    frozen, adapted = (
        detect(rows, model=pump_bundle, options=own).scored[0] for own in (off, off | {part: True})
    )
    assert adapted.score[-300:].mean() < 0.7 * frozen.score[-300:].mean()


def test_the_guard_keeps_a_lasting_fault_from_being_absorbed(pump_bundle):
    rows = with_fault(calm(1600, step=60), 200, 1600, size=0.1)
    guarded, published = (
        detect(rows, model=pump_bundle, options={"guard": guard}) for guard in (True, False)
    )
    assert guarded.scored[0].alerting[205:].all()
    assert story(published)[-1][1] in ("recovered", "adopted")


def test_an_update_that_is_not_finite_is_dropped_for_that_stream_alone():
    weights = [np.ones((2, 2, 2), np.float32), np.zeros((2, 1, 2), np.float32)]
    rows = np.array([[[1, np.inf]], [[1, 2]]], np.float32)
    Updater(0.1, np.inf, "cpu")(rows, np.ones((2, 1), bool), weights)
    assert (weights[0][0] == 1).all()
    assert (weights[0][1] < 1).all()
