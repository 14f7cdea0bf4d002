"""A set of channel names, with what it takes to pack and fingerprint their values quickly."""

from functools import lru_cache
from struct import Struct
from zlib import crc32

from edgeagent.ingest.limits import NAMES

_CACHED_CHANNELS = 32


class Shape:
    __slots__ = ("names", "pack", "seed")

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.pack = Struct(f"{len(names)}d").pack
        self.seed = crc32(ascii(names).encode())  # unlike hash(), the same after a restart


_shared = lru_cache(NAMES)(Shape)
_shared_wide = lru_cache(100)(Shape)


def shape_of(names: tuple[str, ...]) -> Shape:
    return _shared(names) if len(names) <= _CACHED_CHANNELS else _shared_wide(names)
