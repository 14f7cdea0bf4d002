"""What the agent has stored of live traffic, as far as it bears on an export."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edgeagent.daemon.control import NotRunningError, ask
from edgeagent.errors import InputError
from edgeagent.files.source import listed
from edgeagent.rows import Rows
from edgeagent.settings import suggestion
from edgeagent.store.database import reading
from edgeagent.store.feedback import learnable
from edgeagent.store.folder import DATABASE
from edgeagent.store.history import latest_filed
from edgeagent.store.recent import pieces_since

log = logging.getLogger(__name__)


class Heard:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.streams: dict[str, float] = {}  # to the time of the first stored row
        self._channels: dict[str, tuple[str, ...]] = {}
        with suppress(NotRunningError):
            ask(folder, "save")
        if (folder / DATABASE).is_file():
            with reading(folder) as db:
                self.streams = dict(db.execute("SELECT stream, min(first) FROM history GROUP BY stream"))
                self._channels = {name: latest_filed(db, name, 1)[0].channels for name in self.streams}

    def channels(self, stream: str) -> tuple[str, ...]:
        return self._channels.get(stream, ())

    def compare(self, stream: str, channels: tuple[str, ...]) -> None:
        """A misspelled name would prime a stream or channel that never comes."""
        if live := self.channels(stream):
            if strange := [name for name in channels if name not in live]:
                raise InputError(
                    f"{stream} has no channel {listed(strange)}; map to one of {listed(live)}, or --ignore it"
                )
        elif self.streams:
            log.warning("the agent has not heard %s yet; %s", stream, suggestion(stream, self.streams))

    def since(self, stream: str, last: float) -> Iterator[Rows]:
        if stream in self.streams:
            with reading(self._folder) as db:
                stored = [rows.where(rows.times > last) for rows, _ in pieces_since(db, stream, last)]
                yield from learnable(db, stream, stored)
