"""What the user may say about a file, and what comes out of one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.rows import Rows
from edgeagent.settings import Settings


@dataclass(frozen=True)
class ReadOptions:
    """The command line's options of the same names. Column names match in any letter case."""

    ignore: tuple[str, ...] = ()  # columns, or the tags of a long table; shell wildcards allowed
    include: tuple[str, ...] = ()  # only these, even if they look like a label or an index
    label: str | None = None
    optional: tuple[str, ...] = ()  # those of `ignore` that the user did not ask for, and a file may lack
    time_column: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    machine_column: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    settings: Settings | None = None  # those that the agent would read a recording's messages by


class Piece(NamedTuple):
    """One stream's part of a chunk of the file."""

    rows: Rows
    positions: NDArray[np.int64]  # each row's place among the file's rows
    faulty: NDArray[np.bool_] | None  # from the label column
