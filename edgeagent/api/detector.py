"""What a detector is given and what it gives back.

Shapes are written with S for streams, T for rows and C for channels.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

if TYPE_CHECKING:
    from edgeagent.api.training import Trainer

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
State = MutableMapping[str, NDArray[Any]]
"""The arrays that `Detector.start` returned, each with a leading axis of the batch's S streams."""


class Kind(IntEnum):
    """What a channel has looked like so far."""

    GAUGE = 0
    SWITCH = 1  # only ever 0 or 1
    COUNTER = 2  # only ever rising; its values arrive as a rate per second
    SETTING = 3  # by its name, something that people change: a set point, a light, a door


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of several streams: `context` rows of history, then T new ones.

    A stream with fewer than T new rows is padded at the end, and results for padding are dropped.
    """

    history: Floats  # (S, context + T, C), finite: a missing reading repeats the last one
    history_present: Flags  # (S, context + T, C), False where a value is such a repeat
    times: Floats  # (S, T), epoch seconds, or row numbers if not `timed`
    timed: bool
    kinds: NDArray[np.int8]  # (S, C) of `Kind`
    steps: Floats  # (S, C), the smallest change seen in each channel; 0 if it has never changed
    context: int
    # Only in `learn`: (S, T), the rows during or just before an alert. Those also `normal` are being adopted.
    alerting: Flags | None = None
    adopt: bool = True  # False where the user has said that no lasting change may become normal
    rested: NDArray[np.intp] | int = 0  # only in `learn`: (S, 1), the rows left out since the last call

    @property
    def values(self) -> Floats:
        """The new rows, (S, T, C)."""
        return self.history[:, self.context :]

    @property
    def present(self) -> Flags:
        """Which of `values` are real readings, (S, T, C)."""
        return self.history_present[:, self.context :]

    def windows(self) -> Floats:
        """For each new row, the `context + 1` rows that end with it: (S, T, context + 1, C)."""
        return sliding_window_view(self.history, self.context + 1, axis=1).swapaxes(2, 3)


@dataclass(frozen=True, slots=True)
class Evidence:
    """A detector's view of a batch's new rows. Row t may depend only on rows up to t."""

    score: Floats  # (S, T), 0 or more; higher is stranger
    parts: Floats  # (S, T, C), 0 or more; each channel's part in the score, on any scale
    expected: Floats | None = None  # (S, T, C); without it, alerts quote the warm-up's range
    tolerance: Floats | None = None  # (S, T, C) either side of `expected`; without it, the core measures one
    # Running state such as a filter's memory, as it stands after each row: (S, T, ...). The core stores
    # each stream's last real row in the state array of the same name.
    carry: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # (S, T) each, for reports
    novel: Flags | None = None  # (S, T), the rows that have something to teach; see `Detector.longest_rest`


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Subclass this with typed fields and defaults. Users set them with `--set KEY=VALUE`."""

    tunable: ClassVar[frozenset[str]] = frozenset()  # the fields that may still change after training


class Model(Protocol):
    """A loaded bundle."""

    @property
    def arrays(self) -> Arrays:
        """The arrays that the trainer exported."""

    @property
    def device(self) -> str:
        """Where the graphs run: "cpu" or "cuda"."""

    def run(self, graph: str, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Run one of the bundle's ONNX graphs."""


class Detector(ABC):
    """Scores rows. One instance serves many streams, so whatever belongs to a stream goes in the state.

    The first line of a subclass's docstring is shown by `edgeagent plugins`. A detector that has a
    `trainer` is served from a bundle: it gets a `model`, and its values arrive standardised.
    """

    name: ClassVar[str]
    options_type: ClassVar[type[Options]] = Options
    state_version: ClassVar[int] = 1
    # The state arrays that hold what was learned from alerts. An operator's "fault" resets its channels.
    from_alerts: ClassVar[frozenset[str]] = frozenset()
    trained: ClassVar[bool] = False  # set it together with `trainer`
    needs_source: ClassVar[bool] = False  # training takes another machine's labelled history

    context: int = 0  # rows of history that come before a batch's new rows
    warmup: int = 300  # rows to learn from before scoring, unless the user says otherwise
    # The threshold is this many times the 0.999 quantile of normal scores. None says that the scores
    # already have their threshold at 1.
    margin: float | None = 1.5
    learn_every: int = 32  # rows between calls to `learn`
    learn_every_at_most: int = 0  # if larger, the interval doubles up to this as a stream ages
    learn_delay: int = 0  # rows are learned this late, so that a fault's onset can be left out
    # Once the interval is at its longest, calls with no `novel` row are left out, for up to this many rows.
    longest_rest: int = 0

    def __init__(self, options: Any, model: Model | None) -> None:
        self.options = options
        self.model = model

    @classmethod
    def trainer(cls, options: Any) -> "Trainer":
        """Import the training module, and with it torch, only here."""
        raise NotImplementedError

    def start(self, channels: int) -> Arrays:
        """One stream's initial state.

        Keep channels on axes of their own: the core extends those when a stream gains a channel, and
        resets a channel along them when it turns out to be a counter.
        """
        return {}

    @abstractmethod
    def score(self, batch: Batch, state: State) -> Evidence:
        """Judge the new rows, changing nothing. It is called during the warm-up too."""

    def learn(self, batch: Batch, normal: Flags, state: State) -> None:  # noqa: B027
        """Update `state` from rows that were scored earlier, using only those marked `normal`, (S, T)."""
