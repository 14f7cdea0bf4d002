"""One stream as bytes, and back. It knows no array by name, so detectors and the engine may change theirs."""

import hashlib
from functools import lru_cache
from math import prod
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.alerts.lifecycle import Lifecycle
from edgeagent.alerts.message import Alert
from edgeagent.engine.engine import Engine
from edgeagent.engine.group import Saved
from edgeagent.engine.profile import Profile
from edgeagent.engine.stream import Stream

VERSION = 1

Layout = list[tuple[str, str, str, tuple[int, ...]]]  # bank, name, type and shape of each array


class Snapshot(msgspec.Struct):
    timed: bool
    channels: tuple[str, ...]
    offered: tuple[str, ...]
    lifecycle: Lifecycle
    open: list[Alert]
    layout: Layout
    arrays: bytes


@lru_cache(64)
def identity(profile: Profile) -> str:
    """What a stream's state is good for: this detector, in this version, with this model."""
    detector, digest = profile.detector, hashlib.sha256(repr(profile.channels).encode())
    for _, array in sorted(profile.calibration.items()):
        digest.update(array.tobytes())
    model = f"/{profile.bundle or digest.hexdigest()[:16]}" if profile.channels else ""
    return f"{detector.name}/{detector.state_version}{model}"


def save(engine: Engine, stream: Stream) -> bytes:
    saved = engine.group_of(stream).read(stream)
    snapshot = Snapshot(
        stream.timed,
        stream.channels,
        tuple(stream.offered),
        stream.watch.lifecycle,
        list(stream.watch.open.values()),
        _layout(saved),
        b"".join([array.tobytes() for bank in saved.values() for array in bank.values()]),
    )
    body = msgspec.msgpack.encode(snapshot)
    return msgspec.msgpack.encode((VERSION, crc32(body), body))


def record(engine: Engine, stream: Stream, batch: int) -> tuple[str, str, int, bytes]:
    """A row for the store."""
    return stream.name, identity(stream.profile), batch, save(engine, stream)


def read(content: bytes) -> Snapshot:
    version, checksum, body = msgspec.msgpack.decode(content, type=tuple[int, int, memoryview])
    if version != VERSION or crc32(body) != checksum:
        raise ValueError("it is damaged" if version == VERSION else f"it has version {version}")
    return msgspec.msgpack.decode(body, type=Snapshot)


def restore(engine: Engine, name: str, content: bytes) -> None:
    """Add a stream to the engine. An array that the snapshot lacks starts anew.

    Raises ValueError, having added nothing, if the snapshot will not do.
    """
    snapshot = read(content)
    stream = engine.enter(name, snapshot.timed)
    stream.channels, stream.offered = snapshot.channels, dict.fromkeys(snapshot.offered)
    try:
        group = engine.group_of(stream)
        group.add(stream, saved := _arrays(snapshot))
        if any(
            saved.get(bank, {}).get(name, array).shape != array.shape
            for bank, name, array in _each(group.read(stream))
        ):
            raise ValueError("its arrays have other shapes now")
    except Exception as error:  # a detector's `start` may raise anything
        engine.forget(name, 0)
        raise ValueError(str(error)) from error
    stream.watch.lifecycle = snapshot.lifecycle
    stream.watch.open = {alert.kind: alert for alert in snapshot.open}


def _layout(saved: Saved) -> Layout:
    return [(bank, name, array.dtype.str, array.shape) for bank, name, array in _each(saved)]


def _each(saved: Saved) -> list[tuple[str, str, NDArray[Any]]]:
    return [(bank, name, array) for bank, arrays in saved.items() for name, array in arrays.items()]


def _arrays(snapshot: Snapshot) -> Saved:
    saved: Saved = {}
    offset = 0
    for bank, name, kind, shape in snapshot.layout:
        array = np.frombuffer(snapshot.arrays, kind, prod(shape), offset).reshape(shape)
        saved.setdefault(bank, {})[name] = array
        offset += array.nbytes
    return saved
