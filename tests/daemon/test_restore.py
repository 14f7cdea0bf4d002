"""What a restore and a forgotten stream leave behind at the broker, the sinks and the state folder."""

import subprocess
from pathlib import Path

import pytest

from edgeagent.daemon.control import ask
from edgeagent.errors import InputError
from edgeagent.notify.docket import Docket
from edgeagent.store.backup import back_up, stage, swap_in
from edgeagent.store.store import Store
from tests.daemon.rig import Rig
from tests.simulation import START, calm, cut, payloads, with_fault
from tests.support import edgeagent, eventually, free_port, program

ROWS = with_fault(calm(500), 400, 440)


def restore(backup, folder):
    stage(backup, folder)
    swap_in(folder)


def test_a_sink_is_not_reminded_of_an_alert_that_ended_after_the_backup(tmp_path):
    rig = Rig(tmp_path / "state")
    docket = Docket(rig.store, "phone", 0, START)
    for rows, event in ((cut(ROWS, 0, 420), "firing"), (cut(ROWS, 420), "resolved")):
        rig.feed(rows)
        docket.take(rig.outbox[-1:], lambda _: True, 0)
        docket.sent(event, rig.outbox[-1:], 0, START)
        rig.store.commit()
        back_up(rig.folder, tmp_path / f"{event}.db")
    rig.stop()
    restore(tmp_path / "firing.db", rig.folder)
    restore(tmp_path / "firing.db", tmp_path / "elsewhere")
    assert not Docket(Store(rig.folder), "phone", 0, START).cases
    assert len(Docket(Store(tmp_path / "elsewhere"), "phone", 0, START).cases) == 1


def test_a_backup_holds_the_models(tmp_path):
    Rig(folder := tmp_path / "state").stop()
    files = {"bundles/record.json": b"{}", "bundles/a.bundle": b"a", "learned/b.tta.400.bundle": b"b"}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    back_up(folder, backup := tmp_path / "backup.db")
    (folder / "bundles/a.bundle").rename(folder / "bundles/later.bundle")
    for target in (folder, tmp_path / "elsewhere"):
        restore(backup, target)
        found = [*target.glob("bundles/*"), *target.glob("learned/*")]
        assert {str(path.relative_to(target)): path.read_bytes() for path in found} == files
    assert (folder / "bundles.before-restore-1/later.bundle").exists()


def test_a_backup_replaces_only_a_backup(tmp_path):
    Rig(folder := tmp_path / "state").stop()
    (settings := tmp_path / "agent.toml").write_text("warmup = 50")
    for target in (settings, tmp_path, tmp_path / "unmounted/backup.db"):
        with pytest.raises(InputError, match=r"not a backup|no such folder"):
            back_up(folder, target)
    assert settings.read_text() == "warmup = 50"
    for _ in range(2):
        back_up(folder, tmp_path / "backup.db")


def test_a_command_that_reads_a_damaged_state_says_so(tmp_path):
    (tmp_path / "state.db").write_bytes(b"\xaa" * 4096)
    error = edgeagent("alerts", "--state-dir", tmp_path, status=1).stderr
    assert error.startswith("error: the state is damaged")


def test_a_damaged_record_of_deployments_does_not_stop_the_agent(tmp_path):
    (tmp_path / "bundles").mkdir()
    (tmp_path / "bundles/record.json").write_text('{"vers')
    assert "deploy the bundles again" in Rig(tmp_path, state_dir=str(tmp_path)).pipeline.lineup.problems[0]
    assert (tmp_path / "bundles.damaged-1/record.json").exists()


def test_retained_topics_go_even_if_their_stream_went_while_the_broker_was_out_of_reach(
    broker, listener, start_agent, tmp_path
):
    def retained():
        command = [program("mosquitto_sub"), "-L", f"{broker.url}/edgeagent/test/streams/#", "-F", "%t"]
        command += ["-t", "homeassistant/#", "--retained-only", "-W", "1"]
        return len(subprocess.run(command, capture_output=True, check=False).stdout.split())

    def start(url):
        return start_agent(url, "--home-assistant", "--state-dir", state)

    def publish(*names):
        for name in names:
            for payload in payloads(calm(30)):
                listener.publish(name, payload)

    state = tmp_path / "state"
    agent = start(broker.url)
    listener.await_status(state="online")
    publish("kept", "forgotten")
    listener.await_status(streams=2)
    edgeagent("backup", backup := tmp_path / "backup.db", "--state-dir", state)
    publish("later")
    eventually(lambda: retained() == 6)
    agent.stop()
    restore(backup, state)
    agent = start(f"mqtt://127.0.0.1:{free_port()}")
    eventually(lambda: "trying again" in agent.log)
    ask(state, "forget", stream="forgotten", origin="a test")
    agent.stop()
    start(broker.url)
    eventually(lambda: retained() == 2)


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_database_that_vanishes_just_after_an_upgrade_is_reported_and_leaves_no_alert_open(tmp_path, lose):
    rig = Rig(tmp_path)
    assert rig.store.notice is None
    rig.feed(cut(ROWS, 0, 420))
    fired = rig.outbox[-1]
    rig.stop()
    (tmp_path / "told").unlink()
    rig.start()
    rig.store.close()
    lose(tmp_path / "state.db")
    rig.start()
    rig.keeper.commit(0, START)
    assert "was missing or empty" in rig.store.notice
    assert [(alert.id, alert.reason) for alert in rig.outbox] == [(fired.id, "cleared")]
    assert rig.store.gone == {"pump"}


def test_a_lost_database_loses_no_reading_that_the_broker_has_queued(broker, listener, start_agent, tmp_path):
    agent = start_agent(broker.url, "--state-dir", state := tmp_path / "state")
    listener.await_status(state="online")
    agent.stop()
    for payload in payloads(calm(30)):
        listener.publish("pump", payload)
    (state / "state.db").write_bytes(b"x" * 9000)
    start_agent(broker.url, "--state-dir", state)
    assert listener.await_status(state="online", received=30)["streams"] == 1
