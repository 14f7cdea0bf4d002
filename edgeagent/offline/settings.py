"""What the settings file, which speaks of topics, means for files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.files import ReadOptions
from edgeagent.ingest.recording import is_recording
from edgeagent.settings import Settings


def reading_for(path: str, settings: Settings, reading: ReadOptions) -> ReadOptions:
    if _is_recording(path):
        return replace(reading, settings=settings)
    stream = settings.for_stream(path)
    return replace(
        reading,
        ignore=reading.ignore + stream.ignore,
        include=reading.include or stream.include,
        time_column=reading.time_column or stream.time_field,
        timezone=reading.timezone or stream.timezone,
    )


def for_files(settings: Settings, paths: Sequence[str]) -> Settings:
    """A recorded device is the stream PATH/STREAM, and is judged by the tables that match STREAM."""
    recordings = [path for path in paths if settings.streams and _is_recording(path)]
    tables: dict[str, dict[str, Any]] = {}
    for pattern, table in settings.streams.items():
        for prefix in ("", *(f"{path}/" for path in recordings)):
            joined = {"join": prefix + table["join"]} if table.get("join") else {}
            tables[prefix + pattern] = tables.pop(prefix + pattern, {}) | table | joined
    return msgspec.structs.replace(settings, streams=tables)


def _is_recording(path: str) -> bool:
    return Path(path).is_file() and is_recording(Path(path))  # looking into a pipe would wait, or drain it
