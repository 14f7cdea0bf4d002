"""Subscribes, and picks out of what arrives each wanted message once."""

from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

from paho.mqtt.client import Client, MQTTv5, topic_matches_sub
from paho.mqtt.exception import MalformedPacket
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from edgeagent.ingest.limits import ROUTES, TOPIC_CHARACTERS

COMMANDS = 2**20  # the identifier of the commands' subscription, beyond those of the filters


class Subscription:
    def __init__(
        self,
        filters: Sequence[str],
        old: Sequence[str] = (),
        echoes: tuple[str, ...] = (),
        commands: str | None = None,
    ) -> None:
        """Topics that start with one of `echoes` are our own, coming back."""
        # The last run's `old` filters go first, for what the broker has queued bears their identifiers.
        self.filters = tuple(dict.fromkeys([*(one for one in old if one in filters), *filters]))
        self._stale, self._echoes = [one for one in old if one not in filters], echoes
        self._commands, self._numbered = commands, False
        self._remembered = lru_cache(ROUTES)(self._matching)

    def request(self, client: Client, numbered: bool) -> dict[int | None, str]:
        """Returns the filters by the packet id that the broker will answer with."""
        if self._stale:
            client.unsubscribe(self._stale)
        asked = {}
        for pattern in self.filters:
            properties = _number(_identifier(pattern)) if numbered and len(self.filters) > 1 else None
            # Not QoS 2, whose messages the broker would not send again after a crash of ours.
            asked[client.subscribe(pattern, 1, properties=properties)[1]] = pattern
        if self._commands:
            self._numbered = numbered
            asked[self._request_commands(client, self._commands)] = self._commands
        return asked

    def wants(self, topic: str, properties: bytes) -> bool:
        """A resumed session may hold filters of old, and MQTT 5 sends a copy for each filter that matches."""
        if topic.startswith(self._echoes):
            return False
        if topic == self._commands:
            return not self._numbered or COMMANDS in _numbers_in(properties)
        if self.filters == ("#",) or len(topic) > TOPIC_CHARACTERS:
            return True
        numbers = self._remembered(topic)
        if len(numbers) > 1 and len(properties) > 1:
            return numbers[0] in (_numbers_in(properties) or numbers)
        return bool(numbers)

    def _request_commands(self, client: Client, topic: str) -> int | None:
        """MQTT 5 can mark a message as retained even when it comes live, or from the session's queue."""
        if client.protocol != MQTTv5:
            return client.subscribe(topic, 1)[1]
        options = SubscribeOptions(1, retainAsPublished=True)
        return client.subscribe(
            topic, options=options, properties=_number(COMMANDS) if self._numbered else None
        )[1]

    def _matching(self, topic: str) -> tuple[int, ...]:
        return tuple(_identifier(one) for one in self.filters if topic_matches_sub(_unshared(one), topic))


def _identifier(pattern: str) -> int:
    return crc32(pattern.encode()) % (COMMANDS - 1) + 1


def _unshared(pattern: str) -> str:
    return pattern.split("/", 2)[-1] if pattern.startswith("$share/") else pattern


def _number(number: int) -> Properties:
    properties = Properties(PacketTypes.SUBSCRIBE)  # type: ignore[no-untyped-call]
    properties.SubscriptionIdentifier = number
    return properties


@lru_cache(16)
def _numbers_in(packed: bytes) -> list[int]:
    properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
    try:
        properties.unpack(packed)  # type: ignore[no-untyped-call]
    except (MalformedPacket, ValueError):
        return []
    return getattr(properties, "SubscriptionIdentifier", [])
