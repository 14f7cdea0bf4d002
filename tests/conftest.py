"""Fixtures for the real parts: the installed command, mosquitto, and the outside data."""

from pathlib import Path

import pytest
from hypothesis import settings

from tests.receiver import Receiver
from tests.simulation import tta_bundle
from tests.support import Agent, Listener, Mosquitto

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test may touch the state of an agent that the developer runs."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip(f"the public data sets are not in {folder}")
    return folder


@pytest.fixture
def start_broker(tmp_path_factory):
    """Starts mosquitto on a free loopback port, with these extra lines in its configuration."""
    started = []

    def start(*lines):
        started.append(Mosquitto(tmp_path_factory.mktemp("mosquitto"), lines))
        started[-1].start()
        return started[-1]

    yield start
    for broker in started:
        broker.stop()


@pytest.fixture
def broker(start_broker):
    return start_broker("allow_anonymous true")


@pytest.fixture
def listener(broker):
    """Hears everything that agents publish on `broker`, and can publish there."""
    listener = Listener(broker.port)
    yield listener
    listener.close()


@pytest.fixture
def receiver():
    """A webhook's server, not yet started."""
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def start_agent(tmp_path_factory):
    """Starts `edgeagent run --name test` with these further arguments."""
    started = []

    def start(url, *arguments, **options):
        started.append(Agent(tmp_path_factory.mktemp("agent"), url, arguments, **options))
        return started[-1]

    yield start
    for agent in started:
        agent.process.kill()
        agent.process.wait()


@pytest.fixture(scope="session")
def pump_bundle(tmp_path_factory):
    """The path of a `tta` bundle for `simulation.calm`."""
    return tta_bundle(tmp_path_factory.mktemp("model") / "pump.bundle")
