import json
import signal

from edgeagent.cli import options
from edgeagent.integrations import health
from edgeagent.service import install
from tests.support import edgeagent, eventually


def test_the_services_settings_file_leads_to_its_state(tmp_path, monkeypatch):
    (config := tmp_path / "agent.toml").touch()
    assert options.folder(config) == options.folder()
    monkeypatch.setattr(install, "SETTINGS", config)
    assert str(options.folder(config)) == "/var/lib/edgeagent"
    assert options.folder(config, state_dir=str(tmp_path)) == tmp_path


def test_the_exit_status_follows_the_agents_health(broker, listener, start_agent, tmp_path, monkeypatch):
    folder = ["--state-dir", tmp_path / "state"]
    assert "no agent is running" in edgeagent("status", *folder, status=1).stdout
    (config := tmp_path / "agent.toml").write_text("limits.level.high = 10")
    agent = start_agent(broker.url, *folder, "--config", config)
    listener.await_status(state="online")
    listener.publish("tank", {"level": 20})
    (alert,) = eventually(listener.alerts)
    printed = edgeagent("status", *folder).stdout
    assert "online, healthy" in printed and "1 firing" in printed and alert["id"] in printed
    edgeagent("stream", "mute", "tank", *folder)
    assert "Streams   1 muted" in edgeagent("status", *folder).stdout

    monkeypatch.setattr(health, "PATIENCE_SECONDS", 0.2)
    agent.process.send_signal(signal.SIGSTOP)
    assert health.examine(folder[1])["state"] == "unresponsive"
    agent.process.send_signal(signal.SIGCONT)

    broker.stop()
    eventually(lambda: "trying again" in agent.log)
    status = json.loads(edgeagent("status", *folder, "--json", status=1).stdout)
    assert (status["healthy"], status["connected"], len(status["problems"])) == (False, False, 1)
    agent.process.kill()
    agent.process.wait()
    assert health.examine(folder[1])["state"] == "offline"
