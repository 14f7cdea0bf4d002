from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgeagent.models.bundling import export
from edgeagent.plan import build_engine
from edgeagent.settings import Settings
from edgeagent_contextda.detector import follow
from edgeagent_contextda.options import ContexTDAOptions
from edgeagent_contextda.training import ContexTDATrainer
from edgeagent_contextda.views import LEAD, Frame
from tests.plugins.contextda.machines import labelled_pump
from tests.simulation import calm, cut, detect, story, with_fault

CONTEXT = LEAD + 15


@given(st.integers(1, 4), st.integers(1, 70), st.integers(1, 5), st.integers(0, 99))
def test_following_the_policy_in_spans_equals_walking_row_by_row(streams, rows, choices, seed):
    random = np.random.default_rng(seed)
    path = [random.integers(choices, size=streams)]
    successors = random.integers(choices, size=(streams, rows, choices))
    for row in range(rows):
        path.append(successors[np.arange(streams), row, path[-1]])
    np.testing.assert_array_equal(follow(path[0], successors), np.transpose(path))


def test_a_healthy_pump_raises_nothing(bundle):
    assert story(detect(calm(3000), model=bundle)) == []


@pytest.mark.parametrize(("size", "severity"), [(0.07, "warning"), (1.0, "critical")])
def test_a_fault_that_the_source_never_had_is_caught_and_explained(bundle, size, severity):
    outcome = detect(with_fault(calm(300), 150, 200, channel=2, size=size), model=bundle)
    assert story(outcome)[-2:] == [("anomaly", severity), ("anomaly", "recovered")]
    blamed = outcome.alerts[0].channels[0]
    assert blamed.name == "vibration"
    assert 0.1 < blamed.expected[0] < blamed.expected[1] < blamed.value


def test_the_sources_fault_is_recognised_and_its_mirror_image_less(bundle):
    rows, faulty = (pump := labelled_pump(seed=3)).rows, pump.faulty
    mirrored = rows._replace(values=rows.values + 2 * np.outer(faulty, [0.4, -0.2, 0]))
    known, unknown = (detect(own, model=bundle).scored[0].details["fault"] for own in (rows, mirrored))
    assert np.nanmean(known[~faulty]) < 0.25
    assert known[faulty].mean() > max(0.6, unknown[faulty].mean() + 0.1)


@pytest.fixture(scope="module")
def restless(checkpoint, tmp_path_factory):
    """A checkpoint and its bundle, with a policy that changes its mind often."""
    random = np.random.default_rng(0)
    weights = {
        name: random.standard_normal(array.shape, np.float32) * name.endswith("weight")
        if name.startswith("policy.values")
        else array
        for name, array in checkpoint.arrays["weights"].items()
    }
    weights["policy.source_code"] = np.zeros_like(weights["policy.source_code"])
    changed = replace(checkpoint, arrays=checkpoint.arrays | {"weights": weights})
    export(changed).write(path := tmp_path_factory.mktemp("restless") / "pump.bundle")
    return changed, str(path)


def test_served_windows_and_errors_match_pytorch_row_by_row(restless):
    (checkpoint, bundle), options = restless, ContexTDAOptions()
    weights, scaling = checkpoint.arrays["weights"], checkpoint.arrays["calibration"]
    graphs = ContexTDATrainer(options).export(weights, 3).graphs
    encoder, decoder, policy = (graphs[name].module for name in ("encoder", "decoder", "policy"))
    rows = with_fault(calm(200), 120, 150, size=0.05)
    served = detect(rows, model=bundle, adopt=False).scored[0].details
    views, _ = Frame(weights["drifts"], weights["scales"]).views(
        (rows.values - scaling["centre"]) / scaling["scale"]
    )
    length = int(served["window"][CONTEXT])
    for row in range(CONTEXT, 200):
        window = torch.tensor(views[row - CONTEXT : row - LEAD + 1]).flip(0).flatten(1)[None]
        code = encoder.at(window, lengths := torch.tensor([length]))
        assert served["window"][row] == length
        assert served["error"][row] == pytest.approx(decoder(code, window, lengths)[0].mean().item(), 1e-3)
        length = options.lengths[policy(code).argmax()]
    assert len(set(served["window"][CONTEXT:])) > 1


def test_the_policy_carries_on_across_batches(restless):
    rows, bundle = with_fault(calm(300), 120, 150, size=0.05), restless[1]
    whole = detect(rows, model=bundle).scored[0]
    engine = build_engine(Settings(name="test", model=bundle))
    edges = [0, *range(40, 200), 203, 250, 300]
    pieces = [engine.feed([cut(rows, *span)], keep_scores=True).scored[0] for span in pairwise(edges)]
    windows = np.concatenate([piece.details["window"] for piece in pieces])
    np.testing.assert_array_equal(windows, whole.details["window"])
    np.testing.assert_allclose(np.concatenate([piece.score for piece in pieces]), whole.score, rtol=1e-4)


def offset(rows, spans):
    """Adds to the first channel, in each span, too little for an alert."""
    for start, stop in spans:
        rows.values[start:stop, 0] += 0.4
    return rows


def errors_of(rows, bundle, **settings):
    return detect(rows, model=bundle, **settings).scored[0].details["error"]


def test_a_lasting_harmless_offset_becomes_a_habit_unless_adoption_is_off(bundle):
    rows = offset(calm(3000), [(100, None)])
    learning, frozen = (errors_of(rows, bundle, adopt=adopt) for adopt in (True, False))
    assert learning[-500:].mean() < 0.75 * learning[120:200].mean()
    assert frozen[-500:].mean() > 0.9 * frozen[120:200].mean()


def test_a_habit_ends_soon_after_its_channel_has_come_back(bundle):
    errors = errors_of(offset(calm(4600), [(100, 3000), (4500, None)]), bundle)
    assert errors[4520:].mean() > 0.8 * errors[120:200].mean()


def test_a_habit_leaves_the_other_channels_watched(bundle):
    rows = with_fault(offset(calm(2000), [(100, None)]), 1800, 1850, channel=2, size=0.1)
    assert {alert.channels[0].name for alert in detect(rows, model=bundle).alerts} == {"vibration"}


def test_a_fault_that_keeps_growing_outruns_its_habit(bundle):
    rows = calm(4000)
    rows.values[:, 2] += np.linspace(0, 0.15, 4000)
    assert detect(rows, model=bundle).alerts[0].channels[0].name == "vibration"


def test_an_alerts_rows_make_no_habit(bundle):
    after_fault = errors_of(with_fault(calm(600), 130, 380, channel=2, size=1.0), bundle)
    np.testing.assert_allclose(after_fault[450:].mean(), errors_of(calm(600), bundle)[450:].mean(), rtol=0.05)


def standardised(values):
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)


def test_a_load_that_moves_all_channels_is_excused_but_one_channel_is_not():
    load = np.sin(np.arange(400) / 30)[:, None]
    frame = Frame.fit(standardised(load + 0.3 * np.random.default_rng(0).normal(size=(400, 6))), True)
    together, alone = (
        frame.views(np.tile(row, (LEAD + 1, 1)))[0][0, 0] * frame.scales[0]
        for row in (np.full(6, 5.0), 5 * np.eye(6)[0])
    )
    assert np.abs(together).max() < 0.5
    assert alone[0] > 4


def test_a_level_still_on_its_way_gets_a_wider_scale():
    noise = np.random.default_rng(0).normal(size=(400, 2))
    frame = Frame.fit(standardised(np.c_[noise[:, 0], noise[:, 1].cumsum()]), True)
    assert frame.scales[0, 0] == 1
    assert frame.scales[0, 1] > 10
