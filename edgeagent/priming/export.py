"""Reads an export as the rows of live streams."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from edgeagent.errors import InputError
from edgeagent.files import Piece, ReadOptions, Table, open_table
from edgeagent.files.source import listed
from edgeagent.ingest.rules import RuleBook
from edgeagent.offline.detect import log_notes
from edgeagent.priming.periods import Period, within
from edgeagent.priming.sorter import Sorter
from edgeagent.priming.tags import TagMap
from edgeagent.rows import Rows

log = logging.getLogger(__name__)

Columns = dict[str, tuple[tuple[str, ...], list[int]]]  # by stream: its channels, and their columns


@dataclass
class Export:
    tags: TagMap
    periods: Sequence[Period]
    reading: ReadOptions
    rules: RuleBook
    live_channels: Callable[[str], tuple[str, ...]]  # of a stream, if the agent has heard it
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by stream

    def read(self, paths: Sequence[str], sorter: Sorter) -> None:
        for path in dict.fromkeys(paths):
            table = self._open(path)
            columns: dict[tuple[str, tuple[str, ...]], Columns] = {}
            for piece in (piece for pieces in table for piece in pieces):
                if (key := (piece.rows.stream, piece.rows.channels)) not in columns:
                    columns[key] = self._columns(path, piece.rows)
                for stream, (channels, own) in columns[key].items():
                    rows = Rows(stream, channels, piece.rows.times, piece.rows.values[:, own])
                    sorter.add(self._wanted(rows, piece), path)
            # One map serves many files, so a tag is missed only if no file has it.
            notes = [note.replace("not in --include", "not in the map") for note in table.notes]
            log_notes(path, [note for note in notes if not note.startswith("--include")])
        if self.tags.unused:
            log.warning(
                "no file has these tags of the map: %s", listed([one.tag for one in self.tags.unused])
            )
        if not sorter.streams:
            raise InputError("no rows are left to learn from; check the map and --skip")

    def _open(self, path: str) -> Table:
        """Naming the map's tags has them read even if they look like a label or an index."""
        if self.reading.include or not (tags := self.tags.tags_in(path)):
            return open_table(path, self.reading)
        try:
            return open_table(path, replace(self.reading, include=tags))
        except InputError as error:
            cause = str(error).partition("; --include")[0]
            raise InputError(cause.replace("not in --include", "not in the map")) from None

    def _columns(self, path: str, rows: Rows) -> Columns:
        if not rows.timed:
            raise InputError(f"{path}: history needs dates; name their column with --time-column")
        machine, columns = rows.stream.removeprefix(path).removeprefix("/"), {}
        for stream, channels in self.tags.place(path, machine, rows.channels).items():
            live = {name.casefold(): name for name in self.live_channels(stream)}
            kept = {}
            for name, column in channels.items():
                if why := self.rules.for_stream(stream).judge(name)[0]:
                    log.info("%s: %s is left out, as it would be live: %s", stream, name, why)
                else:
                    kept[live.get(name.casefold(), name)] = column
            columns[stream] = tuple(kept), list(kept.values())
        return columns

    def _wanted(self, rows: Rows, piece: Piece) -> Rows:
        read = ~np.isnan(rows.values).all(axis=1)
        unwanted = within(self.periods, rows) | (False if piece.faulty is None else piece.faulty)
        self.left_out[rows.stream] += int((read & unwanted).sum())
        return rows.where(read & ~unwanted)
