"""What ingest keeps across a restart."""

import logging
from math import inf

import msgspec

from edgeagent.api import Decoder
from edgeagent.ingest.health import Health
from edgeagent.ingest.members import Members
from edgeagent.ingest.roster import Roster
from edgeagent.ingest.stream import FINGERPRINTS

log = logging.getLogger(__name__)

VERSION = 1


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
    streams = [
        SavedStream(
            name,
            roster.on_trial.get(name),
            stream.channels,
            stream.health,
            stream.members,
            stream.count,
            stream.beats,
            stream.fingerprints[-FINGERPRINTS:].tobytes(),
        )
        for name, stream in roster.streams.items()
    ]
    states = {}
    for decoder in decoders:
        try:
            if state := bytes(decoder.save()):
                states[decoder.name] = state
        except Exception as error:
            log.warning("the %s decoder cannot save its state: %r", decoder.name, error)
    return msgspec.msgpack.encode((VERSION, Saved(streams, states)))


def restore(saved: bytes, roster: Roster, decoders: list[Decoder]) -> None:
    """State that cannot be read is left behind: all of it is learned again from traffic."""
    try:
        version, content = msgspec.msgpack.decode(saved, type=tuple[int, msgspec.Raw])
        if version != VERSION:
            raise ValueError(f"it has version {version}, and this edgeagent reads {VERSION}")
        state = msgspec.msgpack.decode(content, type=Saved)
    except ValueError as error:
        log.warning("saved rhythms and aliases are not used: %s", error)
        return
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
