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
