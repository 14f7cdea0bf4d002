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
