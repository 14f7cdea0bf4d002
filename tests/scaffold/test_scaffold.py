"""Installing the package, and running its own tests, are in test_install.py."""

import runpy
import tomllib
from pathlib import Path

import pytest

from edgeagent.errors import InputError
from edgeagent.scaffold import write_plugin
from edgeagent.testing import check_detector
from tests.support import edgeagent


@pytest.mark.parametrize("name", ["My-Detector_2", "class"])
def test_any_allowed_name_gives_a_conforming_detector(name, tmp_path):
    edgeagent("plugins", "new", name, cwd=tmp_path)
    project = tomllib.loads((tmp_path / name / "pyproject.toml").read_text())["project"]
    module = project["entry-points"]["edgeagent"][name]
    [detector] = runpy.run_path(str(tmp_path / name / module / "__init__.py"))["edgeagent_detectors"]()
    assert detector.name == name
    check_detector(detector)


@pytest.mark.parametrize("name", ["2fast", "a b", 'a"b', "end-", "é", "x" * 41, "TTA", "auto", "export"])
def test_a_bad_or_taken_name_writes_nothing(name, tmp_path):
    with pytest.raises(InputError, match=r"cannot name a package|is taken"):
        write_plugin(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_an_authors_work_is_not_overwritten(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/README.md").write_text("notes")
    assert "already exists" in edgeagent("plugins", "new", "mine", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "mine/README.md").read_text() == "notes"


def test_the_manual_shows_the_detector_that_is_written(tmp_path):
    write_plugin(tmp_path / "zscore")
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    assert (tmp_path / "zscore/edgeagent_zscore/__init__.py").read_text() in manual
