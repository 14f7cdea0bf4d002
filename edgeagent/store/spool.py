"""Keeps the messages since the last commit where a crash of this process cannot reach them.

A broker sends only so many messages before it wants them acknowledged, and committing that often would wear
out an SD card. So messages are written here, unsynced, and then acknowledged. After each commit the file is
written over from its start, which mostly happens in the page cache.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import msgspec

from edgeagent.ingest import Message
from edgeagent.store.folder import open_private

VERSION = 1
HEADER = struct.Struct("<BQdII")  # version, batch, epoch offset, length, checksum


class Spool:
    def __init__(self, folder: Path) -> None:
        self._file = open_private(folder / "spool")
        self._batch = self.size = 0

    def recover(self, batch: int) -> Iterator[tuple[list[Message], float]]:
        """The messages that `batch` was to hold, each burst with what turns its arrivals into wall time."""
        self.start(batch)
        while len(header := self._file.read(HEADER.size)) == HEADER.size:
            version, its_batch, epoch_offset, length, checksum = HEADER.unpack(header)
            if (version, its_batch) != (VERSION, batch) or crc32(body := self._file.read(length)) != checksum:
                break
            self.size += HEADER.size + length
            yield msgspec.msgpack.decode(body, type=list[Message]), epoch_offset

    def start(self, batch: int) -> None:
        self._batch, self.size = batch, 0
        self._file.seek(0)

    def clear(self) -> None:
        self._file.truncate(0)
        self.start(self._batch)

    def write(self, messages: Sequence[Message], epoch_offset: float) -> None:
        body = msgspec.msgpack.encode(messages)
        with suppress(OSError):  # a full disk, which the next commit reports
            self._file.seek(self.size)
            self._file.write(HEADER.pack(VERSION, self._batch, epoch_offset, len(body), crc32(body)) + body)
        self.size += HEADER.size + len(body)

    def close(self) -> None:
        self._file.close()
