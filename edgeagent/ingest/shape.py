"""A set of channel names, with what it takes to pack and fingerprint their values quickly."""

from collections.abc import Callable
from functools import lru_cache
from struct import Struct
from zlib import crc32

from edgeagent.ingest.limits import NAMES

_CACHED_CHANNELS = 32


@lru_cache(200)
def _packer(count: int) -> Callable[..., bytes]:
    return Struct(f"{count}d").pack


class Shape:
    __slots__ = ("known", "names", "pack", "seed")

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names, self.known = names, frozenset(names)
        self.pack = _packer(len(names))
        self.seed = crc32(ascii(names).encode())  # unlike hash(), the same after a restart


_shared = lru_cache(NAMES // 4)(Shape)
_shared_wide = lru_cache(100)(Shape)


def shape_of(names: tuple[str, ...]) -> Shape:
    return _shared(names) if len(names) <= _CACHED_CHANNELS else _shared_wide(names)
