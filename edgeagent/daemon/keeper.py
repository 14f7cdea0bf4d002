"""A pipeline with a memory: decides what goes to the store, and when. Time is an argument here too."""

import logging
from collections.abc import Sequence
from math import inf
from sqlite3 import Connection

from edgeagent.alerts.message import Alert
from edgeagent.daemon.pipeline import Pipeline, Step
from edgeagent.daemon.recovery import clear_forgotten, hand_over, recover
from edgeagent.engine import snapshot
from edgeagent.feedback.album import Album
from edgeagent.ingest import Message
from edgeagent.registry import DEFAULT_DETECTOR
from edgeagent.settings import Storage
from edgeagent.store import retention
from edgeagent.store.feedback import fill_notebook
from edgeagent.store.store import SAVE_SNAPSHOT, Store
from edgeagent.store.told import Told
from edgeagent.text import counted

log = logging.getLogger(__name__)

SPOOL_BYTES = 4_000_000  # a commit comes early when this much has arrived, or waits as rows
# A sweep snapshots every stream that has changed. These bound what a restart has to replay.
SWEEP_SECONDS = 6 * 3600
SWEEP_ROWS, SWEEP_ROWS_PER_STREAM = 800_000, 360
STREAMS_PER_COMMIT = 50  # a sweep is spread out, so that it never holds up an alert for long
DETECTORS_KEPT = 4  # snapshots of one stream, always with that of the detector which takes over from others
INGEST_SECONDS, INGEST_SECONDS_IF_CHANGED = 3600, 300
RETRY_SECONDS = 10


