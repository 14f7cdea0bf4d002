"""`mtce` as it is trained, exported and served."""

import itertools
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from edgeagent.api import Batch, InputError, Training
from edgeagent.engine import Engine
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.served import serve
from edgeagent.models.training import train
from edgeagent.plan import profile_of
from edgeagent.rows import Rows
from edgeagent.settings import StreamSettings
from edgeagent_mtce.detector import Mtce
from edgeagent_mtce.options import MtceOptions
from edgeagent_mtce.training.trainer import Windows

CHANNELS = ("flow", "pressure", "current", "temperature", "valve")
TRAINING_ROWS, ONSET = 800, 200


def pump(start, stop):
    """Two channels on one cycle, a noisy one, one that keeps warming, and one that never moves."""
    time, noise = (
        np.arange(start, stop, dtype=float),
        np.random.default_rng(start).normal(size=(4, stop - start)),
    )
    cycle = np.sin(time / 4)
    values = [
        30 + cycle + 0.1 * noise[0],
        2 - cycle + 0.1 * noise[1],
        10 + noise[2],
        time / 100 + 0.05 * noise[3],
    ]
    return Rows("pump", CHANNELS, time, np.column_stack([*values, np.ones(len(time))]), timed=False)


def later():
    return pump(TRAINING_ROWS, TRAINING_ROWS + 400)


def checkpoint(seed=0, **options):
    return train("mtce", [Series(pump(0, TRAINING_ROWS))], options, seed=seed)


def detect(bundle, rows):
    profile = profile_of(StreamSettings(), bundle, "cpu")
    outcome = Engine("test", lambda _: profile).feed([rows], keep_scores=True)
    assert not outcome.failed
    return outcome


def evidence(detector, history):
    streams, rows, channels = history.shape
    times, blank = np.zeros((streams, rows - detector.context)), np.zeros((streams, channels), np.int8)
    batch = Batch(history, np.ones(history.shape, bool), times, False, blank, blank, detector.context)
    return detector.score(batch, {})


@pytest.fixture(scope="module")
def bundle():
    return export(checkpoint())


def test_a_healthy_machine_that_keeps_warming_stays_quiet(bundle):
    assert detect(bundle, later()).alerts == []


@pytest.mark.parametrize(
    ("channel", "shift"), [("flow", 3), ("current", -4), ("temperature", 100), ("valve", 4)]
)
def test_a_lasting_shift_alerts_throughout_and_is_blamed_on_its_channel(bundle, channel, shift):
    rows, column = later(), CHANNELS.index(channel)
    rows.values[ONSET:, column] += shift
    outcome = detect(bundle, rows)
    alerting = outcome.scored[0].alerting
    assert not alerting[:ONSET].any()
    assert alerting[ONSET + 16 :].all()
    assert outcome.alerts[0].channels[0].name == channel


def test_the_expected_range_stays_with_the_healthy_level(bundle):
    rows = later()
    rows.values[ONSET:, CHANNELS.index("current")] += 8
    blamed = detect(bundle, rows).alerts[0].channels[0]
    low, high = blamed.expected
    assert low < 10 < high < blamed.value


def test_a_wild_reading_is_finite_and_forgotten_after_a_window(bundle):
    clean, wild = later(), later()
    wild.values[ONSET, 0] = 1e30
    before, after = (detect(bundle, rows).scored[0].score for rows in (clean, wild))
    assert 100 < after[ONSET] < np.inf
    np.testing.assert_allclose(after[ONSET + 32 :], before[ONSET + 32 :], rtol=1e-4)


@pytest.mark.parametrize(
    ("form", "backbone", "block"),
    list(itertools.product(["robust", "paper"], ["conv", "gat"], [True, False])),
)
def test_each_variant_is_causal_and_independent_of_batching(form, backbone, block):
    trained = checkpoint(form=form, backbone=backbone, block=block, window=8, steps=2)
    assert any(".block." in name for name in trained.arrays["weights"]) == block
    detector = serve(export(trained), {}, "cpu")
    history = np.random.default_rng(0).standard_normal((3, 300, len(CHANNELS)), np.float32)
    whole = evidence(detector, history)
    assert whole.parts.min() >= 0
    for stream, row in [(0, 0), (1, 150), (2, 299 - detector.context)]:
        alone = evidence(detector, history[stream : stream + 1, row : row + detector.context + 1])
        np.testing.assert_allclose(alone.score[0, 0], whole.score[stream, row], rtol=1e-4)
        np.testing.assert_allclose(alone.expected[0, 0], whole.expected[stream, row], atol=1e-4)


def test_a_long_batch_is_never_copied_out_as_windows(bundle):
    detector, history = serve(bundle, {}, "cpu"), np.zeros((10, 2000, len(CHANNELS)), np.float32)
    tracemalloc.start()
    evidence(detector, history)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * history.nbytes


def test_the_seed_alone_decides_the_weights():
    first, other, again = (checkpoint(seed, steps=3).arrays["weights"] for seed in (1, 2, 1))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not all(np.array_equal(first[name], other[name]) for name in first)


def test_no_training_window_spans_two_runs():
    runs = [np.full((rows, 1), number, np.float32) for number, rows in enumerate([50, 5, 40])]
    epoch = next(Windows(Training(("a",), runs), 8).shuffled(1000)).numpy()[:, :, 0]
    assert np.ptp(epoch, axis=1).max() == 0
    assert np.bincount(epoch[:, 0].astype(int)).tolist() == [43, 0, 33]


def test_one_channel_is_enough():
    rows = pump(0, 300)
    single = rows._replace(channels=CHANNELS[:1], values=rows.values[:, :1])
    for backbone in ("conv", "gat"):
        made = export(train("mtce", [Series(single)], {"backbone": backbone, "steps": 2}))
        assert np.isfinite(detect(made, single).scored[0].score[32:]).all()


@pytest.mark.parametrize("lengths", [[94], [30] * 10])
def test_too_few_whole_windows_are_refused(lengths):
    job = Training(("a",), [np.zeros((rows, 1), np.float32) for rows in lengths])
    with pytest.raises(InputError, match="95 unbroken training rows"):
        Mtce.trainer(MtceOptions()).fit(job)


@pytest.mark.parametrize("window", [62, 4, 4096])
def test_a_window_that_the_network_cannot_take_is_refused(window):
    with pytest.raises(InputError, match="window"):
        checkpoint(window=window)


def test_the_command_serves_a_bundle_where_torch_cannot_be_imported(bundle, tmp_path):
    rows = later()
    rows.values[ONSET:, 0] += 3
    np.savetxt(tmp_path / "pump.csv", rows.values, delimiter=",", header=",".join(CHANNELS), comments="")
    bundle.write(tmp_path / "pump.bundle")
    program = "import sys; sys.modules['torch'] = None; from edgeagent.cli import main; main()"
    command = [sys.executable, "-c", program, "detect", "pump.csv", "--model", "pump.bundle", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    alert = json.loads(done.stdout.splitlines()[0])
    assert (alert["detector"], alert["channels"][0]["name"]) == ("mtce", "flow")
