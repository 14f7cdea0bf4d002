"""Exports a PyTorch module to ONNX, and proves that the graph computes the same."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from edgeagent.api import Graph

OPSET = 17  # with IR version 8, it loads in every onnxruntime from 1.16 on
EXAMPLE_SIZE = 3
CHECKED_SIZES = (1, 2, 17)
TOLERANCE = 1e-4  # of an output's largest magnitude


class MismatchError(Exception):
    pass


def export_graph(graph: Graph, open_session: Callable[[bytes], Any]) -> bytes:
    graph.module.eval()
    content = _traced(graph)
    session = open_session(content)
    for size in CHECKED_SIZES:
        _compare(graph, session, size)
    return content


def _traced(graph: Graph) -> bytes:
    random = np.random.default_rng(0)
    example, larger = graph.example(EXAMPLE_SIZE, random), graph.example(EXAMPLE_SIZE + 1, random)
    dynamic = {
        name: {
            axis: f"{name}_{axis}"
            for axis, size in enumerate(array.shape)
            if size != larger[name].shape[axis]
        }
        for name, array in example.items()
    }
    buffer: Any = io.BytesIO()
    # The tracing exporter takes 0.1 s where the newer takes seconds. What it warns of, `_compare` checks.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            graph.module,
            tuple(map(torch.from_numpy, example.values())),
            buffer,
            input_names=list(example),
            output_names=list(graph.outputs),
            dynamic_axes=dynamic,
            opset_version=OPSET,
            dynamo=False,
        )
    return bytes(buffer.getvalue())


def _compare(graph: Graph, session: Any, size: int) -> None:
    inputs = graph.example(size, np.random.default_rng(size))
    with torch.no_grad():
        returned = graph.module(*map(torch.from_numpy, inputs.values()))
    wanted = [output.numpy() for output in ([returned] if isinstance(returned, torch.Tensor) else returned)]
    for name, want, got in zip(graph.outputs, wanted, session.run(None, inputs), strict=True):
        if got.shape != want.shape:
            raise MismatchError(f"at batch size {size}, {name} has shape {got.shape}, not {want.shape}")
        gap = np.abs(got.astype(float) - want).max()
        if not gap <= TOLERANCE * max(np.abs(want).max(), 1):
            raise MismatchError(f"at batch size {size}, {name} differs from PyTorch by {gap:.3g}")