class Keeper:
    def __init__(self, pipeline: Pipeline, store: Store, storage: Storage, now: float, offset: float) -> None:
        """Recovers the stored state. `offset` turns the monotonic `now` into wall time."""
        self.pipeline, self.store, self._storage = pipeline, store, storage
        self._started = self._committed = self._swept = self._ingest_saved = now
        self._streams_then = 0
        self._sweep: list[str] | None = None  # the streams that it has yet to save
        self._sweep_batch = 0
        self._amended: set[str] = set()  # streams that an order has changed since the last commit
        self.album = Album(pipeline.engine, pipeline.notebook, store)
        store.read(lambda db: fill_notebook(db, pipeline.notebook))
        # Streams whose state differs from their snapshot. Add one after changing it other than by rows.
        self.changed, cleared = recover(pipeline, store, now + offset)
        self._sweep_wanted = bool(self.changed)
        self._told = Told(store.folder)
        cleared += clear_forgotten(pipeline, store, self._told, now + offset)
        self._told.complete(self._open_alerts(), pipeline.engine.streams)
        self._told.unsaved += cleared
        store.outbox.add(cleared, now + offset)
        self.album.resume()
        self.album.follow(cleared, now + offset)
        for messages, then in store.spool.recover():
            arrivals = [(*message[:3], min(message[3] + then - offset, now)) for message in messages]
            try:
                self._take(pipeline.step(arrivals, now, offset, connected=False), now + offset)
            except Exception:  # they may be what ended the last run, and would end every next one
                log.exception("skipped %s from before the restart", counted(len(messages), "message"))
        pipeline.repeats.watch(
            pipeline.engine.streams
        )  # the broker's redeliveries come after the spool's rows

    def step(self, messages: Sequence[Message], now: float, offset: float, connected: bool = True) -> Step:
        """As `Pipeline.step`. The alerts are on disk, and in the outbox, when it returns."""
        store, step = self.store, self.pipeline.step(messages, now, offset, connected)
        self._take(step, now + offset)
        store.spool.taken()
        waited = now - self._committed
        if store.trouble and waited < RETRY_SECONDS:
            return step
        if self._sweep is None and self._is_sweep_due(now):
            self._begin_sweep(now, offset)
        gathered = bool(store.spool.size or store.journal.unsaved or store.trouble)
        if (
            store.is_urgent
            or self._sweep is not None
            or store.spool.size > min(SPOOL_BYTES, self._storage.max_bytes / 50)
            or store.journal.unsaved_bytes > SPOOL_BYTES
            or (gathered and waited >= self._storage.commit_seconds)
        ):
            self.commit(now, offset)
        return step

    def amend(
        self,
        alerts: Sequence[Alert],
        changed: Sequence[str],
        dropped: Sequence[str],
        now: float,
        offset: float,
    ) -> Step:
        """As `Pipeline.amend`. The changed streams' snapshots are committed with it."""
        self._take(step := self.pipeline.amend(alerts, changed, dropped, now + offset), now + offset)
        self._amended.update(changed)
        if dropped:
            self._ingest_saved = -inf
        self.commit(now, offset)
        return step

    def commit(self, now: float, offset: float) -> bool:
        self._committed = now
        names = (self._sweep or [])[-STREAMS_PER_COMMIT:]
        ending = self._sweep is not None and len(names) == len(self._sweep)
        saving_ingest = ending or self._is_ingest_due(now)

        def also(db: Connection) -> None:
            if saving_ingest:
                db.execute(
                    "INSERT OR REPLACE INTO facts VALUES ('ingest', ?)", (self.pipeline.ingest.save(),)
                )
            for name in self._amended.union(names):
                self._save_stream(db, name, now + offset)
            if ending:
                self._tidy(db, now + offset)

        if not self.store.commit(also):
            self._sweep, self._told.unsaved = None, []  # the sweep that follows starts that record again
            return False
        self._amended.clear()
        self._told.save([*self.pipeline.engine.streams, *self._open_alerts()] if ending else None)
        if saving_ingest:
            self._ingest_saved, self._streams_then = now, len(self.pipeline.engine.streams)
        if self._sweep is not None:
            self.changed.difference_update(names)
            self._sweep = None if ending else self._sweep[: -len(names)]
        if ending:
            self.store.shrink(self._storage)
        return True

    def save(self, now: float, offset: float) -> bool:
        """Put everything on disk, so that a start has nothing to replay. Returns whether that worked."""
        self._begin_sweep(now, offset)
        while self._sweep is not None:
            if not self.commit(now, offset):
                return False
        return True

    def close(self, now: float, offset: float) -> None:
        self._take(self.pipeline.finish(now, offset), now + offset)
        self.album.save()
        if not self.save(now, offset):
            self.commit(now, offset)  # the alerts may still fit

    def _take(self, step: Step, wall: float) -> None:
        for name in step.dropped:
            self.store.forget(name)
            self.changed.discard(name)
        self.store.journal.add(step.rows, step.scores)
        newly_changed = {rows.stream for rows in step.rows} - self.changed
        self.changed |= newly_changed
        alerts = list(step.alerts)
        for name in step.failed:
            alerts += hand_over(self.pipeline.engine, self.store, name, wall)
        self.store.outbox.add(alerts, wall)
        self._told.unsaved += [*newly_changed, *alerts]
        self.album.follow(alerts, wall, step.dropped)
        if step.failed:
            step.publications.extend(self.pipeline.changed_states(set(step.failed)))
        if self.pipeline.ingest.splits.changed:
            self.store.put_fact("splits", self.pipeline.ingest.splits.save())
            if step.dropped:  # or a crash would bring the mixed stream back
                self._ingest_saved = -inf
        if self.pipeline.incidents.changed:
            self.store.put_fact("incidents", self.pipeline.incidents.save())

    def _is_sweep_due(self, now: float) -> bool:
        store, streams = self.store, len(self.pipeline.engine.streams)
        return not store.trouble and (
            store.lost
            or self._sweep_wanted
            or now - self._swept >= SWEEP_SECONDS
            or store.journal.rows >= max(SWEEP_ROWS, SWEEP_ROWS_PER_STREAM * streams)
            or store.journal.bytes >= self._storage.max_bytes / 12
        )

    def _is_ingest_due(self, now: float) -> bool:
        """Often at first, when rhythms and aliases are being learned, and seldom later."""
        changed = len(self.pipeline.engine.streams) != self._streams_then
        longest = INGEST_SECONDS_IF_CHANGED if changed else INGEST_SECONDS
        return now - self._ingest_saved >= min((now - self._started) / 4, longest)

    def _begin_sweep(self, now: float, offset: float) -> None:
        if self.store.lost:
            self.changed.update(self.pipeline.engine.streams)
            self.store.outbox.restate(self._open_alerts(), now + offset)
        self.store.lost = self._sweep_wanted = False
        self._sweep, self._sweep_batch, self._swept = sorted(self.changed), self.store.batch, now
        self.store.journal.turn_page()

    def _open_alerts(self) -> list[Alert]:
        return [alert for one in self.pipeline.engine.streams.values() for alert in one.watch.open.values()]

    def _save_stream(self, db: Connection, name: str, wall: float) -> None:
        engine, batch = self.pipeline.engine, self.store.batch
        self.store.journal.file(db, name, batch, wall, keep=self._storage.history_days > 0)
        if (stream := engine.streams.get(name)) and stream.slot >= 0:
            db.execute(SAVE_SNAPSHOT, snapshot.record(engine, stream, batch))
            db.execute(
                "DELETE FROM snapshots WHERE rowid IN"
                " (SELECT rowid FROM snapshots WHERE stream = ?"
                " ORDER BY detector GLOB ? DESC, batch DESC LIMIT -1 OFFSET ?)",
                (name, f"{DEFAULT_DETECTOR}/*", DETECTORS_KEPT),
            )

    def _tidy(self, db: Connection, wall: float) -> None:
        self.store.journal.discard(db, self._sweep_batch)
        self.store.outbox.trim(db)
        retention.enforce(db, self._storage, wall)
