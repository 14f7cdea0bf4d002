import pytest
import torch

from edgeagent.models.bundling import export
from edgeagent.models.training import train
from tests.plugins.contextda.machines import labelled_pump, new_pump


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def checkpoint():
    return train("contextda", [new_pump()], {"steps": 120}, sources=[labelled_pump()])


@pytest.fixture(scope="session")
def bundle(checkpoint, tmp_path_factory):
    """The path of a bundle for `simulation.calm`."""
    path = tmp_path_factory.mktemp("contextda") / "pump.bundle"
    export(checkpoint).write(path)
    return str(path)
