"""The tables, and the steps that bring an older database up to date."""

# Step n leads to version n + 1. A released step never changes: add another.
MIGRATIONS = [
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

    -- What was learned of a stream, apart for each detector that has judged it.
    CREATE TABLE snapshots (
        stream TEXT, detector TEXT, batch INTEGER, state BLOB, PRIMARY KEY (stream, detector)
    );

    -- Rows since the snapshots. It has no index, which every commit would have to rewrite.
    CREATE TABLE journal (id INTEGER PRIMARY KEY, batch INTEGER, stream TEXT, layout INTEGER, rows BLOB);
    CREATE TABLE layouts (layout INTEGER PRIMARY KEY, channels TEXT UNIQUE);
    -- A stream's journal up to this batch is in its snapshot and in the history.
    CREATE TABLE filed (stream TEXT PRIMARY KEY, batch INTEGER) WITHOUT ROWID;
    CREATE TABLE history (
        id INTEGER PRIMARY KEY, stream TEXT, first REAL, last REAL, stored REAL, size INTEGER,
        channels TEXT, rows BLOB
    );
    CREATE INDEX history_by_stream ON history (stream, id, first, last, stored, size);

    -- Each alert's latest message. `changed` orders the log, for the wall clock may jump.
    CREATE TABLE alerts (
        id TEXT PRIMARY KEY, changed INTEGER, stored REAL, stream TEXT, state TEXT, message BLOB
    );
    CREATE INDEX alerts_in_order ON alerts (changed);
    CREATE INDEX alerts_by_stream ON alerts (stream, changed);
    CREATE INDEX open_alerts ON alerts (changed) WHERE state = 'firing';
    CREATE TABLE outbox (id INTEGER PRIMARY KEY, destination TEXT, stream TEXT, alert TEXT, message BLOB);
    CREATE INDEX outbox_by_destination ON outbox (destination);
    -- The alerts whose resolution a sink has yet to get, with the severity that it was last told of.
    CREATE TABLE notices (
        sink TEXT, alert TEXT, message BLOB, told TEXT, told_at REAL, PRIMARY KEY (sink, alert)
    );

    -- What operators said. Retention keeps these, with the alerts and the history that they refer to.
    CREATE TABLE labels (
        id INTEGER PRIMARY KEY, stream TEXT, alert TEXT, verdict TEXT, first REAL, last REAL,
        origin TEXT, stored REAL, detail BLOB
    );
    CREATE INDEX labels_by_stream ON labels (stream);
    CREATE INDEX labels_by_alert ON labels (alert);
    -- Other times whose rows may not be learned: a mute, or (with no `first`) all before a relearn.
    CREATE TABLE gaps (stream TEXT, first REAL, last REAL, muted INTEGER);
    CREATE INDEX gaps_by_stream ON gaps (stream);
    -- What operators did, and from where. An alert that is named here has been acknowledged.
    CREATE TABLE actions (
        id INTEGER PRIMARY KEY, stored REAL, stream TEXT, alert TEXT, action TEXT, origin TEXT
    );
    CREATE INDEX actions_by_alert ON actions (alert);
    CREATE INDEX actions_by_stream ON actions (stream);
    -- Adopted changes that nobody has looked at.
    CREATE TABLE unseen (alert TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE exhibits (alert TEXT PRIMARY KEY, stream TEXT, pattern BLOB, plot BLOB);
    """,
    # Rows may be packed from here on, which an older release would misread.
    "SELECT 1",
]
