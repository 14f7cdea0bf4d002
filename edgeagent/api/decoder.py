"""What a payload decoder is given, and how it hands over what it finds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(slots=True)
class Packet:
    """One MQTT message, parsed once for all decoders. Do not change it."""

    topic: str
    levels: list[str]  # the topic, split at each /
    payload: bytes
    json: Any  # the parsed payload; None if it is not JSON
    body: dict[str, Any]  # `json` if that is an object, else empty
    arrival: float  # epoch seconds


class Findings(ABC):
    """Takes what a decoder finds. The rules for numbers and metadata, and the user's settings, apply here."""

    @abstractmethod
    def reading(
        self, stream: str, channel: str, value: object, time: float | None = None, good: bool = True
    ) -> None:
        """One value as sent: a number, a bool, or text such as "21.5 °C" or "ON".

        `time` is epoch seconds, None for arrival time, or negative for that many seconds before arrival.
        `good` is False when the device says that the value is bad or uncertain.
        """

    @abstractmethod
    def fields(self, stream: str, fields: dict[str, Any], time: float | None = None) -> None:
        """A JSON object that is one row. Its channels are dotted key paths; a time key in it beats `time`."""

    @abstractmethod
    def value(self, stream: str, channel: str, value: object, time: float | None = None) -> None:
        """Like `reading`, for any JSON value: a list, an object, or `value` with unit, time and quality."""

    @abstractmethod
    def is_one_value(self, fields: dict[str, Any]) -> bool:
        """Whether an object is only `value` with unit, limits, time or quality."""

    @abstractmethod
    def time(self, sent: object) -> float | None:
        """Epoch seconds from an epoch of any unit or from ISO 8601 text; None if it is not usable."""

    @abstractmethod
    def skip(self, what: str, why: str) -> None:
        """Tell `edgeagent inspect` that a field, or with an empty `what` the message, is left out."""

    @abstractmethod
    def presence(self, stream: str, online: bool, below: bool = True) -> None:
        """A device came or went. With `below`, so did the streams up to two levels under it."""

    @abstractmethod
    def declare(self, stream: str) -> None:
        """This stream is a lasting device that reports on change and announces its own death."""

    @abstractmethod
    def unreadable(self, source: str, why: str | None, rebirth: tuple[str, bytes] | None = None) -> None:
        """List a source in the agent's status as unreadable, or with a `why` of None, take it off.

        `rebirth` is a topic and payload that would cure it, published only under `sparkplug_rebirth`.
        """


class Decoder:
    """Reads one payload format. One instance serves every topic."""

    name: ClassVar[str]
    # A format that other formats look like. It is asked last, and never remembered for a topic.
    fallback: ClassVar[bool] = False
    # True promises that it hands values over unchanged, and names them by topic and keys alone. The agent
    # then reads a topic's later messages of the same shape without calling `decode`.
    by_layout: ClassVar[bool] = False

    def ignores(self, levels: Sequence[str]) -> str | None:
        """Why this topic never holds sensor data, if so. The answer is remembered."""
        return None

    def decode(self, packet: Packet, found: Findings) -> bool:
        """Report the packet's content to `found`, or return False, having reported nothing, to pass it on."""
        return False

    def save(self) -> bytes:
        """Whatever must outlast a restart, with a version of its own."""
        return b""

    def restore(self, saved: bytes) -> None:
        """Take back what `save` returned."""


def device_stream(topic: str, *identity: object) -> str:
    """The topic plus each part of a device's identity that is not already one of its levels."""
    levels = topic.lower().replace(":", "").split("/")
    parts = (str(part) for part in identity if part is not None and part != "")
    return "/".join([topic, *(part for part in parts if part.lower().replace(":", "") not in levels)])
