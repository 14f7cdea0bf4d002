"""What files and the broker both become before the engine sees them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Rows(NamedTuple):
    """Consecutive rows of one stream. Channels may differ from one `Rows` to the next."""

    stream: str
    channels: tuple[str, ...]
    times: NDArray[np.float64]  # (rows,) epoch seconds, or row numbers from 0 if not `timed`
    values: NDArray[np.float64]  # (rows, channels), NaN where there is no reading
    timed: bool = True

    def where(self, chosen: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Rows":
        return self._replace(times=self.times[chosen], values=self.values[chosen])

    def then(self, later: "Rows") -> "Rows":
        """These rows and the later ones, with the channels of both."""
        names = tuple(dict.fromkeys(self.channels + later.channels))
        values = np.concatenate([self.columns(names), later.columns(names)])
        return self._replace(channels=names, times=np.concatenate([self.times, later.times]), values=values)

    def columns(self, names: tuple[str, ...]) -> NDArray[np.float64]:
        """The values of the named channels, NaN for those that these rows lack."""
        if names == self.channels:
            return self.values
        column = {name: index for index, name in enumerate(self.channels)}
        padded = np.column_stack([self.values, np.full(len(self.values), np.nan)])
        return padded[:, [column.get(name, -1) for name in names]]
