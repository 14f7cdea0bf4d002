"""The user's settings for reading a stream: channels to keep, where the time is, and what to join."""

from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from paho.mqtt.client import topic_matches_sub

from edgeagent.errors import InputError
from edgeagent.ingest import limits, names
from edgeagent.ingest.splits import Splits
from edgeagent.settings import Settings, StreamSettings
from edgeagent.text import fits


class Rules:
    """Shared by all streams that the same settings tables match."""

    def __init__(self, settings: StreamSettings) -> None:
        self.include = [pattern.casefold() for pattern in settings.include]
        self.ignore = [pattern.casefold() for pattern in settings.ignore]
        self.time_field = settings.time_field
        self.join, self.warmup = settings.join, settings.warmup
        self.limited = [pattern.casefold() for pattern in settings.limits]
        try:
            self.zone = ZoneInfo(settings.timezone) if settings.timezone else None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f'timezone: {settings.timezone!r} is unknown; give a name such as "Europe/Berlin" or "UTC"'
            ) from None
        self.judge = lru_cache(limits.NAMES)(self._judge)

    def _judge(self, channel: str) -> tuple[str | None, bool]:
        """Why the channel is left out, if it is, and whether an epoch as its value would make it a time."""
        name = channel.casefold()
        if self.ignores(channel):
            return "listed under ignore", False
        if name in self.include:  # naming a channel in full overrules the guess that it is metadata
            return None, False
        if self.include and not _matches(name, self.include):
            return "not listed under include", False
        return names.metadata(channel), names.may_be_time(channel)

    def ignores(self, channel: str) -> bool:
        return _matches(channel.casefold(), self.ignore)

    def limits_any(self, channels: tuple[str, ...]) -> bool:
        return bool(self.limited) and any(_matches(name.casefold(), self.limited) for name in channels)

    def includes_below(self, path: str) -> bool:
        return any(pattern.startswith(f"{path.casefold()}.") for pattern in self.include)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fits(name, pattern) for pattern in patterns)


class RuleBook:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.splits = settings, Splits()
        self._by_tables: dict[tuple[str, ...], Rules] = {}
        self.for_stream = lru_cache(limits.NAMES if settings.streams else 1000)(self._for_stream)
        for patterns in ((), *((pattern,) for pattern in settings.streams)):
            self._with_tables(patterns)  # a wrong time zone stops the start, not the first message

    def for_times(self, topic: str) -> Rules:
        """Times are read before the stream is known, so the topic stands in for it, or else its parent."""
        rules = self.for_stream(topic)
        if rules.time_field or rules.zone or not self._settings.streams:
            return rules
        return self.for_stream(topic.rpartition("/")[0])

    def _for_stream(self, name: str) -> Rules:
        tables, own = self._settings.streams, (self.splits.wholes.get(name, name), name)
        matching = (pattern for one in own for pattern in tables if topic_matches_sub(pattern, one))
        return self._with_tables(tuple(dict.fromkeys(matching)))

    def _with_tables(self, patterns: tuple[str, ...]) -> Rules:
        if patterns not in self._by_tables:
            self._by_tables[patterns] = Rules(self._settings.with_tables(list(patterns)))
        return self._by_tables[patterns]
