"""The streams that were found to hold several devices or quantities, and the field that tells them apart."""

import msgspec

from edgeagent.api import device_stream

VERSION = 1
PARTS = 250  # of one stream; further names stay in the stream itself


class Split(msgspec.Struct):
    key: str
    parts: set[str] = set()  # none for quantities, which become channels


class Splits:
    def __init__(self) -> None:
        self.by_stream: dict[str, Split] = {}
        self.wholes: dict[str, str] = {}  # a part to the stream whose settings it takes
        self.changed = False  # since the last save

    def add(self, stream: str, key: str) -> None:
        self.by_stream[stream], self.changed = Split(key), True

    def part(self, stream: str, name: str) -> str:
        """The stream of one device."""
        part, parts = device_stream(stream, name), self.by_stream[stream].parts
        if part not in parts:
            if len(parts) >= PARTS:
                return stream
            parts.add(part)
            self.wholes[part], self.changed = stream, True
        return part

    def forget(self, name: str) -> None:
        """A split ends with its last part."""
        stream = self.wholes.pop(name, name)
        if split := self.by_stream.get(stream):
            split.parts.discard(name)
            if not split.parts:
                del self.by_stream[stream]
            self.changed = True

    def save(self) -> bytes:
        self.changed = False
        return msgspec.json.encode((VERSION, self.by_stream))

    def restore(self, saved: bytes | None) -> None:
        if saved:
            version, content = msgspec.json.decode(saved, type=tuple[int, msgspec.Raw])
            if version == VERSION:
                self.by_stream = msgspec.json.decode(content, type=dict[str, Split])
                self.wholes |= {part: name for name, split in self.by_stream.items() for part in split.parts}
