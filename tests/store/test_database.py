import sqlite3
import stat
from contextlib import closing

import pytest

from edgeagent.errors import InputError
from edgeagent.settings import Settings
from edgeagent.store.alerts import open_alerts
from edgeagent.store.folder import state_folder
from edgeagent.store.schema import MIGRATIONS
from tests.daemon.rig import Rig, essence
from tests.simulation import START, calm, cut, detect, with_fault

ROWS = with_fault(calm(500), 400, 440)


@pytest.fixture
def rig(tmp_path):
    """Stopped in the middle of a fault."""
    rig = Rig(tmp_path)
    rig.feed(cut(ROWS, 0, 420))
    rig.store.queue("INSERT INTO labels (stream, verdict) VALUES ('pump', 'fault')")
    rig.stop()
    return rig


def spoil_table(path, table):
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xaa" * 4096)


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_every_file_is_for_its_owner_alone(rig):
    rig.start()
    assert {stat.S_IMODE(path.stat().st_mode) for path in rig.folder.iterdir()} == {0o600}


def test_a_migration_takes_a_backup_first(rig, monkeypatch):
    now = len(MIGRATIONS)
    monkeypatch.setattr("edgeagent.store.database.MIGRATIONS", [*MIGRATIONS, "CREATE TABLE notes (text)"])
    rig.start()
    assert (version(rig.folder / f"state.db.version-{now}"), version(rig.folder / "state.db")) == (
        now,
        now + 1,
    )
    assert rig.state()["state"] == "alerting"
    rig.stop()
    monkeypatch.undo()
    with pytest.raises(InputError, match="from a newer edgeagent"):
        rig.start()


def test_a_migration_that_fails_changes_nothing(rig, monkeypatch):
    monkeypatch.setattr(
        "edgeagent.store.database.MIGRATIONS", [*MIGRATIONS, "DROP TABLE labels; SELECT nonsense"]
    )
    with pytest.raises(InputError, match="cannot be opened"):
        rig.start()
    monkeypatch.undo()
    rig.start()
    assert rig.store.db.execute("SELECT count(*) FROM labels").fetchone() == (1,)


def test_files_that_are_no_database_are_each_set_aside(rig, caplog):
    for number in (1, 2):
        (rig.folder / "state.db").write_bytes(junk := b"not a database %d" % number * 500)
        rig.start()
        assert (rig.folder / f"state.db.damaged-{number}").read_bytes() == junk
        assert f"state.db.damaged-{number}" in rig.store.notice
        rig.feed(ROWS)
        assert essence(rig.outbox[-3:]) == essence(detect(ROWS).alerts)
        rig.stop()
    assert "the database is damaged" in caplog.text


@pytest.mark.parametrize("is_stopped", [True, False])
def test_what_was_published_is_withdrawn_when_none_of_the_database_can_be_read(tmp_path, is_stopped):
    rig = Rig(tmp_path)
    rig.feed(cut(ROWS, 0, 420))
    firing = rig.outbox[-1]
    rig.stop() if is_stopped else rig.store.close()
    (tmp_path / "state.db").write_bytes(b"not a database" * 500)
    for _ in range(2):
        rig.start()
        rig.keeper.commit(rig.now, START)
        assert [(alert.id, alert.reason) for alert in rig.outbox] == [(firing.id, "cleared")]
        assert rig.store.gone == {"pump"}
        rig.store.close()


@pytest.mark.parametrize("table", ["journal", "history", "alerts", "facts"])
def test_one_bad_page_costs_neither_the_learning_nor_the_labels(rig, table):
    spoil_table(rig.folder / "state.db", table)
    rig.start()
    rig.feed(cut(ROWS, 420, 430))
    rig.keeper.save(rig.now, START)
    rig.feed(cut(ROWS, 430, 432))
    assert "damaged-1" in rig.store.notice
    rig.crash()
    assert rig.state()["state"] == "alerting"
    assert len(open_alerts(rig.store.db)) == 1
    assert rig.store.db.execute("SELECT verdict FROM labels").fetchall() == [("fault",)]


def test_after_a_full_disk_everything_learned_meanwhile_is_saved(tmp_path):
    rig = Rig(tmp_path)
    rig.store.db.execute("PRAGMA max_page_count = 1")
    rig.feed(cut(ROWS, 0, 420))
    assert "disk full" in rig.store.trouble
    assert rig.outbox[0].state == "firing"
    rig.store.db.execute("PRAGMA max_page_count = 100000")
    rig.feed(cut(ROWS, 420, 438), per_step=2)
    rig.crash()
    rig.feed(cut(ROWS, 438))
    assert essence(rig.outbox) == essence(detect(ROWS).alerts)


@pytest.mark.parametrize("name", ["..", ".", "../../etc", "a/b", "a%2Fb"])
def test_an_agents_name_stays_one_folder(name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert state_folder(Settings(name=name)).resolve().parent == tmp_path / "edgeagent"
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/edgeagent")
    assert str(state_folder(Settings(name=name))) == "/var/lib/edgeagent"
