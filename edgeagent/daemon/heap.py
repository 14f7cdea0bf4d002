"""Keeps glibc from holding on to memory that was needed for a moment. Other C libraries lack these calls."""

import ctypes
from contextlib import suppress

M_ARENA_MAX = -8  # from malloc.h

_libc = ctypes.CDLL(None)


def share_between_threads() -> None:
    """Or each of the page's threads gets a heap of its own, as large as its largest answer needed."""
    with suppress(AttributeError):
        _libc.mallopt(M_ARENA_MAX, 1)


def trim() -> None:
    with suppress(AttributeError):
        _libc.malloc_trim(0)
