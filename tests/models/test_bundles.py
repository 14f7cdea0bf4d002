import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.errors import InputError
from edgeagent.models.archive import read_archive
from edgeagent.models.dataset import Series
from edgeagent.models.served import serve
from edgeagent.models.training import train
from tests.simulation import calm, cut, detect, story, with_fault


@pytest.fixture
def bundle(pump_bundle):
    return read_archive(Path(pump_bundle), "bundle")


def test_channels_are_matched_by_name(pump_bundle):
    rows = calm(100)
    shuffled = rows._replace(
        channels=("other", "Vibration", "flow", "current"), values=rows.values[:, [0, 2, 0, 1]]
    )
    plain, matched = (detect(own, model=pump_bundle).scored[0].score for own in (rows, shuffled))
    np.testing.assert_array_equal(matched, plain)
    assert np.isnan(plain).sum() == 4


def test_missing_channels_are_named_and_other_streams_go_on(pump_bundle):
    rows = calm(100, stream="short")
    outcome = detect(
        rows._replace(channels=("flow",), values=rows.values[:, :1]), calm(100), model=pump_bundle
    )
    assert outcome.refused == {"short": "the model needs channels that are missing: current, vibration"}
    assert outcome.rows_scored == 96


def test_a_warm_up_fits_one_bundle_to_streams_of_other_offsets_and_scales(pump_bundle):
    faulty = [with_fault(calm(1200, seed, f"pump-{seed}"), 1000, 1050) for seed in (1, 2)]
    runs = [
        rows._replace(values=a * rows.values + b)
        for rows, a, b in zip(faulty, (40, 0.1), (-7, 300), strict=True)
    ]
    outcome = detect(*runs, model=pump_bundle, warmup=400)
    for scored in outcome.scored:
        assert 1000 <= scored.alerting.argmax() <= 1003
    assert len({alert.id for alert in outcome.alerts}) == 2


@settings(max_examples=60)
@given(place=st.floats(0, 1), byte=st.integers(0, 255), shorten=st.booleans())
def test_a_damaged_bundle_is_refused_or_unharmed(pump_bundle, place, byte, shorten):
    path, content = Path(pump_bundle).with_name("damaged"), bytearray(Path(pump_bundle).read_bytes())
    at = int(place * (len(content) - 1))
    content[at:] = b"" if shorten else bytes([byte]) + content[at + 1 :]
    path.write_bytes(content)
    try:
        assert read_archive(path, "bundle").graphs == read_archive(Path(pump_bundle), "bundle").graphs
    except InputError as error:
        assert str(path) in str(error)


def test_an_altered_member_fails_its_checksum(pump_bundle, tmp_path):
    with zipfile.ZipFile(pump_bundle) as source, zipfile.ZipFile(tmp_path / "b", "w") as altered:
        for name in source.namelist():
            altered.writestr(name, source.read(name) + b" " * name.endswith("tau.npy"))
    with pytest.raises(InputError, match=r"tau\.npy does not match its checksum"):
        read_archive(tmp_path / "b", "bundle")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "version 99 is newer"), ({"format": "checkpoint"}, "edgeagent export")],
)
def test_another_format_or_version_is_refused(bundle, tmp_path, change, message):
    replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, **change)).write(tmp_path / "b")
    with pytest.raises(InputError, match=message):
        read_archive(tmp_path / "b", "bundle")


def test_a_graph_may_not_read_other_files(bundle):
    model = onnx.load_model_from_string(bundle.graphs["autoencoder"])
    model.graph.initializer.add(name="stolen", data_location=onnx.TensorProto.EXTERNAL)
    with pytest.raises(InputError, match="outside the bundle"):
        serve(replace(bundle, graphs={"autoencoder": model.SerializeToString()}), {}, "cpu")


def test_an_option_fixed_in_training_cannot_change(bundle):
    with pytest.raises(InputError, match="window was fixed in training"):
        serve(bundle, {"window": "6"}, "cpu")


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA may work")
def test_cuda_is_refused_and_not_replaced_by_the_cpu(bundle):
    with pytest.raises(InputError, match=r"CUDA was asked for.*onnxruntime-gpu"):
        serve(bundle, {}, "cuda")


def test_training_repeats_by_seed_and_ignores_faulty_rows():
    faulty = np.arange(300) >= 250

    def weights(size, seed):
        series = Series(with_fault(calm(300), 250, 300, size=size), faulty)
        return train("tta", [series], {"epochs": 1}, seed=seed).arrays["weights"]["weight0"]

    np.testing.assert_array_equal(weights(1, seed=0), weights(9, seed=0))
    assert (weights(1, seed=0) != weights(1, seed=1)).any()


@pytest.mark.parametrize(
    ("detector", "rows", "message"),
    [("tta", 60, "at least 100 normal rows, and there are 60"), ("baseline", 200, "needs no training")],
)
def test_training_refusals_name_the_cause(detector, rows, message):
    with pytest.raises(InputError, match=message):
        train(detector, [Series(cut(calm(200), 0, rows))])


def test_a_fresh_bundle_is_quiet_until_a_fault(pump_bundle):
    outcome = detect(with_fault(calm(2000), 1900, 1950), model=pump_bundle)
    assert story(outcome) == [("anomaly", "critical"), ("anomaly", "recovered")]
    low, high = outcome.alerts[0].channels[0].expected
    assert 0.1 < low < 0.2 < high < 0.35
