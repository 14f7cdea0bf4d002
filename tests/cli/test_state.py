from edgeagent.cli import app, state
from edgeagent.daemon.control import Control
from edgeagent.store.store import Store


def test_a_backup_is_made_of_an_agent_that_hangs(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(state, "COMMIT_SECONDS", 0.05)
    (folder := tmp_path / "state").mkdir()
    store, deaf = Store(folder), Control(folder)
    app(["backup", str(tmp_path / "copy.db"), "--state-dir", str(folder)], standalone_mode=False)
    deaf.close()
    store.close()
    assert (tmp_path / "copy.db").read_bytes().startswith(b"SQLite")
    assert "copying what is on disk" in caplog.text
