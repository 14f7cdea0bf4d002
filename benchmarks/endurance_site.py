"""A broker, an agent, and a client that feeds and hears them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import Agent, Listener, Mosquitto, eventually


class Site(Listener):
    """Its session lasts, so that it misses no alert while the broker restarts."""

    def __init__(self, folder: Path, broker: Mosquitto) -> None:
        self.folder, self.broker, self.state = folder, broker, folder / "state"
        self.agent: Agent | None = None
        self.messages, subscribed = [], []
        self.client = Client(CallbackAPIVersion.VERSION2, "site", clean_session=False)
        self.client.on_connect = lambda client, *_: client.subscribe("edgeagent/#", 1)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        self.client.max_inflight_messages_set(0)
        self.client.reconnect_delay_set(0.1, 0.2)
        self.client.connect("127.0.0.1", broker.port)
        self.client.loop_start()
        eventually(lambda: subscribed)

    def start_agent(self, *arguments: object) -> Agent:
        options = ["--state-dir", self.state, "--topic", "plant/#", *arguments]
        self.agent = Agent(self.folder, self.broker.url, options)
        return self.agent

    def kill_agent(self) -> None:
        if self.agent:
            self.agent.process.kill()
            self.agent.process.wait()

    def send(self, topic: str, payload: bytes | dict, qos: int = 1):
        return self.client.publish(topic, payload if isinstance(payload, bytes) else json.dumps(payload), qos)


@contextmanager
def running_site(folder: Path) -> Iterator[Site]:
    broker = Mosquitto(
        folder, ["allow_anonymous true", "persistence true", f"persistence_location {folder}/"]
    )
    broker.start()
    site = Site(folder, broker)
    try:
        yield site
    finally:
        site.kill_agent()
        site.close()
        broker.stop()
