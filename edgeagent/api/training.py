"""What a detector adds in order to be trained by `edgeagent train` and exported to ONNX."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edgeagent.api.detector import Arrays, Flags
from edgeagent.errors import InputError


def torch_installed() -> bool:
    return find_spec("torch") is not None


def require_torch(purpose: str) -> None:
    if not torch_installed():
        raise InputError(f"{purpose} needs PyTorch: install edgeagent with its `train` extra")


def require_device(device: str, cuda_available: Callable[[], bool]) -> str:
    """Returns `device`, given `torch.cuda.is_available`. CUDA never falls back to the CPU silently."""
    if device == "cuda" and not cuda_available():
        raise InputError("CUDA was asked for, but PyTorch finds no GPU or was built without CUDA")
    return device


@dataclass(frozen=True)
class Source:
    """Another machine's labelled history, standardised by its own normal rows."""

    name: str
    channels: tuple[str, ...]
    values: NDArray[np.float32]  # (rows, channels)
    faulty: Flags  # (rows,)


@dataclass(frozen=True)
class Training:
    """One training job. Rows kept back for calibrating the threshold are not in it."""

    channels: tuple[str, ...]
    series: Sequence[NDArray[np.float32]]  # unbroken runs of standardised rows, (rows, channels) each
    sources: Sequence[Source] = ()
    seed: int = 0
    device: str = "cpu"
    progress: Callable[[range], Iterable[int]] = iter  # wrap the outer loop in it to show a progress bar


@dataclass(frozen=True)
class Graph:
    """A `torch.nn.Module` to export. Its `forward` takes the example's arrays in order."""

    module: Any
    # Named inputs for a batch of the given size. Axes that follow the size become dynamic.
    example: Callable[[int, np.random.Generator], Arrays]
    outputs: Sequence[str]


@dataclass(frozen=True)
class Exported:
    graphs: dict[str, Graph]
    arrays: Arrays = field(default_factory=dict)  # handed to the served detector as `model.arrays`


class Trainer(Protocol):
    def fit(self, job: Training) -> Arrays:
        """Train, and return the checkpoint's arrays. Raise `InputError` for data that will not do."""

    def export(self, weights: Arrays, channels: int) -> Exported:
        """Rebuild the networks, on the CPU, from what `fit` returned."""
