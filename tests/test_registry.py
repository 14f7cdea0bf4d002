import os

from edgeagent.api import Options
from edgeagent.cli import app
from edgeagent.registry import detector_named
from tests.support import edgeagent


def test_a_broken_or_clashing_plugin_is_named_and_the_rest_load(tmp_path):
    info = tmp_path / "rival-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: rival\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[edgeagent]\ntta = json\nbroken = no_such_module\n")
    done = edgeagent("plugins", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "plugin tta of rival is skipped: edgeagent has that name" in done.stderr
    assert "plugin broken of rival cannot be loaded: ModuleNotFoundError" in done.stderr
    assert {"auto", "baseline", "tta", "mtce", "contextda"} <= set(done.stdout.splitlines())


def test_every_kind_of_default_is_listed(monkeypatch, capsys):
    class Own(Options, frozen=True):
        path: str
        bands: list[int] = []  # noqa: RUF012
        quick: bool = True

    monkeypatch.setattr(detector_named("baseline"), "options_type", Own)
    app(["plugins"], standalone_mode=False)
    assert "options: path=REQUIRED bands=[] quick=true" in capsys.readouterr().out
