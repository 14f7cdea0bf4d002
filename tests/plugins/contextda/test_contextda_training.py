import json

import numpy as np
import pytest
import torch

from benchmarks.contextda import PAPER, SETTINGS
from edgeagent.errors import InputError
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.served import serve
from edgeagent.models.training import train
from edgeagent.testing import check_detector
from edgeagent_contextda.detector import ContexTDA
from edgeagent_contextda.faults import plant_faults
from edgeagent_contextda.losses import Seen, judge_pairs
from edgeagent_contextda.networks import Encoder, code_size
from edgeagent_contextda.options import ContexTDAOptions
from edgeagent_contextda.sampler import Policy, Sampler
from tests.plugins.contextda.machines import labelled_fan, labelled_pump, new_pump
from tests.simulation import calm, detect, story, with_fault, write_csv
from tests.support import edgeagent

QUICK = {"steps": 10}


def weights_of(options=QUICK, seed=0):
    return train("contextda", [new_pump()], options, sources=[labelled_pump()], seed=seed).arrays["weights"]


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def test_the_seed_decides_the_model():
    assert same(weights_of(seed=1), weights_of(seed=1))
    assert not same(weights_of(seed=1), weights_of(seed=2))


@pytest.mark.parametrize("loss", ["classification", "reconstruction", "alignment", "discrimination"])
def test_each_loss_reaches_the_encoder(loss):
    name = "encoder.shape.weight_ih_l0"
    assert not np.array_equal(weights_of()[name], weights_of(QUICK | {loss: 0})[name])


@pytest.mark.parametrize(
    "options",
    [
        PAPER | {"window": 6, "hidden": 8, "reward": "literal"},
        SETTINGS["random-windows"],
        SETTINGS["no-source"],
    ],
)
def test_other_forms_conform(options):
    check_detector(ContexTDA, options | {"steps": 20})


def test_sources_may_be_several_and_have_other_channels(tmp_path):
    checkpoint = train("contextda", [new_pump()], {"steps": 40}, sources=[labelled_fan(), labelled_pump()])
    export(checkpoint).write(tmp_path / "pump.bundle")
    outcome = detect(with_fault(calm(300), 150, 200), model=str(tmp_path / "pump.bundle"))
    assert story(outcome)[-1] == ("anomaly", "recovered")


@pytest.mark.parametrize(
    ("rows", "rehearse", "margin"), [(300, True, 2), (300, False, 3), (2000, False, 2), (10_000, True, 1.5)]
)
def test_a_shorter_history_gets_a_wider_margin(rows, rehearse, margin):
    options = QUICK | {"rehearse": rehearse}
    bundle = export(train("contextda", [new_pump(rows)], options, sources=[labelled_pump()]))
    assert serve(bundle, {}, "cpu").margin == pytest.approx(margin)


def with_faults_at(rows, count=600):
    faulty = np.zeros(count, bool)
    faulty[rows] = True
    return Series(calm(count, stream="old"), faulty)


@pytest.mark.parametrize(
    ("target", "sources", "cause"),
    [
        (new_pump(), [], "add --source"),
        (new_pump(), [labelled_pump(), with_faults_at(slice(0))], "old has only one class"),
        (new_pump(), [with_faults_at(slice(50, None))], "too few normal rows: 50"),
        (new_pump(), [with_faults_at(slice(5))], "old has no fault after its first"),
        (new_pump(), [with_faults_at(slice(None, None, 2))], "old has too few normal rows"),
        (new_pump(110), [labelled_pump()], "too few rows: contextda needs 100"),
    ],
)
def test_data_that_will_not_do_is_refused(target, sources, cause):
    with pytest.raises(InputError, match=cause):
        train("contextda", [target], QUICK, sources=sources)


def test_the_sampler_learns_the_pair_of_lengths_that_pays():
    torch.manual_seed(0)
    options, best = ContexTDAOptions(steps=200), 1 * 3 + 0
    sampler = Sampler(Policy(options), options)
    for step in range(options.steps):
        state, following = torch.randn(2, 32, 2 * code_size(options)) / 3
        actions = sampler.choose(state, step)
        sampler.learn(state, actions, (actions == best).float(), following)
    sampler.policy.source_choice[:] = sampler.source_counts.argmax()
    assert sampler.policy.source_choice == 1
    assert (sampler.policy(torch.randn(50, code_size(options)) / 3).argmax(1) == 0).all()


def test_the_encoder_is_pushed_to_confuse_the_discriminator():
    options = ContexTDAOptions(alignment=0)
    codes, nothing = torch.tensor([[[-1.0]], [[1.0]]], requires_grad=True), torch.zeros(1)
    source, target = (Seen(code, nothing, nothing, nothing, nothing) for code in codes)
    loss, reward = judge_pairs(source, target, torch.nn.Identity(), options)
    loss.backward()
    assert codes.grad[0] < 0 < codes.grad[1]  # a step against the gradient moves them together
    assert reward.item() == pytest.approx(1 / (1 + 0.1 * (np.log(2) - np.log1p(np.exp(-1)))))


@pytest.mark.parametrize("newest_first", [True, False])
def test_a_code_depends_on_its_own_rows_alone_and_is_the_same_when_served(newest_first):
    options = ContexTDAOptions(newest_first=newest_first, profile=0)
    encoder, window = Encoder(2, None, options), torch.randn(1, 16, 4)
    for index, length in enumerate(options.lengths):
        others = torch.cat([window[:, :length], torch.randn(1, 16 - length, 4)], dim=1)
        torch.testing.assert_close(encoder.at(others, torch.tensor([length])), encoder(window)[:, index])


def test_planted_faults_lie_exactly_where_they_are_labelled():
    rows = np.zeros((2000, 5), np.float32)
    planted, faulty = plant_faults(rows, np.ones((2, 5)), np.random.default_rng(0))
    np.testing.assert_array_equal(planted.any(axis=1), faulty)
    assert 0.1 < faulty.mean() < 0.5
    assert not rows.any()


def test_cold_start_from_the_command_line(tmp_path):
    pump = labelled_pump()
    labelled = pump.rows._replace(
        channels=(*pump.rows.channels, "fault"), values=np.c_[pump.rows.values, pump.faulty]
    )
    old, new, later = (
        write_csv(tmp_path / f"{name}.csv", rows)
        for name, rows in {
            "old": labelled,
            "new": calm(500),
            "later": with_fault(calm(300), 150, 200),
        }.items()
    )
    checkpoint, bundle = tmp_path / "new.checkpoint", tmp_path / "new.bundle"
    training = edgeagent(
        "train", "contextda", new, "--source", old, "--label", "fault", "--set", "steps=20", "-o", checkpoint
    )
    assert "matches nothing" not in training.stderr
    edgeagent("export", checkpoint, "-o", bundle)
    first = json.loads(edgeagent("detect", later, "--model", bundle, "--json").stdout.splitlines()[0])
    assert (first["detector"], first["channels"][0]["name"]) == ("contextda", "vibration")
