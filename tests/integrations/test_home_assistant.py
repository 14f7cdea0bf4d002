"""Plays Home Assistant's part on a real broker, with its template language."""

import json
import re
import signal

from jinja2 import Template

from edgeagent.integrations.home_assistant import Discovery
from edgeagent.settings import Settings
from edgeagent.store.store import Store
from tests.simulation import calm, cut, payloads, with_fault
from tests.support import edgeagent, eventually

NAME = 'hall/{{ 2 * 2 }} "pümp"'


def test_the_entities_follow_a_stream_and_the_button_accepts_its_alert(
    broker, listener, start_agent, tmp_path
):
    listener.client.subscribe("homeassistant/device/#", 1)
    (config := tmp_path / "agent.toml").write_text("score_seconds = 0.1\nheartbeat_seconds = 2\nwarmup = 300")
    agent = start_agent(broker.url, "--home-assistant", "--topic", "hall/#", "--config", config)
    listener.await_status(state="online")
    rows = with_fault(calm(440), 400, 440)

    def publish(start, stop):
        for payload in payloads(cut(rows, start, stop)):
            listener.publish(NAME, payload)

    def devices():
        return [(topic, payload) for topic, payload in listener.messages if topic.endswith("/config")]

    def shows(key, what="state"):
        entity = entities[key]
        template = entity["value_template" if what == "state" else "availability_template"]
        payload = dict(listener.messages).get(entity[f"{what}_topic"])
        return payload and Template(template).render(value_json=json.loads(payload))

    publish(0, 100)
    ((topic, payload),) = eventually(devices)
    device = json.loads(payload)
    entities = device["components"]
    assert re.fullmatch(r"homeassistant/device/[\w-]+/config", topic, re.A)
    assert (device.keys(), device["device"]["name"]) == ({"device", "origin", "components"}, NAME)
    assert len({entity["unique_id"] for entity in entities.values()}) == 3
    assert (shows("problem"), shows("problem", "availability"), shows("score")) == ("None", "online", None)
    publish(100, 400)
    eventually(lambda: shows("problem") == "OFF" and shows("score"))
    publish(400, 440)
    eventually(lambda: shows("problem") == "ON" and float(shows("score")) > 1)

    press = entities["normal"]["command_topic"], entities["normal"]["payload_press"]
    listener.publish(*press, retain=True)
    eventually(lambda: "never obeyed" in agent.log)
    assert shows("problem") == "ON"
    listener.publish(*press)
    eventually(lambda: shows("problem") == "OFF" and listener.alerts()[-1].get("reason") == "accepted")

    listener.publish("homeassistant/status", "online")
    eventually(lambda: len(devices()) == 2)
    beat = listener.await_status(received=441)
    assert eventually(lambda: listener.heard("status")[-1]["uptime"] > beat["uptime"] + 2)
    edgeagent("stream", "forget", NAME, "--name", "test", "--yes")
    eventually(lambda: devices()[-1] == (topic, b""))
    agent.process.send_signal(signal.SIGKILL)
    eventually(lambda: {shows(key, "availability") for key in entities} == {"offline"})


def test_devices_move_with_the_prefix_and_go_with_the_flag(tmp_path):
    store, streams, retained = Store(tmp_path), [f"pump-{number}" for number in range(250)], {}

    def run(**settings):
        discovery = Discovery(Settings(name="test", **settings), store, streams)
        for _ in range(8):
            retained.update((one.topic, one.payload) for one in discovery.changes(streams, store))
        store.commit()
        assert discovery.changes(streams, store) == []
        return [topic.partition("/")[0] for topic, payload in retained.items() if payload]

    assert run() == []
    assert run(home_assistant=True) == ["homeassistant"] * 250
    assert run(home_assistant=True, home_assistant_prefix="ha") == ["ha"] * 250
    assert run() == []
    store.close()
