"""What ingest keeps across a restart."""

import logging
import zlib
from math import inf

import msgspec

from edgeagent.api import Decoder
from edgeagent.ingest.health import Health
from edgeagent.ingest.members import Members
from edgeagent.ingest.roster import Roster
from edgeagent.ingest.stream import FINGERPRINTS, Stream

log = logging.getLogger(__name__)

VERSION = 2  # a list of compressed parts; version 1 was one plain part
STREAMS_AT_ONCE = 200  # so that saving needs little memory


class SavedStream(msgspec.Struct, array_like=True):
    name: str
    announced: bool | None
    channels: tuple[str, ...]
    health: Health
    members: Members | None
    count: int
    beats: int
    fingerprints: bytes


class Saved(msgspec.Struct):
    streams: list[SavedStream]
    decoders: dict[str, bytes]


def save(roster: Roster, decoders: list[Decoder]) -> bytes:
    states = {}
    for decoder in decoders:
        try:
            if state := bytes(decoder.save()):
                states[decoder.name] = state
        except Exception as error:
            log.warning("the %s decoder cannot save its state: %r", decoder.name, error)
    streams, parts = list(roster.streams.values()), [_part([], states)]
    for first in range(0, len(streams), STREAMS_AT_ONCE):
        parts.append(_part([_entry(roster, one) for one in streams[first : first + STREAMS_AT_ONCE]], {}))
    return msgspec.msgpack.encode((VERSION, parts))


def _entry(roster: Roster, stream: Stream) -> SavedStream:
    return SavedStream(
        stream.name,
        roster.on_trial.get(stream.name),
        stream.channels,
        stream.health,
        stream.members,
        stream.count,
        stream.beats,
        stream.fingerprints[-FINGERPRINTS:].tobytes(),
    )


def _part(streams: list[SavedStream], decoders: dict[str, bytes]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(Saved(streams, decoders)), 1)


def restore(saved: bytes, roster: Roster, decoders: list[Decoder]) -> None:
    """State that cannot be read is left behind: all of it is learned again from traffic."""
    try:
        version, content = msgspec.msgpack.decode(saved, type=tuple[int, msgspec.Raw])
        if version > VERSION:
            raise ValueError(f"it has version {version}, and this edgeagent reads {VERSION}")
        parts = (
            [content]
            if version == 1
            else map(zlib.decompress, msgspec.msgpack.decode(content, type=list[bytes]))
        )
        for part in parts:
            _restore_part(msgspec.msgpack.decode(part, type=Saved), roster, decoders)
    except (ValueError, zlib.error) as error:
        log.warning("saved rhythms and aliases are not used: %s", error)


def _restore_part(state: Saved, roster: Roster, decoders: list[Decoder]) -> None:
    for entry in state.streams:
        stream = roster.enter(entry.name, entry.announced)
        stream.widen(entry.channels)
        stream.health, stream.count, stream.beats = entry.health, entry.count, entry.beats
        stream.members, stream.count_at_beat, stream.newest = entry.members, entry.count, inf
        stream.count_at_start = entry.count
        stream.fingerprints.frombytes(entry.fingerprints)
    for decoder in decoders:
        try:
            if decoder.name in state.decoders:
                decoder.restore(state.decoders[decoder.name])
        except Exception as error:
            log.warning("the %s decoder cannot restore its state: %r", decoder.name, error)
