"""What goes into `Ingest.read` and what comes out."""

from typing import NamedTuple

from edgeagent.rows import Rows

# Topic, payload, retained, arrival on the monotonic clock. A plain tuple, as one is made per message.
Message = tuple[str, bytes, bool, float]


class Liveness(NamedTuple):
    """A stream fell silent, or came back."""

    stream: str
    silent: bool
    time: float  # epoch seconds
    cause: str


class Harvest(NamedTuple):
    rows: list[Rows]  # in order per stream
    liveness: list[Liveness]  # changes only
    dropped: list[str]  # streams evicted to make room, or just split
    requests: list[tuple[str, bytes]]  # messages to publish
