"""Messages in, rows out."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import jiter
import numpy as np

from edgeagent.ingest.harvest import Harvest, Message
from edgeagent.rows import Rows
from edgeagent.settings import Settings


class Ingest:
    def __init__(self, settings: Settings) -> None:
        self.ignored = 0
        self.rejected = 0
        self.causes: Counter[str] = Counter()

    def read(self, messages: Sequence[Message], now: float, epoch_offset: float, connected: bool) -> Harvest:
        tables: dict[tuple[str, tuple[str, ...]], list[list[float]]] = {}
        for topic, payload, retained, arrival in messages:
            if retained or topic.startswith(("edgeagent/", "$")):
                self.ignored += 1
                continue
            try:
                data = jiter.from_json(payload)
                if not isinstance(data, dict):
                    topic, _, channel = topic.rpartition("/")
                    data = {channel: data}
                time = data.pop("time", None) or data.pop("ts", None) or data.pop("timestamp", None)
                if isinstance(time, str):
                    time = datetime.fromisoformat(time).timestamp()
                row = [time or arrival + epoch_offset, *map(float, data.values())]
            except (ValueError, TypeError):
                self.rejected += 1
                continue
            tables.setdefault((topic, tuple(data)), []).append(row)
        arrays = {key: np.array(table) for key, table in tables.items()}
        return Harvest([Rows(*key, array[:, 0], array[:, 1:]) for key, array in arrays.items()], [], [], [])

    def unreadable(self) -> list[str]:
        return []

    def period(self, stream: str) -> float | None:
        return None

    def established(self, stream: str) -> bool:
        return True

    def save(self) -> bytes:
        return b""

    def restore(self, saved: bytes) -> None:
        pass

    def finish(self) -> list[Rows]:
        return []
