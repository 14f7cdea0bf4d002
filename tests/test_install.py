"""The product as users get it: installed outside the checkout, and with no torch."""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from edgeagent.files import ReadOptions
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.training import train
from edgeagent.offline.series import read_series
from tests.simulation import calm, payloads, with_fault, write_csv
from tests.support import edgeagent, eventually, program

pytestmark = pytest.mark.xdist_group("install")

ROOT = Path(__file__).parents[1]
PYTHON = "{}.{}".format(*sys.version_info)
FAULTY_PUMP = with_fault(calm(500), 450, 500)


def call(*line, status=0, **options):
    return edgeagent(*line[1:], command=line[0], status=status, **options)


class Environment:
    def __init__(self, folder):
        self.folder, self.packages = folder, folder / f"lib/python{PYTHON}/site-packages"
        self.python, self.command = folder / "bin/python", folder / "bin/edgeagent"

    @property
    def variables(self):
        """Read anew each time, for every test has a state folder of its own."""
        own = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
        return own | {
            "PATH": os.pathsep.join([str(self.folder / "bin"), str(Path(program("git")).parent), os.defpath])
        }

    def run(self, *line, **options):
        return call(*line, **{"cwd": self.folder, "env": self.variables} | options)

    def pip(self, *arguments):
        return self.run(self.python, "-m", "pip", *arguments)

    def borrow(self, paths):
        for path in paths:
            if not (self.packages / path.name).exists():
                (self.packages / path.name).symlink_to(path)

    def sibling(self, folder):
        """A new environment with this one's libraries, which saves unpacking them, and no edgeagent."""
        call(self.python, "-m", "venv", "--without-pip", folder)
        new = Environment(folder)
        new.borrow(path for path in self.packages.iterdir() if not path.name.startswith("edgeagent"))
        return new


def installed_paths(name):
    """What a package of the development environment, and all that it needs, put in site-packages."""
    package = distribution(name)
    tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
    paths = {Path(package.locate_file(top)) for top in tops}
    for need in map(Requirement, package.requires or ()):
        if not need.marker or need.marker.evaluate({"extra": ""}):
            paths |= installed_paths(need.name)
    return paths


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, so that changes not yet committed are tested too."""
    folder, git = tmp_path_factory.mktemp("clone"), program("git")
    for name in call(git, "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for line in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        call(git, *line, cwd=folder)
    return folder


def make_wheels(clone, folder, arch, *options):
    call(sys.executable, clone / "scripts/wheels.py", folder, "--arch", arch, "--python", PYTHON, *options)
    return folder


def install(wheels, target, status=0):
    variables = {"PYTHON": sys.executable, "PATH": os.defpath}
    return call("sh", wheels / "install.sh", target, env=variables, status=status)


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin") / "zscore"
    edgeagent("plugins", "new", folder)
    return folder


@pytest.fixture(scope="module")
def wheels(clone, plugin, tmp_path_factory):
    return make_wheels(clone, tmp_path_factory.mktemp("the wheels"), platform.machine(), "--with", plugin)


@pytest.fixture(scope="module")
def gateway(wheels, tmp_path_factory):
    """Installed from the wheel folder, with the index off."""
    install(wheels, folder := tmp_path_factory.mktemp("gateway"))
    yield Environment(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def from_git(clone, gateway, tmp_path_factory):
    environment = gateway.sibling(tmp_path_factory.mktemp("git"))
    environment.pip("install", f"git+{clone.as_uri()}")
    return environment


@pytest.fixture(params=["gateway", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def first_alert(broker, listener, start_agent):
    """Sends rows over mosquitto to an environment's agent."""

    def send(environment, rows, *judging, **variables):
        agent = start_agent(
            broker.url, *judging, command=environment.command, env=environment.variables | variables
        )
        eventually(lambda: listener.heard("status") or agent.process.poll() is not None)
        assert agent.process.poll() is None, agent.log
        for payload in payloads(rows):
            listener.publish("plant/pump", payload)
        alert = eventually(listener.alerts)[0]
        assert agent.stop() == 0
        return alert

    return send


def detected(environment, *judging, **variables):
    path = write_csv(environment.folder / "pump.csv", FAULTY_PUMP)
    line = [environment.command, "detect", path, "--json", *judging]
    return json.loads(environment.run(*line, env=environment.variables | variables).stdout.splitlines()[0])


def essence(alert):
    return alert["detector"], alert["channels"][0]["name"], alert["started"][:18]


def the_fault(detector):
    return detector, "vibration", "2026-01-01T00:07:3"


def test_an_install_has_its_own_code_and_no_torch(installed):
    where = "from importlib.util import find_spec as f; print(f('torch'), f('edgeagent').origin)"
    own = installed.packages / "edgeagent/__init__.py"
    assert installed.run(installed.python, "-c", where).stdout == f"None {own}\n"


def test_baseline_runs_even_where_importing_onnxruntime_crashes(installed, first_alert, tmp_path):
    for name in ("onnxruntime", "onnx"):
        (tmp_path / f"{name}.py").write_text("import os\nos._exit(132)\n")
    crashing = {"PYTHONPATH": str(tmp_path)}
    installed.run(installed.python, "-c", "import onnxruntime", env=crashing, status=132)
    judging = ["--detector", "baseline"]
    assert essence(detected(installed, *judging, **crashing)) == the_fault("baseline")
    assert essence(first_alert(installed, FAULTY_PUMP, *judging, **crashing)) == the_fault("baseline")


