"""A connection that keeps itself up, driven from the caller's own thread.

With no network thread there is no lock to deadlock on and no callback that can die unseen, and messages
are read in bursts, which costs less than half of waking for each.
"""

import logging
import secrets
import time
from collections.abc import Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.reasoncodes import ReasonCode

from edgeagent.errors import InputError
from edgeagent.ingest.harvest import Message
from edgeagent.mqtt.client import new_client
from edgeagent.mqtt.topics import Publication
from edgeagent.settings import Broker

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 10.0
GATHER_SECONDS = 0.02
# A broker sends only about 20 QoS 1 messages before it waits for our acknowledgements.
WINDOW_FILLING = 10
MOST_PER_POLL = 20_000


class Link:
    def __init__(self, broker: Broker, filters: Sequence[str] = (), will: Publication | None = None) -> None:
        self._client, self.address = new_client(broker, f"edgeagent-{secrets.token_hex(6)}")
        self._filters = filters
        self._inbox: list[Message] = []
        self._windowed = 0
        self._retry_at, self._retry_seconds = 0.0, FIRST_RETRY_SECONDS
        self._unconfirmed = 0
        self.ready = False  # connected and subscribed
        self.connections = 0
        self.trouble: str | None = None  # why the link is down
        if will:
            self._client.will_set(*will)
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._client.on_disconnect = self._on_disconnect
        self._client.on_message = self._on_message
        self._client.on_publish = self._on_publish

    def poll(self, seconds: float) -> list[Message]:
        """Keep the link going for this long, and return the messages that came."""
        deadline = time.monotonic() + seconds
        while len(self._inbox) < MOST_PER_POLL:
            self._turn(max(deadline - time.monotonic(), 0))
            if time.monotonic() >= deadline:
                break
        messages, self._inbox = self._inbox, []
        return messages

    def require(self, seconds: float = 10) -> None:
        """Connect now or say why not, for commands that a person is waiting on."""
        deadline = time.monotonic() + seconds
        while not self.ready:
            if self.trouble or time.monotonic() > deadline:
                raise InputError(f"{self.address}: {self.trouble or 'no answer from an MQTT broker'}")
            self._turn(0.05)

    def publish(self, publication: Publication) -> MQTTMessageInfo:
        """At QoS 1, a message waits in memory while the link is down."""
        self._unconfirmed += 1
        info = self._client.publish(*publication)
        self._unconfirmed -= bool(info.rc and not publication.qos)
        return info

    def flush(self, seconds: float, leaving: int = 0) -> bool:
        """Wait until no more than `leaving` publications are unconfirmed. Returns whether that happened."""
        deadline = time.monotonic() + seconds
        while self._unconfirmed > leaving and time.monotonic() < deadline:
            self._turn(0.05)
        return self._unconfirmed <= leaving

    def close(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()

    def _turn(self, seconds: float) -> None:
        if self._client.socket() is None:
            self._connect(seconds)
            return
        start, self._windowed = len(self._inbox), 0
        failed = self._client.loop(seconds)
        count = start
        while not failed and count < (count := len(self._inbox)) < MOST_PER_POLL:
            failed = self._client.loop_read()
        if self._client.want_write():
            self._client.loop_write()
        if count > start and self._windowed < WINDOW_FILLING:
            time.sleep(min(GATHER_SECONDS, seconds))

    def _connect(self, seconds: float) -> None:
        if (wait := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(wait, seconds))
            return
        try:
            self._client.reconnect()
        except (OSError, UnicodeError) as error:
            self._complain(f"cannot connect: {getattr(error, 'strerror', None) or error}")
        self._retry_at = time.monotonic() + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)

    def _complain(self, trouble: str) -> None:
        self.ready, self.trouble = False, trouble

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self._complain(f"the broker refused the login ({reason}); check the username and password")
        elif self._filters:
            # QoS 2 would gain nothing: paho acknowledges it before we have seen the message.
            client.subscribe([(pattern, 1) for pattern in self._filters])
        else:
            self._on_subscribe(client, None, 0, [], None)

    def _on_subscribe(
        self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], properties: Any
    ) -> None:
        for pattern, reason in zip(self._filters, reasons, strict=False):
            if reason.is_failure:
                log.error("the broker refused the subscription to %s; check its access rules", pattern)
        self.ready, self.trouble, self._retry_seconds = True, None, FIRST_RETRY_SECONDS
        self.connections += 1

    def _on_disconnect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if self.ready:
            self._complain("the connection was lost")
        elif not self.trouble:
            self._complain("the connection was closed at once; check the port, and whether it needs TLS")

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        try:
            self._inbox.append((message.topic, bytes(message.payload), message.retain, time.monotonic()))
        except UnicodeDecodeError:
            self._inbox.append(("(not UTF-8)", b"", False, time.monotonic()))
        self._windowed += message.qos

    def _on_publish(self, client: Client, _: Any, mid: int, reason: ReasonCode, properties: Any) -> None:
        self._unconfirmed -= 1
