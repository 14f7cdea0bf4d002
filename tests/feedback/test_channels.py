"""Feedback through the broker and through the installed command."""

import pytest

from tests.simulation import calm, cut, payloads, with_fault
from tests.support import edgeagent, eventually

FEEDBACK = "edgeagent/test/feedback"


@pytest.fixture
def provoke(broker, listener, start_agent, tmp_path):
    """Starts an agent with these settings, and returns it with the id of an open alert."""

    def start(settings="", rows=None):
        (tmp_path / "agent.toml").write_text(f"state_dir = 'state'\n{settings}")
        listener.messages.clear()
        agent = start_agent(broker.url, "--config", tmp_path / "agent.toml")
        listener.await_status(state="online")
        for payload in payloads(cut(with_fault(calm(540), 500, 540), 0, rows)):
            listener.publish("plant/pump", payload)
        return agent, rows != 0 and eventually(listener.alerts)[0]["id"]

    return start


@pytest.mark.parametrize("settings", ["", "topics = ['plant/#']\nbroker.protocol = '3.1.1'"])
def test_the_feedback_topic_is_obeyed_but_never_a_retained_message(provoke, listener, settings):
    normal = {"stream": "plant/pump", "verdict": "normal"}
    listener.publish(FEEDBACK, normal, retain=True)
    agent, id = provoke(settings)
    agent.stop()
    if not settings:  # only MQTT 5 can tell that one from its session's queue was retained
        listener.publish(FEEDBACK, normal, retain=True)
    agent, _ = provoke(settings, rows=0)
    eventually(lambda: "never obeyed" in agent.log)
    listener.publish(FEEDBACK, {"id": id, "verdict": "acknowledge"})
    eventually(lambda: "is acknowledged" in agent.log)
    assert "is normal" not in agent.log
    listener.publish(FEEDBACK, {"id": id, "verdict": "normal"})
    assert eventually(listener.alerts)[-1]["reason"] == "accepted"
    assert "stays quiet (the feedback topic)" in agent.log


def test_the_commands_reach_the_running_agent(provoke, listener, tmp_path):
    def run(*arguments, **options):
        return edgeagent(*arguments, "--config", tmp_path / "agent.toml", **options)

    agent, id = provoke()
    assert "acknowledged" in run("acknowledge", id).stdout
    assert "stays quiet" in run("feedback", id, "Normal").stdout
    assert "on the command line" in agent.log
    assert 'no alert "0"' in run("feedback", 0, "fault", status=2).stderr
    assert "muted until" in run("stream", "mute", "plant/#", "--for", "2h").stdout
    run("stream", "rename", "plant/pump", "plant/new")
    run("stream", "forget", "plant/new", input="n\n", status=1)
    run("stream", "forget", "plant/new", "--yes")
    eventually(lambda: ("edgeagent/test/streams/plant/new", b"") in listener.messages)
    assert "the page is off" in run("web", status=2).stderr
