"""Settings that have applied to nothing so far. A misspelt limit must not pass for one that is being kept."""

from collections.abc import Sequence

from edgeagent.settings import READING_KEYS, Limits, Settings, limit_of


class Unused:
    def __init__(self, settings: Settings) -> None:
        self._covers, tables = settings.covers, settings.streams
        # A table that only tells how to read may be meant for a stream that is joined into another.
        joins = any("join" in table for table in tables.values())
        self._patterns = {
            key for key, table in tables.items() if not (joins and table.keys() <= READING_KEYS.keys())
        }
        self._limits = {("#", key) for key in settings.limits}
        self._limits |= {
            (pattern, key) for pattern, table in tables.items() for key in table.get("limits", ())
        }

    def see(self, stream: str, channels: Sequence[str]) -> None:
        self._patterns = {pattern for pattern in self._patterns if not self._covers(pattern, stream)}
        self._limits -= {
            (pattern, key)
            for pattern, key in self._limits
            if self._covers(pattern, stream) and any(limit_of(name, {key: Limits()}) for name in channels)
        }

    def notes(self) -> list[str]:
        tables = [f'streams."{pattern}" matches no stream' for pattern in sorted(self._patterns)]
        keys = {key for pattern, key in self._limits if pattern not in self._patterns}
        return tables + [
            f'the limit of "{key}" matches no channel, so it is not checked' for key in sorted(keys)
        ]
