"""Publishes files to a broker as their devices would have."""

import heapq
import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from edgeagent.alerts.message import moment
from edgeagent.files import ReadOptions, open_table
from edgeagent.ingest.objects import roles
from edgeagent.ingest.recording import read_sensor_messages
from edgeagent.mqtt.link import Link
from edgeagent.mqtt.topics import Publication, escaped
from edgeagent.offline.detect import log_notes
from edgeagent.rows import Rows

MOST_UNCONFIRMED = 100
PATIENCE_SECONDS = 30

Timed = tuple[float, Publication]


def table_messages(path: str, topic: str | None, reading: ReadOptions, qos: int) -> Iterator[Timed]:
    """A JSON object for each row, with the row's own time."""
    table, root = open_table(path, reading), topic or f"replay/{escaped(Path(path).stem)}"
    for pieces in table:
        own = [
            zip(
                piece.positions.tolist(),
                _row_messages(piece.rows, root + escaped(piece.rows.stream.removeprefix(path)), qos),
                strict=True,
            )
            for piece in pieces
        ]
        yield from (timed for _, timed in heapq.merge(*own, key=lambda entry: entry[0]))
    log_notes(path, table.notes)


def recorded_messages(path: str, prefix: str | None, qos: int) -> Iterator[Timed]:
    """A recording's sensor messages as they were sent, on their own topics or below `prefix`."""
    for topic, payload, _, arrival in read_sensor_messages(Path(path)):
        if not (topic and topic.isprintable() and set(topic).isdisjoint("+#")):
            topic = escaped(topic) or "replay"
        yield arrival, Publication(f"{prefix}/{topic}" if prefix else topic, payload, qos)


def publish_paced(link: Link, messages: Iterable[Timed], speed: float) -> int:
    """Keep the gaps between messages, `speed` times shorter; 0 leaves none. Returns how many were sent."""
    due, previous, sent = time.monotonic(), math.inf, 0
    for stamp, publication in messages:
        due += max(stamp - previous, 0) / speed if speed else 0
        previous = stamp
        if (wait := due - time.monotonic()) > 0:
            link.poll(wait)
        link.publish(publication)
        sent += 1
        _await_broker(link, MOST_UNCONFIRMED)
    _await_broker(link, 0)
    return sent


def _await_broker(link: Link, leaving: int) -> None:
    if not link.flush(PATIENCE_SECONDS, leaving):
        raise ConnectionError(f"{link.address}: {link.trouble or 'the broker stopped accepting messages'}")


def _row_messages(rows: Rows, topic: str, qos: int) -> Iterator[Timed]:
    for stamp, values in zip(rows.times.tolist(), rows.values, strict=True):
        readings = {
            name: value for name, value in zip(rows.channels, values.tolist(), strict=True) if value == value
        }
        payload = {"time": moment(stamp)} | readings if rows.timed else readings
        if roles(payload).value:  # it would be read as one channel of the topic's parent
            payload["schema"] = 1
        yield stamp, Publication(topic, msgspec.json.encode(payload), qos)
