"""The tag map: which live stream and channel each column or tag of an export is."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from edgeagent.disk import typed_text
from edgeagent.errors import InputError
from edgeagent.files.names import matching
from edgeagent.files.source import printable, quoted
from edgeagent.settings import has_wildcard

EVERY_TAG = "*"
HEADINGS = ("tag", "stream", "channel", "file")


class Entry(NamedTuple):
    tag: str
    stream: str  # may hold {file} and {machine}
    channel: str = ""  # the tag's own name, if empty
    file: str = ""  # any file, if empty


class TagMap:
    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self.unused = dict.fromkeys(entries)

    def tags_in(self, path: str) -> tuple[str, ...]:
        """The tags to read of a file, or none for all."""
        tags = tuple(dict.fromkeys(entry.tag for entry in self._for_file(path)))
        if not tags:
            raise InputError(f"{path}: no line of the map is for this file")
        return () if EVERY_TAG in tags else tags

    def place(self, path: str, machine: str, tags: tuple[str, ...]) -> dict[str, dict[str, int]]:
        """For each stream, the column of each of its channels. A tag's own line wins over `*`."""
        named: dict[str, list[Entry]] = {}
        for entry in self._for_file(path):
            named.setdefault(entry.tag.casefold(), []).append(entry)
        streams: dict[str, dict[str, int]] = {}
        for column, tag in enumerate(tags):
            for entry in named.get(tag.casefold()) or named.get(EVERY_TAG, []):
                self.unused.pop(entry, None)
                stream, channel = _filled(entry.stream, path, machine), entry.channel or tag
                if (other := streams.setdefault(stream, {}).setdefault(channel, column)) != column:
                    raise InputError(
                        f"{path}: both {tags[other]} and {tag} are mapped to {channel} of {stream}"
                    )
        return streams

    def _for_file(self, path: str) -> Iterator[Entry]:
        names = (path, Path(path).name, Path(path).stem)
        return (entry for entry in self._entries if not entry.file or matching([entry.file], names))


def read_map(path: Path) -> TagMap:
    try:
        return TagMap(list(_entries(list(StringIO(typed_text(path))))))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _entries(lines: list[str]) -> Iterator[Entry]:
    top = next((at for at, line in enumerate(lines) if _mark(line)), None)
    if top is None:
        raise InputError("a map starts with the header tag,stream,channel")
    reader = csv.reader(lines[top:], delimiter=_mark(lines[top]), skipinitialspace=True)
    header = [cell.strip().lower() for cell in next(reader)]
    for row in reader:
        cells = {name: cell.strip() for name, cell in zip(header, row, strict=False) if name in HEADINGS}
        if not any(cells.values()) or row[0].startswith("# "):
            continue
        if not (cells.get("tag") and cells.get("stream")):
            raise InputError(f"line {top + reader.line_num} needs a tag and a stream")
        yield Entry(**cells | {"tag": printable(cells["tag"])})


def _mark(line: str) -> str:
    """The separator, if the line is the header."""
    cells = {mark: {cell.strip(' "\r\n') for cell in line.lower().split(mark)} for mark in ",;\t"}
    return next((mark for mark, own in cells.items() if {"tag", "stream"} <= own), "")


def _filled(stream: str, path: str, machine: str) -> str:
    if has_wildcard(stream):
        raise InputError(f"{quoted(stream)} is a filter; name one stream, or use {{file}} or {{machine}}")
    if re.search(r"\{[A-Za-z_]+\}", stream.replace("{file}", "").replace("{machine}", "")):
        raise InputError(f"{quoted(stream)}: the only placeholders are {{file}} and {{machine}}")
    if machine and "{machine}" not in stream:
        raise InputError(f"{path} holds several machines, so put {{machine}} in the stream {quoted(stream)}")
    if not machine and "{machine}" in stream:
        raise InputError(f"{path} holds one machine only, so name its stream without {{machine}}")
    return stream.replace("{file}", Path(path).stem).replace("{machine}", machine)