def test_a_tta_bundle_is_served_with_its_updates_off(installed, first_alert, pump_bundle):
    judging = ["--model", pump_bundle, "--set", "update=false"]
    assert essence(detected(installed, *judging)) == the_fault("tta")
    assert essence(first_alert(installed, FAULTY_PUMP, *judging)) == the_fault("tta")


def test_what_needs_torch_names_the_extra(gateway, broker, pump_bundle, tmp_path):
    path, updating = (
        write_csv(tmp_path / "pump.csv", FAULTY_PUMP),
        ["--model", pump_bundle, "--set", "update=true"],
    )
    for line in (
        ["detect", path, *updating],
        ["run", "--broker", broker.url, "--web", "off", "--state-dir", tmp_path / "state", *updating],
        ["evaluate", path, "--detector", "tta", "--warmup", 400],
    ):
        assert "`train` extra" in gateway.run(gateway.command, *line, status=2).stderr


def test_a_separate_packages_detector_shows_up_and_passes_its_own_tests(gateway, plugin, tmp_path):
    assert "zscore" in gateway.run(gateway.command, "plugins").stdout.splitlines()
    assert essence(detected(gateway, "--detector", "zscore")) == the_fault("zscore")
    tools = Environment(tmp_path)
    tools.packages.mkdir(parents=True)
    tools.borrow(installed_paths("pytest"))
    variables = gateway.variables | {"PYTHONPATH": str(tools.packages)}
    assert "2 passed" in gateway.run(gateway.python, "-m", "pytest", plugin, env=variables).stdout


def pumps():
    """A labelled pump, its sibling, how many of its first rows to train on, and the channel at fault."""
    real = [ROOT.parent / f"shared/data/skab/valve1/{number}.csv" for number in (11, 10)]
    if all(path.exists() for path in real):
        return *read_series(list(map(str, real)), ReadOptions()), 400, "Volume Flow RateRMS"
    faulty = np.arange(2400) // 100 == 22
    return *(Series(with_fault(calm(2400, seed), 2200, 2300), faulty) for seed in (1, 2)), 2000, "vibration"


@pytest.mark.parametrize("detector", ["mtce", "contextda"])
def test_a_bundle_raises_an_alert_over_mosquitto(detector, gateway, first_alert, tmp_path):
    pump, sibling, history, channel = pumps()
    sources = [sibling] if detector == "contextda" else []
    export(train(detector, [pump.cut(slice(history))], sources=sources)).write(tmp_path / "bundle")
    alert = first_alert(gateway, pump.rows, "--model", tmp_path / "bundle")
    assert essence(alert)[:2] == (detector, channel)
    assert np.datetime64(alert["started"].rstrip("Z"), "s").astype(int) in pump.rows.times[pump.faulty]


def test_the_folder_resolves_for_the_other_processor_and_is_refused_here(clone, tmp_path):
    other = "x86_64" if platform.machine() == "aarch64" else "aarch64"
    folder = make_wheels(clone, tmp_path / "wheels", other)
    native = [path.name for path in folder.glob("*.whl") if not path.name.endswith("-any.whl")]
    assert all(name.endswith(f"{other}.whl") for name in native)
    assert {"numpy", "onnxruntime", "msgspec"} <= {name.split("-")[0] for name in native}
    assert f"these wheels are for {other}" in install(folder, tmp_path / "target", status=2).stderr
    shutil.rmtree(folder)


def test_the_tutorial_works_as_written(wheels, gateway, broker, listener, tmp_path):
    author = gateway.sibling(tmp_path / "environment")
    author.borrow(installed_paths("torch") | installed_paths("pytest"))
    author.pip("install", "--no-index", *wheels.glob("edgeagent-*.whl"))
    for tool in ("pip", "pytest"):  # a borrowed package brings no command
        (author.folder / "bin" / tool).write_text(f'#!/bin/sh\nexec python -m {tool} "$@"\n')
        (author.folder / "bin" / tool).chmod(0o755)
    shell = {"cwd": tmp_path, "env": author.variables | {"BROKER": broker.url}}
    printed, agent = "", None
    try:
        for language, code in re.findall(
            r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text()
        ):
            if language == "python":
                (tmp_path / code.partition("\n")[0].removeprefix("# ")).write_text(code)
            elif shlex.split(code)[:2] == ["edgeagent", "run"]:
                agent = subprocess.Popen(
                    ["sh", "-c", f"exec {code}"], stderr=subprocess.PIPE, text=True, **shell
                )
                listener.await_status(state="online")
            else:
                printed += author.run("sh", "-ec", code, **shell).stdout
        alert = eventually(lambda: listener.alerts("tutorial/pump"))[0]
    finally:
        if agent:
            agent.terminate()
            printed += agent.communicate()[1]
    assert essence(alert) == ("forecast", "vibration", "2026-01-01T00:30:0")
    assert re.search(r"1 passed(.|\n)*\ncaught +100.0%(.|\n)*vibration is", printed)

    # The last step: the same package and bundle, where there is no torch.
    line = [gateway.command, "detect", "today.csv", "--model", "pump.bundle"]
    [metadata] = author.packages.glob("edgeagent_forecast-*.dist-info")
    metadata.rename(tmp_path / "forecast" / metadata.name)
    variables = gateway.variables | {"PYTHONPATH": str(tmp_path / "forecast")}
    assert "vibration is" in gateway.run(*line, cwd=tmp_path, env=variables).stdout
