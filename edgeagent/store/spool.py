"""Keeps the messages since the last commit where a crash of this process cannot reach them.

A broker sends only so many messages before it wants them acknowledged, and committing that often would wear
out an SD card. So messages are written here, unsynced, and then acknowledged. Once all are committed the file
is written over from its start, in a new lap, which mostly happens in the page cache.
"""

import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import msgspec

from edgeagent.ingest import Message
from edgeagent.store.folder import open_private

VERSION = 1
HEADER = struct.Struct("<BQdII")  # version, lap, epoch offset, length, checksum
MARK = struct.Struct("<QQ")  # lap, position


class Spool:
    def __init__(self, folder: Path, mark: bytes | None) -> None:
        """`mark` is what `mark` returned for the last commit."""
        self._file = open_private(folder / "spool")
        self._lap, self._taken = MARK.unpack(mark) if mark else (0, 0)
        self.size: int = self._taken
        self.size += sum(HEADER.size + len(body) for body, _ in self._waiting())

    def recover(self) -> Iterator[tuple[list[Message], float]]:
        """What the last run left uncommitted, each burst with what turns its arrivals into wall time."""
        for body, epoch_offset in self._waiting():
            self._taken += HEADER.size + len(body)
            yield msgspec.msgpack.decode(body, type=list[Message]), epoch_offset

    def write(self, messages: Sequence[Message], epoch_offset: float) -> None:
        body = msgspec.msgpack.encode(messages)
        frame = HEADER.pack(VERSION, self._lap, epoch_offset, len(body), crc32(body)) + body
        with suppress(OSError):  # a full disk, which the next commit reports
            os.pwrite(self._file.fileno(), frame, self.size)
        self.size += len(frame)

    def taken(self) -> None:
        """Every message so far has been scored, so that the next commit covers it."""
        self._taken = self.size

    def mark(self) -> bytes:
        """Where the uncommitted messages start, once the commit that is under way is done."""
        return MARK.pack(self._lap + 1, 0) if self._taken == self.size else MARK.pack(self._lap, self._taken)

    def advance(self) -> None:
        if self._taken == self.size:
            self._lap, self._taken, self.size = self._lap + 1, 0, 0

    def close(self) -> None:
        if not self.size:
            self._file.truncate(0)
        self._file.close()

    def _waiting(self) -> Iterator[tuple[bytes, float]]:
        self._file.seek(self._taken)
        while len(header := self._file.read(HEADER.size)) == HEADER.size:
            version, lap, epoch_offset, length, checksum = HEADER.unpack(header)
            if (version, lap) != (VERSION, self._lap) or crc32(body := self._file.read(length)) != checksum:
                return
            yield body, epoch_offset
