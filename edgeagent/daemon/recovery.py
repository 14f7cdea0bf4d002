"""Brings a pipeline back to where the last run stopped: snapshots, then the rows since, then open alerts."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from sqlite3 import Connection

import msgspec

from edgeagent.alerts.lifecycle import Lifecycle
from edgeagent.alerts.message import Alert, moment
from edgeagent.coaching.locker import Locker
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.daemon.repeats import Repeats
from edgeagent.engine import Engine, snapshot
from edgeagent.rows import Rows
from edgeagent.store.alerts import open_alerts
from edgeagent.store.feedback import find_alert, learnable
from edgeagent.store.history import latest_filed
from edgeagent.store.store import Store
from edgeagent.store.told import Told
from edgeagent.text import counted

log = logging.getLogger(__name__)

PRIMING_ROWS = 2000  # of history, for a detector that has no snapshot of a stream
STREAMS_AT_ONCE = 200


def recover(pipeline: Pipeline, store: Store, wall: float) -> tuple[set[str], list[Alert]]:
    """Returns the streams that are ahead of their snapshots, and the alerts that could not stay open."""
    engine = pipeline.engine
    pipeline.ingest.restore(store.fact("ingest") or b"")
    pipeline.ingest.splits.restore(store.fact("splits"))
    pipeline.incidents.restore(store.fact("incidents") or b"[]")
    stored = store.read(lambda db: db.execute("SELECT DISTINCT stream FROM snapshots").fetchall())
    names = list(dict.fromkeys([*(name for (name,) in stored), *store.journal.unfiled]))
    Locker(store.folder).restore(pipeline.course, names)
    ahead: set[str] = set()
    causes: Counter[str] = Counter()
    for start in range(0, len(names), STREAMS_AT_ONCE):
        runs = []
        for name in names[start : start + STREAMS_AT_ONCE]:
            runs += revive(engine, store, name, causes)
            runs += _unfiled(store, name)
        # Whatever alerts these rows raise were committed along with them.
        for name in engine.feed(runs).failed:
            hand_over(engine, store, name, wall)
        ahead.update(rows.stream for rows in runs)
    for cause, count in causes.items():
        log.warning(
            "%s will learn from stored history, not from a snapshot: %s", counted(count, "stream"), cause
        )
    for alert in (logged := store.read(open_alerts)):
        _outlast_bundle(engine, store, alert)
    cleared = list(reconcile(engine, engine.streams, logged, wall))
    pipeline.resume(Repeats(names, lambda name, count: _unfiled(store, name) or _filed(store, name, count)))
    return ahead, cleared


def clear_forgotten(pipeline: Pipeline, store: Store, told: Told, wall: float) -> list[Alert]:
    """Withdraw what was published, and is unknown to the database. Returns the alerts that this resolves."""
    alerts, streams = told.read()
    for name in streams - pipeline.engine.streams.keys() - store.gone:
        store.mark_gone(name)
    forgotten = store.read(lambda db: [alert for alert in alerts if not find_alert(db, alert.id)])
    return [alert.resolved(moment(wall), "cleared") for alert in forgotten]


def revive(engine: Engine, store: Store, name: str, causes: Counter[str]) -> list[Rows]:
    """Load a stream's snapshot, or else return rows of its history to learn from."""
    profile = engine.profile_of(name)

    def find(db: Connection) -> bytes | None:
        query = "SELECT state FROM snapshots WHERE stream = ? AND detector = ?"
        found = db.execute(query, (name, snapshot.identity(profile))).fetchone()
        return found[0] if found else None

    cause = "the detector has changed"
    if content := store.read(find):
        own = engine.own.get(name)
        try:
            snapshot.restore(engine, name, content)
            return []
        except (ValueError, TypeError, msgspec.MsgspecError) as error:
            cause = str(error)
            if own:  # the model is still good without its snapshot
                engine.own[name] = own
    filed = _filed(store, name, max(PRIMING_ROWS, profile.warmup_rows))
    runs = [rows for rows in store.read(lambda db: learnable(db, name, filed)) if len(rows.times)]
    causes.update([cause] if runs or content else [])
    return runs


def hand_over(engine: Engine, store: Store, name: str, wall: float) -> list[Alert]:
    """Spare the detector that took over a stream its warm-up. Returns the alerts that could not stay open."""
    stream = engine.streams.get(name)
    if stream is None or stream.profile is engine.profile_of(name):
        return []
    told = list(stream.watch.open.values())
    engine.forget(name, wall)
    engine.demoted[name] = stream.problem or ""
    unsaved = [rows for rows, _ in store.journal.waiting(name)]
    engine.feed([*revive(engine, store, name, Counter()), *_unfiled(store, name), *unsaved])
    return list(reconcile(engine, engine.streams.keys() & {name}, told, wall))


def reconcile(engine: Engine, names: Iterable[str], logged: list[Alert], wall: float) -> Iterator[Alert]:
    """Make the streams' open alerts those that the world was told of, whatever replaying has made of them."""
    told: dict[str, list[Alert]] = defaultdict(list)
    for alert in logged:
        told[alert.stream].append(alert)
    for name in names:
        watch = engine.streams[name].watch
        watch.open, was_firing = {}, watch.lifecycle.firing
        for alert in told.pop(name, []):
            if alert.kind in watch.open or (alert.kind == "anomaly" and not was_firing):
                yield alert.resolved(moment(wall), "cleared")
            else:
                watch.open[alert.kind] = alert
        if was_firing and "anomaly" not in watch.open:
            watch.lifecycle = Lifecycle()  # it fires anew if the fault is still there
        engine.attend(name)
    yield from (alert.resolved(moment(wall), "cleared") for alerts in told.values() for alert in alerts)


def _outlast_bundle(engine: Engine, store: Store, alert: Alert) -> None:
    """An anomaly that another bundle raised stays open, for the present one to resolve."""
    stream = engine.streams.get(alert.stream)
    if not stream or alert.kind != "anomaly" or (alert.bundle or "") == stream.profile.bundle:
        return
    query = "SELECT state FROM snapshots WHERE stream = ? ORDER BY batch DESC LIMIT 1"
    for (content,) in store.read(lambda db: db.execute(query, (alert.stream,)).fetchall()):
        with suppress(ValueError, msgspec.MsgspecError):
            if (lifecycle := snapshot.read(content).lifecycle).firing and not stream.watch.lifecycle.firing:
                stream.watch.lifecycle = lifecycle


def _filed(store: Store, name: str, count: int) -> list[Rows]:
    return store.read(lambda db: latest_filed(db, name, count))


def _unfiled(store: Store, name: str) -> list[Rows]:
    return store.read(lambda db: store.journal.read_unfiled(db, name))
