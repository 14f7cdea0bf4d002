"""The public plugin API. A plugin imports from here and from nowhere else in edgeagent."""

from edgeagent.alerts.message import Alert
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
from edgeagent.api.layout import allocate, arranged
from edgeagent.api.sink import Event, Notice, Sink, SinkError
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
    "Alert",
    "Arrays",
    "Batch",
    "Decoder",
    "Detector",
    "Event",
    "Evidence",
    "Exported",
    "Findings",
    "Flags",
    "Floats",
    "Graph",
    "InputError",
    "Kind",
    "Model",
    "Notice",
    "Options",
    "Packet",
    "Sink",
    "SinkError",
    "Source",
    "State",
    "Trainer",
    "Training",
    "allocate",
    "arranged",
    "device_stream",
    "hookimpl",
    "require_device",
    "require_torch",
    "torch_installed",
]
