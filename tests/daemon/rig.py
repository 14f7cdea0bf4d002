"""A keeper on a fake clock, which can crash and start again."""

import json

from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.settings import load_settings
from edgeagent.store.alerts import MQTT
from edgeagent.store.store import Store
from tests.simulation import START, payloads


class Rig:
    def __init__(self, folder, **settings):
        folder.mkdir(exist_ok=True)
        self.folder, self.now = folder, 0.0
        self.start(**settings)

    def start(self, **settings):
        settings = load_settings(name="test", **settings)
        self.store, self.pipeline = Store(self.folder), Pipeline(settings)
        self.keeper = Keeper(self.pipeline, self.store, settings.storage, self.now, START)

    def crash(self, **settings):
        self.store.close()
        self.start(**settings)

    def stop(self):
        self.keeper.close(self.now, START)
        self.store.close()

    def feed(self, *runs, per_step=50):
        """Each row arrives at its own time."""
        messages = [
            (rows.stream, json.dumps(payload).encode(), False, payload["time"] - START)
            for rows in runs
            for payload in payloads(rows)
        ]
        messages.sort(key=lambda message: message[3])
        for start in range(0, len(messages), per_step):
            self.take(batch := messages[start : start + per_step], batch[-1][3])

    def take(self, messages, now):
        self.now = max(self.now, now)
        if messages:
            self.store.spool.write(messages, START)
        return self.keeper.step(messages, self.now, START)

    @property
    def outbox(self):
        return [letter.alert for letter in self.store.outbox.waiting(self.store.db, MQTT, 1000)]

    def state(self, stream="pump"):
        states = {topic: payload for topic, payload, *_ in self.pipeline.stream_states()}
        return json.loads(states[f"edgeagent/test/streams/{stream}"])


def essence(alerts):
    return [(alert.id, alert.state, alert.severity, alert.ended) for alert in alerts]
