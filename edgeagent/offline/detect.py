"""Pushes files through the engine. A file that cannot be read is reported, and the others go on."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edgeagent.alerts.incidents import Incidents
from edgeagent.alerts.message import Alert
from edgeagent.coaching.files import FileCoach
from edgeagent.engine import Scored
from edgeagent.errors import InputError
from edgeagent.files import Piece, ReadOptions, open_table
from edgeagent.models.pace import Pace
from edgeagent.offline.settings import for_files, reading_for
from edgeagent.plan import build_engine
from edgeagent.settings import Settings
from edgeagent.text import counted
from edgeagent.unused import Unused

log = logging.getLogger(__name__)

BATCH_CELLS = 2**22  # short files are gathered up to this many values, and scored side by side
SAME_NOTES = 5  # further files with the same note are only counted


class Chunk(NamedTuple):
    """Consecutive rows of one file."""

    pieces: list[Piece]
    scored: list[Scored]  # one for each piece
    alerts: list[Alert]


class FileRun:
    def __init__(self, paths: Sequence[str], settings: Settings, reading: ReadOptions) -> None:
        self._paths, self._settings, self._reading = dict.fromkeys(paths), for_files(settings, paths), reading
        self._unused = Unused(settings)
        self._engine = build_engine(self._settings)
        self._coach = FileCoach(self._engine, settings.device)
        self._incidents = Incidents(self._engine.watch_of)
        self._pace = Pace(self._engine.profile_of)
        self._refused: dict[str, str] = {}
        self._notes: Counter[str] = Counter()
        self.rows = self.rows_scored = self.exit_status = 0
        self.alert_ids: set[str] = set()

    def score(self) -> Iterator[Chunk]:
        waiting: list[list[Piece]] = []
        cells = 0
        for pieces in self._read():
            waiting.append(pieces)
            cells += sum(piece.rows.values.size for piece in pieces)
            if cells >= BATCH_CELLS:
                yield from self._feed(waiting)
                waiting, cells = [], 0
        yield from self._feed(waiting)
        self._report_unscored()
        self._report_unused_settings()

    def _read(self) -> Iterator[list[Piece]]:
        for path in self._paths:
            try:
                table = open_table(path, reading_for(path, self._settings, self._reading))
                for pieces in table:
                    for stream, cause in self._pace.misfits(piece.rows for piece in pieces):
                        raise InputError(f"{stream}: {cause}")
                    yield pieces
                self._notes.update(table.notes)
                log_notes(path, [note for note in table.notes if self._notes[note] <= SAME_NOTES])
            except InputError as error:
                log.error("%s", error)
                self.exit_status = 2
        for note, files in self._notes.items():
            if files > SAME_NOTES:
                log_notes(counted(files - SAME_NOTES, "more file"), [note])

    def _feed(self, chunks: list[list[Piece]]) -> Iterator[Chunk]:
        outcome = self._coach.feed([piece.rows for pieces in chunks for piece in pieces])
        self._refused |= outcome.refused
        for stream in outcome.failed:
            log.error("%s: %s", stream, self._engine.streams[stream].problem)
            self.exit_status = self.exit_status or 1
        self.rows += sum(len(scored.score) for scored in outcome.scored)
        self.rows_scored += outcome.rows_scored
        self.alert_ids.update(alert.id for alert in outcome.alerts)
        alerts: dict[str, list[Alert]] = {}
        for alert in self._incidents.group(outcome.alerts):
            alerts.setdefault(alert.stream, []).append(alert)
        scored = iter(outcome.scored)
        for pieces in chunks:
            own = [alert for piece in pieces for alert in alerts.pop(piece.rows.stream, ())]
            yield Chunk(pieces, [next(scored) for _ in pieces], own)

    def _report_unscored(self) -> None:
        """No alert must never be mistaken for no fault."""
        for stream in self._engine.streams.values():
            rows, needed = self._engine.rows_seen(stream), stream.profile.warmup_rows
            if rows == 0 and stream.name in self._refused:
                log.error("%s: %s", stream.name, self._refused[stream.name])
                self.exit_status = 2
            elif rows <= needed and stream.name not in self._engine.own:
                seen = counted(rows, "row")
                log.warning("%s: nothing was scored: %s, and the warm-up takes %d", stream.name, seen, needed)

    def _report_unused_settings(self) -> None:
        for name, stream in self._engine.streams.items():
            self._unused.see(name, stream.channels)
            for path in () if name in self._paths else self._paths:
                self._unused.see(name.removeprefix(f"{path}/"), stream.channels)
        for note in self._unused.notes():
            log.warning("%s", note)


def log_notes(path: str, notes: list[str]) -> None:
    for note in notes:
        log.info("%s: %s", path, note)
