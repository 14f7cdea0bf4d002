"""Puts sorted history through the agent's own engine, and keeps the outcome for the agent."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from math import inf
from pathlib import Path
from sqlite3 import Connection

from edgeagent.alerts.incidents import Incidents
from edgeagent.alerts.message import Alert
from edgeagent.api import Flags
from edgeagent.engine import Engine, snapshot
from edgeagent.errors import InputError
from edgeagent.models.pace import Pace
from edgeagent.priming.heard import Heard
from edgeagent.priming.sorter import Sorter
from edgeagent.rows import Rows
from edgeagent.settings import Storage
from edgeagent.store.history import Journal
from edgeagent.store.retention import DAY
from edgeagent.store.store import SAVE_SNAPSHOT, Store

STREAMS_AT_ONCE = 100
ROWS_AT_ONCE = 4096  # of each
KEPT_BYTES = 50_000_000  # of the export's latest rows, which join the agent's history


class Course:
    def __init__(self, engine: Engine, sorter: Sorter, heard: Heard, storage: Storage) -> None:
        self._engine, self._sorter, self._heard, self._storage = engine, sorter, heard, storage
        self._incidents, self._pace = Incidents(engine.watch_of), Pace(engine.profile_of)
        self.alerts: Counter[str] = Counter()  # by stream
        self.rows: Counter[str] = Counter()

    def run(self, folder: Path) -> Iterator[Alert]:
        """Yields the alerts that history raises, and leaves a database of the outcome in `folder`."""
        names = list(self._sorter.streams)
        with closing(Store(folder)) as store:
            for start in range(0, len(names), STREAMS_AT_ONCE):
                yield from self._study(own := names[start : start + STREAMS_AT_ONCE], store.journal)
                for name in own:
                    self._engine.feed(list(self._heard.since(name, self._sorter.streams[name].last)))
                self._save(own, store)

    def _study(self, names: list[str], journal: Journal) -> Iterator[Alert]:
        readers = [_evenly(self._sorter.read(name)) for name in names]
        while runs := [rows for reader in readers if (rows := next(reader, None))]:
            trouble = dict(self._pace.misfits(runs))
            outcome = self._engine.feed(runs, keep_scores=True)
            trouble |= outcome.failed
            for stream, cause in (trouble | outcome.refused).items():
                raise InputError(f"{stream}: {cause}; nothing was learned")
            for rows, scored in zip(runs, outcome.scored, strict=True):
                if (kept := self._worth_keeping(rows)).any():
                    journal.add([rows.where(kept)], [scored.score[kept]])
                self.rows[rows.stream] += len(rows.times)
            self.alerts.update(alert.stream for alert in outcome.alerts if alert.ended is not None)
            yield from self._incidents.group(outcome.alerts)
        self.alerts.update({name: len(self._engine.streams[name].watch.open) for name in names})

    def _worth_keeping(self, rows: Rows) -> Flags:
        own, storage = self._sorter.streams[rows.stream], self._storage
        share = min(KEPT_BYTES, storage.max_bytes / 4) / len(self._sorter.streams)
        span = (own.last - own.first) * share / (8 * own.rows * (len(rows.channels) + 2))
        oldest = own.last - min(span, storage.history_days * DAY)
        return (oldest < rows.times) & (rows.times < self._heard.streams.get(rows.stream, inf))

    def _save(self, names: list[str], store: Store) -> None:
        def also(db: Connection) -> None:
            for name in names:
                store.journal.file(db, name, store.batch, time.time(), keep=True)
                db.execute(
                    SAVE_SNAPSHOT, snapshot.record(self._engine, self._engine.streams[name], store.batch)
                )
            store.journal.discard(db, store.batch)

        if store.notice or not store.commit(also):
            raise InputError(str(store.notice or store.trouble))


def _evenly(runs: Iterator[Rows]) -> Iterator[Rows]:
    """Streams that are fed equally many rows are scored side by side from start to end."""
    waiting = next(runs)
    for rows in runs:
        waiting = waiting.then(rows)
        while len(waiting.times) > ROWS_AT_ONCE:
            yield waiting.where(slice(ROWS_AT_ONCE))
            waiting = waiting.where(slice(ROWS_AT_ONCE, None))
    yield waiting
