"""The public plugin API. A plugin imports from here and from nowhere else in edgeagent."""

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
from edgeagent.api.training import Exported, Graph, Source, Trainer, Training, require_torch, torch_installed
from edgeagent.errors import InputError

__all__ = [
    "Arrays",
    "Batch",
    "Detector",
    "Evidence",
    "Exported",
    "Flags",
    "Floats",
    "Graph",
    "InputError",
    "Kind",
    "Model",
    "Options",
    "Source",
    "State",
    "Trainer",
    "Training",
    "hookimpl",
    "require_torch",
    "torch_installed",
]
