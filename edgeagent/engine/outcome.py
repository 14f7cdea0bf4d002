"""What the engine gives back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgeagent.alerts.message import Alert
from edgeagent.api import Arrays, Flags, Floats


class Scored(NamedTuple):
    """An entry for each row that was fed."""

    score: Floats  # 1 is the threshold; NaN during the warm-up, and for a row that was refused
    alerting: Flags
    details: Arrays

    @staticmethod
    def blank(rows: int) -> "Scored":
        return Scored(np.full(rows, np.nan), np.zeros(rows, bool), {})

    def part(self, span: slice) -> "Scored":
        details = self.details and {name: column[span] for name, column in self.details.items()}
        return Scored(self.score[span], self.alerting[span], details)


@dataclass
class Outcome:
    alerts: list[Alert] = field(default_factory=list)  # in order within each stream
    scored: list[Scored] = field(default_factory=list)  # one for each `Rows` fed, if asked for
    rows_scored: int = 0
    changed: set[str] = field(default_factory=set)  # streams whose state or progress may have changed
    refused: dict[str, str] = field(default_factory=dict)  # stream to cause: its rows were not taken
    failed: dict[str, str] = field(default_factory=dict)  # stream to cause: its detector was set aside
    causes: Counter[str] = field(default_factory=Counter)  # rows affected, by kind of trouble
