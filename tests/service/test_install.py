import configparser
import re
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from edgeagent.errors import InputError
from edgeagent.service import install
from edgeagent.settings import load_settings
from tests.support import edgeagent, program

SYSTEMD = Path(__file__).parents[2] / "systemd"


def analyze(*arguments):
    done = subprocess.run([program("systemd-analyze"), *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("variant", ["shipped", "installed", "gpu"])
def test_systemd_accepts_the_unit_and_finds_it_well_sandboxed(tmp_path, variant):
    install.install(tmp_path)
    unit = SYSTEMD / "edgeagent.service" if variant == "shipped" else tmp_path / install.UNIT
    if variant == "gpu":
        (drop_ins := unit.with_suffix(".service.d")).mkdir()
        shutil.copy(SYSTEMD / "gpu.conf", drop_ins)
    assert analyze("verify", unit) == (0, "")
    status, report = analyze("security", "--offline=true", "--threshold=20", unit)
    assert status == 0, report


def test_a_staged_install_runs_this_installation_and_keeps_what_the_user_wrote(tmp_path):
    assert "systemctl enable --now edgeagent" in edgeagent("service", "install", "--root", tmp_path).stdout
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(tmp_path / install.UNIT)
    command = shlex.split(unit["Service"]["ExecStart"])
    assert "Watch a broker" in edgeagent(*command[1:], "--help", command=command[0]).stdout
    assert stat.S_IMODE((tmp_path / install.PASSWORD).stat().st_mode) == 0o600
    settings = tmp_path / install.SETTINGS
    settings.write_text(edited := re.sub(r"(?m)^# (\w+ = |\[)", r"\1", settings.read_text()))
    assert load_settings(settings).broker.username == "edgeagent"
    (tmp_path / install.STATE).mkdir(parents=True)
    install.install(tmp_path)
    edgeagent("service", "uninstall", "--root", tmp_path)
    assert not (tmp_path / install.UNIT).exists()
    assert (settings.read_text(), (tmp_path / install.STATE).exists()) == (edited, True)


def test_systemd_can_make_the_user_from_the_staged_file(tmp_path):
    install.install(tmp_path)
    command = [program("systemd-sysusers"), "--dry-run", f"--root={tmp_path}"]
    assert "edgeagent" in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_an_installation_that_the_sandbox_would_hide_is_let_in(tmp_path, monkeypatch):
    (python := tmp_path / "my 100% venv/bin/python").parent.mkdir(parents=True)
    python.symlink_to(sys.executable)
    monkeypatch.setattr(install, "HIDDEN", (str(tmp_path),))
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(sys, "prefix", str(python.parents[1]))
    install.install(tmp_path)
    assert f'BindReadOnlyPaths="{tmp_path}/my 100%% venv"\n' in (tmp_path / install.UNIT).read_text()
    assert analyze("verify", tmp_path / install.UNIT) == (0, "")
    monkeypatch.setattr(sys, "executable", "/opt/a\nUser=root")
    with pytest.raises(InputError, match="cannot run a program under"):
        install.unit_text()
