"""The public plugin API. A plugin imports from here and from nowhere else in edgeagent."""

from edgeagent.api.decoder import Decoder, Findings, Packet, device_stream
from edgeagent.api.detector import (
    Arrays,
    Batch,
    Detector,
    Evidence,
    Flags,
    Floats,
    Kind,
    Model,
    Options,
    State,
)
from edgeagent.api.hooks import hookimpl
from edgeagent.api.training import (
    Exported,
    Graph,
    Source,
    Trainer,
    Training,
    require_device,
    require_torch,
    torch_installed,
)
from edgeagent.errors import InputError

__all__ = [
    "Arrays",
    "Batch",
    "Decoder",
    "Detector",
    "Evidence",
    "Exported",
    "Findings",
    "Flags",
    "Floats",
    "Graph",
    "InputError",
    "Kind",
    "Model",
    "Options",
    "Packet",
    "Source",
    "State",
    "Trainer",
    "Training",
    "device_stream",
    "hookimpl",
    "require_device",
    "require_torch",
    "torch_installed",
]
