"""Per-stream state, kept as arrays whose first axis is the stream's slot."""

from collections import UserDict
from collections.abc import Callable, Container
from functools import cached_property
from mmap import ACCESS_COPY, mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Arrays

Ints = NDArray[np.intp]

MAPPED_BYTES = 2**18


class Bank:
    def __init__(self, start: Callable[[int], Arrays], channels: int) -> None:
        self._start, self._channels = start, channels
        self._initial = {name: np.asarray(array) for name, array in start(channels).items()}
        self.arrays = {
            name: np.empty((0, *array.shape), array.dtype) for name, array in self._initial.items()
        }

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    def fill(self, slot: int, saved: Arrays) -> None:
        """Start a slot from `saved`, which may be empty or from when the stream had fewer channels."""
        for name, initial in self._initial.items():
            if slot >= len(old := self.arrays[name]):
                self.arrays[name] = _room(2 * slot + 1, initial)
                self.arrays[name][: len(old)] = old
            self.arrays[name][slot] = initial
            if name in saved:
                self.arrays[name][slot, ...][tuple(map(slice, saved[name].shape))] = saved[name]

    def read(self, slot: int) -> Arrays:
        return {name: np.array(array[slot]) for name, array in self.arrays.items()}

    def reset_channel(self, slot: int, channel: int, only: Container[str] | None = None) -> None:
        for name, axis in self._channel_axes:
            if only is None or name in only:
                initial = self._initial[name].swapaxes(0, axis)[channel]
                self.arrays[name][slot].swapaxes(0, axis)[channel] = initial

    def select(self, slots: Ints) -> "Selection":
        return Selection(self, slots)

    @cached_property
    def _channel_axes(self) -> list[tuple[str, int]]:
        wider = self._start(self._channels + 1)
        return [
            (name, axis)
            for name, array in self._initial.items()
            for axis, size in enumerate(np.shape(wider[name]))
            if (array.shape[axis], size) == (self._channels, self._channels + 1)
        ]


def _room(slots: int, like: NDArray[Any]) -> NDArray[Any]:
    """A large array gets pages of its own: spare slots cost nothing, and an outgrown array leaves no hole."""
    size = slots * like.nbytes
    pages = mmap(-1, size, access=ACCESS_COPY) if size >= MAPPED_BYTES else None
    return np.ndarray((slots, *like.shape), like.dtype, pages)


class Selection(UserDict[str, NDArray[Any]]):
    """Some streams' state, copied out of the bank on first use. Changes are lost unless committed."""

    def __init__(self, bank: Bank, slots: Ints) -> None:
        self.data = {}
        self._bank, self._slots = bank, slots

    def __missing__(self, name: str) -> NDArray[Any]:
        array = self.data[name] = self._bank.arrays[name].take(self._slots, axis=0)
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._bank.arrays

    def __iter__(self) -> Any:
        return iter(self._bank.arrays)

    def __len__(self) -> int:
        return len(self._bank.arrays)

    def commit(self) -> None:
        for name, array in self.data.items():
            self._bank.arrays[name][self._slots] = array
