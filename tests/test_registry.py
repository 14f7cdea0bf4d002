import os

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
