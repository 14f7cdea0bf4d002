"""Rows from a recording of MQTT traffic."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edgeagent.errors import InputError
from edgeagent.files.names import matching, unmatched
from edgeagent.files.options import Piece, ReadOptions
from edgeagent.files.source import listed, printable
from edgeagent.ingest.recording import read_rows
from edgeagent.settings import Settings


class Recorded:
    """A stream's channels may grow from piece to piece, as they do live."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._streams: dict[str, None] = {}
        self._used: dict[str, bool] = {}

    def notes(self) -> list[str]:
        left_out = [printable(name) for name, used in self._used.items() if not used]
        return [
            f"a recording; streams: {listed([printable(name) for name in self._streams])}",
            *[f"left out: {listed(left_out)} (--ignore or --include)"] * bool(left_out),
            *unmatched(self._options, self._used),
        ]

    def pieces(self) -> Iterator[list[Piece]]:
        position = 0
        options, settings = self._options, self._options.settings or Settings()
        settings = replace(
            settings,
            timezone=options.timezone or settings.timezone,
            time_field=options.time_column or settings.time_field,
        )
        for batch in read_rows(Path(self._path), settings):
            pieces = []
            for rows in batch:
                if places := [place for place, name in enumerate(rows.channels) if self._uses(name)]:
                    self._streams[rows.stream] = None
                    rows = rows._replace(
                        stream=f"{self._path}/{rows.stream}",
                        channels=tuple(rows.channels[place] for place in places),
                        values=rows.values.take(places, axis=1),
                    )
                    pieces.append(
                        Piece(rows, np.arange(position, position := position + len(rows.times)), None)
                    )
            if pieces:
                yield pieces
        if not position:
            raise InputError("no sensor readings; edgeagent inspect --input shows what was left out and why")

    def _uses(self, name: str) -> bool:
        if name not in self._used:
            ignore, include = self._options.ignore, self._options.include or ("*",)
            self._used[name] = bool(matching(include, [name]) - matching(ignore, [name]))
        return self._used[name]
