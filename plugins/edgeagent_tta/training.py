"""Everything of `tta` that needs PyTorch: the network, its training, and its updates on the device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeagent.api import Arrays, Exported, Flags, Floats, Graph, InputError, Training, require_device
from edgeagent_tta.options import TtaOptions

ENOUGH_WINDOWS = 1000  # with fewer, training windows overlap
MOST_WINDOWS = 20_000  # per epoch

# Handing such small work to other threads costs more than it saves.
torch.set_num_threads(1)


class Autoencoder(torch.nn.Module):
    """Takes its weights as inputs, stacked per stream, so that one graph serves every adapted copy."""

    def forward(self, windows: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
        """`windows` is (streams, windows, values); `weights` alternates matrices and biases."""
        for layer in range(0, len(weights), 2):
            windows = torch.bmm(windows.relu() if layer else windows, weights[layer]) + weights[layer + 1]
        return windows


class Updater:
    """One step of plain SGD per stream, on the rows of one window that look normal."""

    def __init__(self, rate: float, tau: float, device: str) -> None:
        self._rate, self._tau, self._device = rate, tau, require_device(device, torch.cuda.is_available)
        self._network = Autoencoder()

    def __call__(self, rows: Floats, usable: Flags, weights: Sequence[NDArray[Any]]) -> None:
        """Update `weights` in place."""
        window = torch.from_numpy(rows).to(self._device)
        current = [torch.from_numpy(array).to(self._device).requires_grad_() for array in weights]
        errors = _row_errors(self._network(window.flatten(1)[:, None], *current), window)
        learned = torch.from_numpy(usable).to(self._device) & (errors < self._tau)
        # Streams share no weights, so one backward pass over the sum gives each its own gradient.
        gradients = torch.autograd.grad(torch.where(learned, errors, 0).sum() / window.shape[1], current)
        finite = torch.stack([gradient.sum(dim=(1, 2)) for gradient in gradients]).isfinite().all(dim=0)
        for array, gradient in zip(weights, gradients, strict=True):
            gradient[~finite] = 0
            array -= self._rate * gradient.cpu().numpy()


class TtaTrainer:
    def __init__(self, options: TtaOptions) -> None:
        self._options = options

    def fit(self, job: Training) -> Arrays:
        device, random = (
            require_device(job.device, torch.cuda.is_available),
            torch.Generator().manual_seed(job.seed),
        )
        windows = torch.from_numpy(self._windows(job.series)).to(device)
        weights = {
            name: initial.to(device).requires_grad_()
            for name, initial in self._initial_weights(len(job.channels), random).items()
        }
        network, optimiser = Autoencoder(), torch.optim.Adam(weights.values(), lr=1e-3, fused=True)

        def errors(rows: torch.Tensor) -> torch.Tensor:
            return _row_errors(network(rows.flatten(1)[None], *weights.values()), rows)

        best, lowest = weights, math.inf
        for _ in job.progress(range(self._options.epochs)):
            total = torch.zeros((), device=device)
            order = torch.randperm(len(windows), generator=random)[:MOST_WINDOWS]
            for chosen in torch.split(order, self._options.batch):
                loss = errors(windows[chosen]).mean()
                optimiser.zero_grad()
                torch.autograd.backward(loss)
                optimiser.step()
                total += loss.detach()
            if total < lowest:
                best, lowest = {name: array.detach().clone() for name, array in weights.items()}, float(total)
        weights = {name: array.detach() for name, array in best.items()}
        tau = np.percentile(errors(windows).cpu().numpy(), self._options.percentile)
        return {name: array[0].cpu().numpy() for name, array in weights.items()} | {"tau": np.array(tau)}

    def export(self, weights: Arrays, channels: int) -> Exported:
        def example(size: int, random: np.random.Generator) -> Arrays:
            def noise(*shape: int) -> Floats:
                return random.standard_normal((size, *shape), np.float32)

            adapted = {
                name: array + 0.01 * noise(*array.shape) for name, array in weights.items() if name != "tau"
            }
            return {"windows": noise(size + 1, self._options.window * channels)} | adapted

        return Exported({"autoencoder": Graph(Autoencoder(), example, ["rebuilt"])}, weights)

    def _windows(self, series: Sequence[Floats]) -> Floats:
        length = self._options.window
        usable = [rows for rows in series if len(rows) >= length]
        if not usable:
            raise InputError(f"tta needs runs of at least {length} normal rows")
        stride = self._options.stride or min(max(sum(map(len, usable)) // ENOUGH_WINDOWS, 1), length)
        return np.concatenate(
            [sliding_window_view(rows, length, axis=0)[::stride].swapaxes(1, 2) for rows in usable]
        )

    def _initial_weights(self, channels: int, random: torch.Generator) -> dict[str, torch.Tensor]:
        """As `torch.nn.Linear` would draw them, for one stream."""
        return {
            f"{name}{layer}": (2 * torch.rand(1, rows, outputs, generator=random) - 1) / math.sqrt(inputs)
            for layer, (inputs, outputs) in enumerate(self._options.layers(channels))
            for name, rows in (("weight", inputs), ("bias", 1))
        }


def _row_errors(rebuilt: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return (rebuilt.reshape(rows.shape) - rows).square().mean(dim=2)
