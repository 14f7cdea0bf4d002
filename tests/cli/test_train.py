import pytest

from edgeagent.cli import app
from edgeagent.errors import InputError
from tests.simulation import calm, payloads


def test_train_refuses_exactly_what_export_would(tmp_path):
    rows, checkpoint = calm(203), tmp_path / "checkpoint"
    lines = [",".join(map(str, row.values())) for row in payloads(rows)]

    def train(count):
        (file := tmp_path / "pump.csv").write_text(
            "\n".join([",".join(["time", *rows.channels]), *lines[:count]])
        )
        app(["train", "mtce", str(file), "--set", "steps=2", "-o", str(checkpoint)], standalone_mode=False)

    with pytest.raises(InputError, match="40 rows held back are too few"):
        train(202)
    assert not checkpoint.exists()
    train(203)
    app(["export", str(checkpoint), "-o", str(tmp_path / "bundle")], standalone_mode=False)
    assert (tmp_path / "bundle").exists()


def test_train_never_writes_over_its_settings(tmp_path):
    (config := tmp_path / "agent.toml").touch()
    with pytest.raises(InputError, match="would overwrite an input file"):
        app(["train", "tta", "pump.csv", "--config", str(config), "-o", str(config)], standalone_mode=False)


def test_export_refuses_a_faulty_filter_before_the_work(tmp_path):
    with pytest.raises(InputError, match="is not a topic filter"):
        app(["export", "absent", "-o", str(tmp_path / "b"), "--deploy", "plant/*"], standalone_mode=False)


def test_a_bundles_options_are_shown_as_set_takes_them(pump_bundle, capsys):
    app(["bundle", "show", pump_bundle], standalone_mode=False)
    assert "stride=null percentile=99 detrend=true" in capsys.readouterr().out


def test_a_misspelt_detector_is_refused_before_any_file_is_read(tmp_path):
    with pytest.raises(InputError, match='did you mean "mtce"'):
        app(["train", "mtc", "absent.csv", "-o", str(tmp_path / "checkpoint")], standalone_mode=False)
