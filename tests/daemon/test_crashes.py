"""The installed command through kills, outages, refusals and a full disk."""

import resource

import pytest

from benchmarks.endurance_crashes import crashes
from benchmarks.endurance_junk import junk
from benchmarks.endurance_site import running_site
from edgeagent.daemon.control import ask
from edgeagent.store.alerts import read_alerts
from edgeagent.store.database import reading
from tests.daemon.rig import Rig
from tests.simulation import calm, cut, payloads, with_fault
from tests.support import Listener, edgeagent, eventually

ROWS = with_fault(calm(500, stream="plant/pump"), 400, 440)


@pytest.fixture
def site(tmp_path):
    with running_site(tmp_path) as site:
        yield site


def send(site, rows):
    for payload in payloads(rows):
        site.publish(rows.stream, payload)


def test_kills_and_broker_restarts_lose_and_repeat_nothing(tmp_path):
    found = crashes(tmp_path, rounds=3)
    assert found["faults_with_one_id"] == found["faults"] > 0
    flaws = (
        "never_resolved",
        "ids_unlike_an_undisturbed_run",
        "returns_to_learning",
        "rows_lost",
        "rows_stored_twice",
    )
    assert [found[flaw] for flaw in flaws] == [0] * len(flaws)


def test_junk_is_counted_and_leaves_a_healthy_stream_alone(tmp_path):
    found = junk(tmp_path, messages=2000)
    assert found["rejected"] + found["ignored"] == found["junk"]
    assert (found["exit_status"], found["same_scores"], found["same_alerts"]) == (0, True, True)


def test_a_refused_alert_outlasts_a_kill_and_a_start_before_the_broker(site, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite plant/#\ntopic readwrite edgeagent/test/status\n")
    unrestricted = site.broker.config.read_text()
    site.broker.stop()
    site.broker.config.write_text(f"{unrestricted}acl_file {tmp_path / 'acl'}\n")
    site.broker.start()
    site.start_agent()
    site.await_status(state="online")
    send(site, ROWS)
    status = site.await_status(received=500)
    assert status["unsent"] >= 2
    assert eventually(lambda: "refused a publish to edgeagent/test/alerts/plant/pump" in site.agent.log)
    site.kill_agent()
    site.broker.stop()
    with reading(site.state) as db:
        (stored,) = read_alerts(db)
    site.start_agent()
    eventually(lambda: "Connection refused" in site.agent.log)
    site.broker.config.write_text(unrestricted)
    site.broker.start()
    site.await_status(state="online", unsent=0)
    assert {(alert["id"], alert["late"]) for alert in site.alerts()} == {(stored.id, True)}
    assert (site.alerts()[0]["state"], site.alerts()[-1]["state"]) == ("firing", "resolved")


def test_an_alert_that_the_broker_hangs_up_on_does_not_block_others(start_broker, start_agent, tmp_path):
    rig = Rig(tmp_path / "state")
    rig.feed(ROWS._replace(stream="plant/" + "long" * 200))
    rig.feed(ROWS)
    rig.stop()
    broker = start_broker("allow_anonymous true", "max_packet_size 1500")
    (tmp_path / "agent.toml").write_text("broker.protocol = '3.1.1'")
    listener = Listener(broker.port)
    agent = start_agent(broker.url, "--state-dir", rig.folder, "--config", tmp_path / "agent.toml")
    assert eventually(listener.alerts)[0]["stream"] == "plant/pump"
    assert "hangs up on an alert" in agent.log
    listener.close()


def test_a_full_disk_stops_no_alert_and_is_reported(site):
    agent = site.start_agent()
    site.await_status(state="online")
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    send(site, cut(ROWS, 0, 420))
    assert "late" not in eventually(site.alerts)[0]
    assert "is the disk full?" in site.await_status(received=420)["problems"][0]
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert agent.stop() == 0
    site.start_agent()
    send(site, cut(ROWS, 420))
    assert eventually(lambda: site.alerts()[-1].get("reason")) == "recovered"
    assert len({alert["id"] for alert in site.alerts()}) == 1


def test_backup_and_restore_while_it_runs_and_no_second_agent(site, tmp_path):
    site.start_agent()
    site.await_status(state="online")
    second = edgeagent("run", "--broker", site.broker.url, "--state-dir", site.state, status=2)
    assert "another agent is already using" in second.stderr
    send(site, cut(ROWS, 0, 380))
    site.await_status(received=380)
    edgeagent("backup", backup := tmp_path / "backup.db", "--state-dir", site.state)
    assert backup.stat().st_mode & 0o077 == 0
    send(site, cut(ROWS, 380, 420))
    send(site, calm(30, stream="plant/fan"))
    site.await_status(received=450, streams=2)
    (tmp_path / "half.db").write_bytes(backup.read_bytes()[:20_000])
    assert (
        "whole edgeagent backup"
        in edgeagent("restore", tmp_path / "half.db", "--state-dir", site.state, status=2).stderr
    )
    assert "state.db.before-restore-1" in edgeagent("restore", backup, "--state-dir", site.state).stderr
    assert ask(site.state, "status")["streams"] == 1
    assert eventually(lambda: site.alerts()[-1].get("reason")) == "cleared"
    edgeagent("restore", backup, "--state-dir", tmp_path / "elsewhere")
    assert Rig(tmp_path / "elsewhere").state("plant/pump")["state"] == "ok"
