"""systemd's protocol on a real socket, reloading, and plugins that misbehave."""

import logging
import os
import signal
import socket
import time

import pytest

from edgeagent.daemon import logs
from tests.simulation import calm, cut, payloads, with_fault
from tests.support import eventually, free_port

ROWS = with_fault(calm(500), 400, 440)
PLUGIN = """
import time
import numpy as np
from edgeagent.api import Detector, Evidence, hookimpl

class Moody(Detector):
    name, margin = "moody", None

    def score(self, batch, state):
        score = np.zeros(batch.times.shape)
        if (batch.values[:, :, 2] > 0.4).any():
            {misdeed}
        return Evidence(score, np.ones(batch.values.shape))

@hookimpl
def edgeagent_detectors():
    return [Moody]
"""


@pytest.fixture
def systemd(tmp_path_factory):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(str(tmp_path_factory.mktemp("run") / "notify"))
        server.settimeout(60)
        yield server


def under(systemd, **more):
    return os.environ | {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "2000000"} | more


def hear(systemd, wanted):
    while wanted not in systemd.recv(4096).decode():
        pass


def plugin(folder, misdeed):
    (info := folder / "moody-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: moody\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[edgeagent]\nmoody = moody\n")
    (folder / "moody.py").write_text(PLUGIN.format(misdeed=misdeed))
    return {"PYTHONPATH": str(folder)}


def send(listener, rows):
    for payload in payloads(rows):
        listener.publish(rows.stream, payload)


def test_it_is_ready_and_feeds_the_watchdog_without_a_broker(systemd, start_agent):
    agent = start_agent(f"mqtt://127.0.0.1:{free_port()}", env=under(systemd))
    assert systemd.recv(4096) == b"READY=1"
    for wanted in ("Connection refused", "WATCHDOG=1", "WATCHDOG=1"):
        hear(systemd, wanted)
    agent.process.terminate()
    hear(systemd, "STOPPING=1")
    assert agent.process.wait() == 0
    assert agent.log.count("Connection refused") == 1


def test_a_reload_keeps_what_was_learned_and_bad_settings_keep_the_old(
    systemd, broker, listener, start_agent, tmp_path
):
    def reload(text):
        config.write_text(text)
        agent.process.send_signal(signal.SIGHUP)
        hear(systemd, "RELOADING=1")
        hear(systemd, "READY=1")

    (config := tmp_path / "agent.toml").write_text("topics = ['pump']")
    agent = start_agent(broker.url, "--config", config, env=under(systemd))
    listener.await_status(state="online")
    send(listener, cut(ROWS, 0, 420))
    eventually(listener.alerts)
    for bad in ("topix = 1", "detector = 'gone'", "state_dir = 'other'"):
        reload(bad)
    assert agent.log.count("the settings stay as they were") == 3
    eventually(lambda: "needs a restart" in str(listener.heard("status")[-1]["problems"]))
    reload("topics = ['pump']\nlimits.level.high = 5")
    assert agent.log.count("is reading") == 1
    reload("topics = ['pump', 'tank']\nlimits.level.high = 5")
    eventually(lambda: "is reading pump, tank" in agent.log)
    send(listener, cut(ROWS, 420))
    listener.publish("tank", {"level": 7})
    listener.await_status(received=501, problems=[])
    assert "above its limit" in listener.alerts("tank")[0]["summary"]
    assert (listener.alerts("pump")[-1]["id"], listener.alerts("pump")[-1]["reason"]) == (
        listener.alerts()[0]["id"],
        "recovered",
    )


@pytest.mark.parametrize("ending", [signal.SIGABRT, signal.SIGKILL])
def test_a_hung_plugin_starves_the_watchdog_and_is_set_aside_at_the_next_start(
    systemd, broker, listener, start_agent, tmp_path, ending
):
    environment, arguments = under(systemd, **plugin(tmp_path, "time.sleep(600)")), ("--detector", "moody")
    agent = start_agent(broker.url, *arguments, env=environment)
    listener.await_status(state="online")
    send(listener, cut(ROWS, 0, 420))
    systemd.settimeout(2.5)
    with pytest.raises(TimeoutError):
        hear(systemd, "never")
    agent.process.send_signal(ending)
    agent.process.wait()
    listener.await_status(state="offline")
    start_agent(broker.url, *arguments, env=environment)
    assert "moody hung or crashed" in listener.await_status(state="online")["problems"][0]
    assert eventually(listener.alerts)[0]["detector"] == "auto"


@pytest.mark.parametrize(
    "misdeed", ["raise KeyError('oops')", "score[(batch.values[:, :, 2] > 0.4)] = np.nan"]
)
def test_baseline_takes_over_from_a_failing_plugin_without_a_warm_up(
    broker, listener, start_agent, tmp_path, misdeed
):
    start_agent(broker.url, "--detector", "moody", env=os.environ | plugin(tmp_path, misdeed))
    listener.await_status(state="online")
    send(listener, cut(ROWS, 0, 405))
    send(listener, calm(30, stream="fan"))
    assert list(listener.await_status(received=435)["set_aside"]) == ["pump"]
    send(listener, cut(ROWS, 405, 420))
    assert eventually(listener.alerts)[0]["channels"][0]["name"] == "vibration"
    assert "auto took over" in listener.heard("streams/pump")[-1]["problem"]
    assert listener.heard("streams/fan")[-1]["detector"] == "moody"


def test_repeated_errors_are_summarised_and_carry_the_journals_priority(caplog):
    summariser = logs.Summariser()
    caplog.handler.addFilter(summariser)
    for number in range(1000):
        logging.error("the same")
        logging.warning("stream %d", number)
    summariser.summarise(time.monotonic() + logs.SUMMARY_SECONDS)
    caplog.handler.removeFilter(summariser)
    assert len(caplog.records) == 1 + logs.LINES_OF_A_KIND + 2
    assert logs.Prioritised(None).format(caplog.records[-2]) == "<3>999 more times: the same"
