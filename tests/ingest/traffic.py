"""Made-up traffic, and a fake clock to run it on."""

import base64
import json
import re
from datetime import datetime, timedelta

from edgeagent.daemon.pipeline import Pipeline
from edgeagent.ingest import Ingest
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.ingest.survey import Survey
from edgeagent.settings import load_settings

EPOCH = 1_800_000_000.0  # wall time when the monotonic clock reads 0


def encoded(payload):
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


def message(at, topic, payload, retained=False):
    return topic, encoded(payload), retained, float(at)


def readings(topic, payload, **settings):
    """What one message holds, as {(stream, channel): value}."""
    found = Survey(load_settings(**settings)).take(message(0, topic, payload))
    return {(reading.stream, reading.channel): reading.value for reading in found}


def sparkplug(*metrics, at=0, seq=None):
    return Payload(timestamp=int((EPOCH + at) * 1000), metrics=metrics, seq=seq).SerializeToString()


class Bench:
    """An `Ingest` on a fake clock, with all that has come out of it."""

    def __init__(self, saved=b"", **settings):
        self.ingest = Ingest(load_settings(**settings))
        self.ingest.restore(saved)
        self.now, self.offset = 0.0, EPOCH
        self.rows, self.liveness, self.dropped, self.requests = [], [], [], []

    def read(self, messages, now, connected=True):
        self.now = now
        harvest = self.ingest.read(messages, now, self.offset, connected)
        for rows in harvest.rows:
            for time, values in zip(rows.times.tolist(), rows.values.tolist(), strict=True):
                present = {
                    name: value for name, value in zip(rows.channels, values, strict=True) if value == value
                }
                self.rows.append((rows.stream, time, present))
        self.liveness += harvest.liveness
        self.dropped += harvest.dropped
        self.requests += harvest.requests

    def send(self, at, topic, payload, retained=False):
        if at - self.now > 2:
            self.read([], at - 1.01)
        self.read([message(at, topic, payload, retained)], at)

    def wait(self, seconds, connected=True, steps=60):
        start = self.now
        for step in range(1, steps + 1):
            self.read([], start + seconds * step / steps, connected)

    @property
    def values(self):
        return [values for _, _, values in self.rows]

    @property
    def changes(self):
        return [change.silent for change in self.liveness]


class Site:
    """The daemon's whole pipeline on a fake clock."""

    def __init__(self, **settings):
        self.pipeline = Pipeline(load_settings(name="test", **settings))
        self.offset = EPOCH
        self.alerts, self.states = [], {}

    def step(self, messages, now):
        step = self.pipeline.step(messages, now, self.offset)
        self.alerts += [json.loads(alert.to_json()) for alert in step.alerts]
        for topic, payload, *_ in step.publications:
            if (name := topic.removeprefix("edgeagent/test/streams/")) != topic:
                self.states[name] = payload and json.loads(payload)
        self.states = {name: state for name, state in self.states.items() if state}

    def run(self, messages, per_step=50):
        for start in range(0, len(messages), per_step):
            batch = messages[start : start + per_step]
            self.step(batch, batch[-1][3])

    @property
    def story(self):
        return [(alert["stream"], alert["kind"], alert["state"]) for alert in self.alerts]


def cases(shared):
    return [json.loads(line) for line in (shared / "payloads.jsonl").read_text().splitlines()]


def case_messages(case, later=0):
    """A case's topics, payloads and retain flags, with every time in them `later` seconds on."""
    for sent in case["messages"]:
        payload = sent["payload"].encode() if "payload" in sent else base64.b64decode(sent["payload_base64"])
        if sent["topic"].startswith("spBv1.0/") and "payload" not in sent:
            payload = _later_sparkplug(payload, later)
        elif case["name"] == "edgex-envelope":
            envelope = json.loads(payload)
            event = _later_text(base64.b64decode(envelope["payload"]), later)
            payload = encoded(envelope | {"payload": base64.b64encode(event).decode()})
        elif "payload" in sent:
            payload = _later_text(payload, later)
        yield sent["topic"], payload, sent.get("retain", False)


def _later_text(payload, seconds):
    def moved(match):
        return (datetime.fromisoformat(match[0].decode()) + timedelta(seconds=seconds)).isoformat().encode()

    payload = re.sub(rb"\b17672\d{5}", lambda match: b"%d" % (int(match[0]) + seconds), payload)
    return re.sub(rb"202[56]-\d\d-\d\dT\d\d:\d\d:\d\d", moved, payload)


def _later_sparkplug(payload, seconds):
    parsed = Payload.FromString(payload)
    for stamped in (parsed, *parsed.metrics):
        if stamped.timestamp:
            stamped.timestamp += 1000 * seconds
    return parsed.SerializeToString()
