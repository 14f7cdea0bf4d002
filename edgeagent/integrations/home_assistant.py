"""Home Assistant discovery: a device for each stream, whose entities read the topics that we publish."""

import hashlib
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import msgspec
from paho.mqtt.client import topic_matches_sub

from edgeagent.ingest import Message
from edgeagent.mqtt.topics import Publication, Topics
from edgeagent.settings import Settings
from edgeagent.store.store import Store
from edgeagent.text import printable

DEVICES_PER_TURN = 100
LONGEST_NAME = 200

# "None" shows as unknown. A stream that is still learning must not read as healthy.
PROBLEM = "{{ {'alerting': 'ON', 'silent': 'ON', 'ok': 'OFF'}.get(value_json.state, 'None') }}"


def own_topics(settings: Settings) -> str:
    """How the topics of our devices start."""
    return f"{settings.home_assistant_prefix}/device/edgeagent_"


def filters_of(settings: Settings) -> tuple[str, ...]:
    """The topic filters, with Home Assistant's birth message if it is needed and they miss it."""
    birth = f"{settings.home_assistant_prefix}/status"
    is_missed = settings.home_assistant and not any(topic_matches_sub(one, birth) for one in settings.topics)
    return (*settings.topics, birth) if is_missed else settings.topics


class Discovery:
    """Keeps the broker's retained device messages in step with the streams and the settings."""

    def __init__(self, settings: Settings, store: Store, streams: Collection[str]) -> None:
        self._topics, self._agent = Topics(settings.name), settings.name
        # Where devices stand now. It lags behind the settings until the old ones are removed.
        self._prefix: str = store.fact("discovery") or ""
        self._announced = set(streams) if self._prefix else set()
        self._unsent: dict[str, None] = {}  # streams whose device the broker may lack
        self.use(settings)

    def use(self, settings: Settings) -> None:
        self._wanted = settings.home_assistant_prefix if settings.home_assistant else ""
        self._score_seconds = settings.score_seconds
        self.repeat()

    def repeat(self) -> None:
        """The broker, or Home Assistant, has started anew."""
        self._unsent = dict.fromkeys(self._announced)

    def hear(self, messages: Sequence[Message]) -> bool:
        """Returns whether Home Assistant has just started, and so wants everything again."""
        birth = f"{self._wanted}/status"
        if has_started := bool(self._wanted) and any(
            one[:3] == (birth, b"online", False) for one in messages
        ):
            self.repeat()
        return has_started

    def changes(self, streams: Collection[str], store: Store) -> list[Publication]:
        """Call it only while the broker can be reached."""
        if not self._announced and self._prefix != self._wanted:
            self._prefix = self._wanted
            store.put_fact("discovery", self._prefix)
        if not self._prefix:
            return []
        wanted = set(streams if self._prefix == self._wanted else ())
        gone = list(islice(self._announced - wanted, DEVICES_PER_TURN))
        self._announced.difference_update(gone)
        self._unsent = dict.fromkeys(wanted - self._announced) | {
            n: None for n in self._unsent if n in wanted
        }
        new = list(islice(self._unsent, DEVICES_PER_TURN))
        self._announced.update(new)
        for name in new:
            del self._unsent[name]
        payloads = dict.fromkeys(gone, b"") | {name: self._device(name) for name in new}
        return [self._message(name, payload) for name, payload in payloads.items()]

    def removal(self, stream: str) -> list[Publication]:
        """For a stream that may have been announced by an earlier run."""
        self._announced.discard(stream)
        return [self._message(stream, b"")] if self._prefix else []

    def _message(self, stream: str, payload: bytes) -> Publication:
        return Publication(f"{self._prefix}/device/{self._id(stream)}/config", payload, qos=1, retain=True)

    def _id(self, stream: str) -> str:
        return f"edgeagent_{hashlib.sha256(msgspec.json.encode([self._agent, stream])).hexdigest()[:16]}"

    def _device(self, stream: str) -> bytes:
        topics, device = self._topics, self._id(stream)
        entities: dict[str, dict[str, Any]] = {
            "problem": {
                "platform": "binary_sensor",
                "name": "Problem",
                "device_class": "problem",
                "state_topic": topics.stream(stream),
                "value_template": PROBLEM,
                "json_attributes_topic": topics.stream(stream),
            },
            "normal": {
                "platform": "button",
                "name": "That was normal",
                "command_topic": topics.feedback,
                "payload_press": msgspec.json.encode({"stream": stream, "verdict": "normal"}).decode(),
                "qos": 1,
            },
        }
        if self._score_seconds:
            entities["score"] = {
                "platform": "sensor",
                "name": "Anomaly score",
                "state_class": "measurement",
                "state_topic": topics.score(stream),
                "value_template": "{{ value_json.score }}",
            }
        availability = {
            "availability_topic": topics.status,
            "availability_template": "{{ value_json.state }}",
        }
        for key, entity in entities.items():
            entity |= availability | {"unique_id": f"{device}_{key}"}
        return msgspec.json.encode(
            {
                "device": {
                    "identifiers": [device],
                    "name": printable(stream)[-LONGEST_NAME:],
                    "manufacturer": "edgeagent",
                    "model": printable(self._agent),
                },
                "origin": {"name": "edgeagent"},
                "components": entities,
            }
        )
