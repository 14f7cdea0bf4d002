"""Bounds the database by age and by size. Open alerts, labels and what labels refer to always stay."""

from sqlite3 import Connection

from edgeagent.settings import Storage

DAY = 86_400
SHARE_OF_CAP = 0.7  # the rest is for the journal, its copy while it is filed, and the spool
LOG_BYTES = 10_000_000  # SQLite's own
PLOTS_SHARE = 0.1  # of the cap; past it, the oldest alerts keep only their message and pattern
BYTES_PER_ALERT = 10_000  # of the cap, which leaves the alert log about a tenth of it

UNLABELLED = """NOT EXISTS (SELECT 1 FROM labels
    WHERE labels.stream = history.stream AND labels.first <= history.last
    AND coalesce(labels.last, labels.first) >= history.first)"""
CLOSED = """state = 'resolved' AND id NOT IN unseen
    AND id NOT IN (SELECT alert FROM labels WHERE alert IS NOT NULL)"""


def enforce(db: Connection, storage: Storage, wall: float) -> None:
    old = f"SELECT id FROM history INDEXED BY history_by_stream WHERE stored < ? AND {UNLABELLED}"
    db.execute(f"DELETE FROM history WHERE id IN ({old})", (wall - storage.history_days * DAY,))
    last_to_go = "SELECT changed FROM alerts ORDER BY changed DESC LIMIT 1 OFFSET ?"
    db.execute(
        f"DELETE FROM alerts WHERE (stored < ? OR changed <= ({last_to_go})) AND {CLOSED}",
        (wall - storage.alert_days * DAY, storage.max_bytes // BYTES_PER_ALERT),
    )
    _trim_feedback(db, storage, wall)
    if (excess := used_bytes(db) + LOG_BYTES - int(SHARE_OF_CAP * storage.max_bytes)) > 0:
        _evict(db, excess)


def used_bytes(db: Connection) -> int:
    return (_pragma(db, "page_count") - _pragma(db, "freelist_count")) * _pragma(db, "page_size")


def shrink(db: Connection, storage: Storage) -> None:
    """Free pages are reused, so the file needs to shrink only after the cap was lowered."""
    if _pragma(db, "page_count") * _pragma(db, "page_size") > storage.max_bytes:
        db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")


def _trim_feedback(db: Connection, storage: Storage, wall: float) -> None:
    oldest, kept = wall - storage.alert_days * DAY, "(SELECT id FROM alerts)"
    db.execute(f"DELETE FROM exhibits WHERE alert NOT IN {kept}")
    db.execute(f"DELETE FROM actions WHERE stored < ? AND coalesce(alert, '') NOT IN {kept}", (oldest,))
    db.execute("DELETE FROM gaps WHERE first IS NOT NULL AND last < ?", (oldest,))
    newer = "SELECT rowid, sum(length(plot)) OVER (ORDER BY rowid DESC) AS newer FROM exhibits"
    db.execute(
        f"UPDATE exhibits SET plot = NULL WHERE rowid IN (SELECT rowid FROM ({newer}) WHERE newer > ?)"
        " AND plot IS NOT NULL",
        (PLOTS_SHARE * storage.max_bytes,),
    )


def _evict(db: Connection, excess: int) -> None:
    """Take from the streams that hold most, so that a fast one cannot push out a slow one's history."""
    query = f"SELECT sum(size) FROM history WHERE {UNLABELLED} GROUP BY stream ORDER BY 1 DESC"
    sizes = [size for (size,) in db.execute(query)]
    allowance, total = 0.0, 0
    for number, (size, following) in enumerate(zip(sizes, [*sizes[1:], 0], strict=False), 1):
        total += size
        if (allowance := (total - excess) / number) >= following:
            break
    newer = "sum(size) OVER (PARTITION BY stream ORDER BY id DESC)"
    db.execute(
        "DELETE FROM history WHERE id IN"
        f" (SELECT id FROM (SELECT id, {newer} AS newer FROM history WHERE {UNLABELLED}) WHERE newer > ?)",
        (allowance,),
    )


def _pragma(db: Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
