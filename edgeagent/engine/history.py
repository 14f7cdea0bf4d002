"""Each stream's latest rows, in a ring: the context for scoring, and the rows still to be learned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Arrays, Flags
from edgeagent.engine.bank import Bank, Ints
from edgeagent.engine.runs import gather


class History:
    def __init__(self, channels: int, length: int) -> None:
        self.length = length
        self.bank = Bank(self._start, channels)

    def _start(self, channels: int) -> Arrays:
        return {
            "rows": np.array(0),  # seen so far; row r sits at r % length
            "values": np.zeros((self.length, channels)),
            "present": np.zeros((self.length, channels), bool),
            "times": np.zeros(self.length),
            "alerting": np.zeros(self.length, bool),  # during or just before an anomaly
            "unlearned": np.zeros(self.length, bool),  # normal, and not yet handed to the detector
        }

    def places(self, slots: Ints, first: Ints, count: int) -> Ints:
        """Where each stream's `count` rows from row `first` on are kept, (S, count)."""
        places: Ints = (first[:, None] + np.arange(count)) % self.length + (slots * self.length)[:, None]
        return places

    def read(self, name: str, places: Ints) -> NDArray[Any]:
        return gather(self._flat(name), places)

    def write(self, name: str, places: Ints, rows: NDArray[Any] | bool) -> None:
        self._flat(name)[places] = rows

    def append(self, slots: Ints, real: Flags, **columns: NDArray[Any]) -> None:
        seen, counts = self.bank["rows"][slots], real.sum(axis=1)
        if real.shape[1] > self.length:
            real = real & (np.arange(real.shape[1]) >= counts[:, None] - self.length)
        streams, rows = real.nonzero()
        places = (seen[streams] + rows) % self.length + slots[streams] * self.length
        for name, column in columns.items():
            self.write(name, places, column[streams, rows])
        self.bank["rows"][slots] = seen + counts

    def held(self, slot: int, rows: Ints) -> tuple[int, Ints]:
        """The places of those rows that the ring still holds."""
        return slot, rows[rows >= max(self.bank["rows"][slot] - self.length, 0)] % self.length

    def mark(self, slot: int, first: int, stop: int, normal: bool) -> None:
        """Count rows as part of an alert, to be learned or not, as far as the ring still holds them."""
        self.mark_rows(slot, np.arange(max(first, stop - self.length), stop), normal)

    def mark_rows(self, slot: int, rows: Ints, normal: bool) -> None:
        places = self.held(slot, rows)
        self.bank["unlearned"][places], self.bank["alerting"][places] = normal, True

    def hide_alerts(self, slot: int) -> None:
        """Keep from the detector that there was an alert, so that it cannot come to expect the next."""
        self.bank["unlearned"][slot] &= ~self.bank["alerting"][slot]
        self.bank["alerting"][slot] = False

    def restart_channel(self, slot: int, channel: int, value: float) -> None:
        """Make a channel's past flat and absent, so that its first reading does not look like a jump."""
        self.bank["values"][slot, :, channel] = value
        self.bank["present"][slot, :, channel] = False

    def _flat(self, name: str) -> NDArray[Any]:
        array = self.bank[name]
        return array.reshape(-1, *array.shape[2:])
