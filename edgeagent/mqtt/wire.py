"""paho's client, with arriving messages read in bulk. The one place that leans on paho's private names.

paho reads each packet in three system calls and makes objects of it, which costs more than scoring it. It
also holds a payload of any size, and drops the connection over a property that it dislikes, so that one such
message would block a persistent session for good. All other packets are still paho's to handle.
"""

import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import PUBACK, PUBLISH, Client, MQTTv5
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.exception import MalformedPacket

from edgeagent.ingest.harvest import Message
from edgeagent.ingest.limits import PAYLOAD_BYTES

READ_BYTES = 65_536
LONGEST_PACKET = PAYLOAD_BYTES + 2**17  # the rest is skipped; what is left is still over the payload limit
QOS, RETAIN = 0x06, 0x01


class Wire(Client):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.arrived: list[Message] = []
        self.owed: list[bytes] = []  # packet ids to acknowledge
        self.bytes_read = 0
        self.wants: Callable[[str, bytes], bool] | None = None  # given the topic and the packed properties
        self._buffer = bytearray()
        self._needed = self._skipping = 0

    def loop(self, timeout: float = 1.0) -> MQTTErrorCode:
        """Without the loopback connection through which paho lets other threads wake it."""
        return self._loop(timeout)

    def acknowledge(self) -> None:
        head = bytes([PUBACK, 2])
        self._packet_queue(PUBACK, head + head.join(self.owed), 0, 1)
        self.owed = []

    def _packet_read(self) -> MQTTErrorCode:
        try:
            data = self._sock_recv(READ_BYTES)
        except BlockingIOError:
            return MQTTErrorCode.MQTT_ERR_AGAIN
        except OSError:
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        if not data:
            return MQTTErrorCode.MQTT_ERR_CONN_LOST
        self._last_bytes_received = now = time.monotonic()
        self.bytes_read += len(data)
        skipped = min(self._skipping, len(data))
        self._skipping -= skipped
        self._buffer += data[skipped:]
        if self._buffer and len(self._buffer) >= self._needed:
            try:
                if failure := self._split(bytes(self._buffer), now):
                    return failure
            except (IndexError, MalformedPacket):
                return MQTTErrorCode.MQTT_ERR_PROTOCOL
        return MQTTErrorCode.MQTT_ERR_AGAIN  # or paho would read on, once for each unconfirmed publication

    def _split(self, data: bytes, now: float) -> MQTTErrorCode:
        at, size, self._needed = 0, len(data), 0
        while at < size:
            try:
                length, start = _number(data, at + 1)
            except IndexError:
                break
            if (end := start + min(length, LONGEST_PACKET)) > size:
                self._needed = end - at
                break
            if data[at] & 0xF0 == PUBLISH:
                self._take(data[at], data, start, end, now)
            else:
                self._in_packet.update({"command": data[at], "packet": bytearray(data[start:end])})
                if (failure := self._packet_handle()) or self.socket() is None:
                    return failure
            at = start + length
        del self._buffer[:at]
        self._skipping = max(at - size, 0)
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _take(self, flags: int, data: bytes, start: int, end: int, now: float) -> None:
        at = start + 2 + (data[start] << 8 | data[start + 1])
        topic, properties = data[start + 2 : at].decode(errors="replace"), b""
        if flags & QOS:  # never 2, as we do not subscribe to that
            self.owed.append(data[at : (at := at + 2)])
        if self._protocol == MQTTv5:
            length, after = _number(data, at)
            properties = data[at : (at := after + length)]
        if self.wants is None or self.wants(topic, properties):
            self.arrived.append((topic, data[at:end], bool(flags & RETAIN), now))


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A variable byte integer, and where it ends."""
    if (number := data[at]) < 0x80:
        return number, at + 1
    number &= 0x7F
    for place in (1, 2, 3):
        number |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            return number, at + place + 1
    raise MalformedPacket("a length of more than four bytes")
