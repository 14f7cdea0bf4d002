"""The file that `edgeagent record` writes: a version line, then one JSON message per line."""

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import msgspec
from paho.mqtt.client import topic_matches_sub

from edgeagent.errors import InputError
from edgeagent.ingest import limits, values
from edgeagent.ingest.harvest import Message
from edgeagent.ingest.ingest import Ingest
from edgeagent.ingest.reader import Reader
from edgeagent.rows import Rows
from edgeagent.settings import Settings

VERSION = 1
LONGEST_LINE = 32 << 20  # room for the largest payload with every byte escaped
BATCH = 2000
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Line(msgspec.Struct, omit_defaults=True):
    edgeagent_recording: int | None = None  # the version; a line that has it holds no message
    topic: str | None = None
    payload: Any = msgspec.UNSET
    payload_base64: str | None = None
    retain: bool | Literal[0, 1] = False
    arrival: Annotated[float, msgspec.Meta(ge=0, le=1e10)] | None = None  # epoch seconds
    # `mosquitto_sub -F %j` writes these two.
    tst: str | float | None = None
    payloadlen: int | None = None

    def arrived(self) -> float | None:
        if self.arrival is not None or self.tst is None:
            return self.arrival
        # Some versions of mosquitto_sub put a Z between the local time and its offset.
        text = str(self.tst).replace("Z+", "+").replace("Z-", "-")
        if (arrival := values.epoch(text, UTC)) is None:
            raise ValueError('"tst" is not a time in the years 2000 to 2199')
        return arrival

    def content(self) -> bytes:
        if self.payloadlen == 0:
            return b""
        if self.payload_base64 is not None:
            return b64decode(self.payload_base64, validate=True)
        if self.payload is msgspec.UNSET:
            raise ValueError('no "payload" or "payload_base64"')
        return (self.payload if isinstance(self.payload, str) else json.dumps(self.payload)).encode()


_decode = msgspec.json.Decoder(Line).decode


def create(path: Path) -> BinaryIO:
    """Start a recording that only its owner can read: a broker's traffic can hold secrets."""
    try:
        file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    file.write(msgspec.json.encode(Line(edgeagent_recording=VERSION)) + b"\n")
    return file


def encode(message: Message) -> bytes:
    """One line, for a message whose arrival is in epoch seconds."""
    topic, payload, retained, arrival = message
    line = Line(topic=topic, retain=retained, arrival=round(arrival, 6))
    try:
        line.payload = payload.decode()
    except UnicodeDecodeError:
        line.payload_base64 = b64encode(payload).decode()
    return msgspec.json.encode(line) + b"\n"


def is_recording(path: Path) -> bool:
    """Whether the file starts with a version line or a message."""
    try:
        line = _decode(next(_lines(path))[1])
    except (InputError, StopIteration, ValueError, RecursionError):
        return False
    has_payload = line.payload is not msgspec.UNSET or line.payload_base64 is not None
    return line.edgeagent_recording is not None or (line.topic is not None and has_payload)


def read_messages(path: Path, topics: Sequence[str] = ("#",), spacing: float = 1) -> Iterator[Message]:
    """The messages, with arrival in epoch seconds. One without it comes `spacing` after the one before."""
    arrival = -spacing
    wanted = lru_cache(limits.NAMES)(lambda topic: any(topic_matches_sub(one, topic) for one in topics))
    for number, text in _lines(path):
        try:
            line = _decode(text)
            if line.edgeagent_recording not in (None, VERSION):
                raise ValueError(
                    f"recording version {line.edgeagent_recording}; this edgeagent reads {VERSION}"
                )
            if line.topic is not None:
                arrival = arrival + spacing if (stated := line.arrived()) is None else stated
                if "#" in topics or wanted(line.topic):
                    yield line.topic, line.content(), bool(line.retain), arrival
            elif line.edgeagent_recording is None:
                raise ValueError('no "topic"')
        except (ValueError, RecursionError) as error:
            if number > 1 and "truncated" in str(error) and not text.endswith("\n"):
                return  # the recorder was killed in the middle of a line
            raise InputError(f"{path}, line {number}: not an MQTT message: {error}") from None


def read_rows(path: Path, settings: Settings | None = None) -> Iterator[list[Rows]]:
    """The rows that the daemon would have made of this traffic, a batch at a time."""
    settings = settings or Settings()
    ingest, messages = Ingest(settings), read_messages(path)
    # These rows are judged by their stream's name alone, so a part could not take its topic's table.
    ingest.sorter.filters += settings.streams
    held: list[Rows] = []  # of streams that may yet be split
    while batch := list(islice(messages, BATCH)):
        harvest, watched = ingest.read(batch, batch[-1][3], 0.0, True), ingest.sorter.watches
        runs = [rows for rows in held if rows.stream not in harvest.dropped] + harvest.rows
        held = [rows for rows in runs if rows.stream in watched]
        if ready := [rows for rows in runs if rows.stream not in watched]:
            yield ready
    if ready := held + ingest.finish():
        yield ready


def read_sensor_messages(path: Path) -> Iterator[Message]:
    """Only what devices said live: sending a recorded command again would work real machinery."""
    reader = Reader.of(Settings())
    for message in read_messages(path):
        topic, payload, retained, arrival = message
        with suppress(limits.Refused):
            if not retained and not (route := reader.route(topic)).ignored:
                found, _ = reader.decode(route, topic, payload, arrival)
                if found.samples or found.failed or found.presences or found.declared:
                    yield message


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open("rb") as file:
            for number, text in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
                if len(text) == LONGEST_LINE:
                    raise InputError(f"{path}, line {number}: longer than {LONGEST_LINE >> 20} MiB")
                if (content := text.removeprefix(BYTE_ORDER_MARK)).strip():
                    yield number, content.decode(errors="replace")  # mosquitto_sub copies binary as it is
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
