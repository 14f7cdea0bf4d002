import numpy as np
import pytest
import torch

from edgeagent.api import Graph
from edgeagent.models.session import open_session
from edgeagent_export import MismatchError, export_graph


class FrozenSize(torch.nn.Module):
    """Tracing turns this batch size into a constant."""

    def forward(self, rows):
        return rows / len(rows)


def exported(module):
    graph = Graph(module, lambda size, random: {"rows": random.random((size, 4), np.float32)}, ["out"])
    return export_graph(graph, lambda content: open_session(content, "cpu"))


def test_a_graph_runs_at_any_batch_size():
    (out,) = open_session(exported(torch.nn.Linear(4, 2)), "cpu").run(
        None, {"rows": np.ones((50, 4), np.float32)}
    )
    assert out.shape == (50, 2)


def test_a_graph_that_is_right_only_at_the_examples_size_is_refused():
    with pytest.raises(MismatchError, match="at batch size 1, out differs from PyTorch"):
        exported(FrozenSize())
