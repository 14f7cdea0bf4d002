"""The keys of the settings file, and their defaults."""

import socket
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace
from paho.mqtt.client import topic_matches_sub

from edgeagent.settings.checks import convert
from edgeagent.text import fits


class Section(Struct, frozen=True, kw_only=True):
    pass


class Limits(Section, frozen=True):
    low: float = float("-inf")
    high: float = float("inf")

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise ValueError("low is above high")


def limit_of(channel: str, limits: Mapping[str, Limits]) -> Limits | None:
    """The last that names the channel, in any case or with shell wildcards."""
    for key, limit in reversed(list(limits.items())):
        if fits(channel, key):
            return limit
    return None


class StreamSettings(Section, frozen=True):
    """How one stream is read and judged."""

    detector: str = "auto"
    model: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    warmup: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    sensitivity: Annotated[float, Meta(gt=0, le=100)] = 1.0
    adopt: bool = True
    include: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    limits: dict[str, Limits] = field(default_factory=dict)
    time_field: str | None = None
    timezone: str | None = None
    join: str | None = None


class Broker(Section, frozen=True):
    url: str = "mqtt://localhost:1883"
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    protocol: Literal["auto", "5", 5, "3.1.1"] = "auto"
    client_id: Annotated[str, Meta(min_length=1)] | None = None


class Training(Section, frozen=True):
    cpu_share: Annotated[float, Meta(gt=0, le=1)] = 0.25  # of one core, on average
    least_free_mb: Annotated[int, Meta(ge=0)] = 700


class Storage(Section, frozen=True):
    max_mb: Annotated[int, Meta(ge=20)] = 1000
    history_days: Annotated[float, Meta(ge=0)] = 35
    alert_days: Annotated[float, Meta(gt=0)] = 400
    commit_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30

    @property
    def max_bytes(self) -> int:
        return self.max_mb * 10**6


class Route(Section, frozen=True):
    """Which alerts go to one sink."""

    url: str | None = None
    url_file: str | None = None
    sink: str | None = None  # by default the URL tells
    options: dict[str, Any] = field(default_factory=dict)
    severity: Literal["warning", "critical"] = "warning"
    topics: Annotated[tuple[str, ...], Meta(min_length=1)] = ("#",)
    gather_seconds: Annotated[float, Meta(ge=0, le=3600)] = 10
    remind_minutes: Annotated[float, Meta(ge=0)] = 240

    def __post_init__(self) -> None:
        if self.url and self.url_file:
            raise ValueError("give url or url_file, not both")


class Settings(StreamSettings, frozen=True):
    """The whole file. Stream settings at its top level hold for every stream."""

    name: Annotated[str, Meta(min_length=1, max_length=100)] = field(default_factory=socket.gethostname)
    topics: tuple[str, ...] = ("#",)
    state_dir: str | None = None
    web: str = "127.0.0.1:8783"
    web_hosts: tuple[str, ...] = ()  # further names that the page answers to
    device: Literal["cpu", "cuda"] = "cpu"
    max_streams: Annotated[int, Meta(ge=1)] = 10_000
    sparkplug_rebirth: bool = False
    home_assistant: bool = False
    home_assistant_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z")] = "homeassistant"
    score_seconds: Annotated[float, Meta(gt=0)] | None = None
    heartbeat_seconds: Annotated[float, Meta(ge=2)] = 60
    notify: dict[str, Route] = field(default_factory=dict)
    broker: Broker = Broker()
    storage: Storage = Storage()
    training: Training = Training()
    streams: dict[str, dict[str, Any]] = field(default_factory=dict)  # topic filter to overrides

    def for_stream(self, name: str, whole: str | None = None) -> StreamSettings:
        """The top-level settings under each table that covers the stream, later ones winning.

        The tables of the `whole` that it was split from come first.
        """
        covering = (key for one in (whole or name, name) for key in self.streams if self.covers(key, one))
        return self.with_tables(list(dict.fromkeys(covering)))

    def covers(self, pattern: str, name: str) -> bool:
        """Whether the filter matches the stream, or its table joins others into it."""
        return topic_matches_sub(pattern, name) or self.streams.get(pattern, {}).get("join") == name

    def judged_by(self, **choice: Any) -> "Settings":
        """With this detector or model, and these other keys, for every stream, whatever the tables say."""
        choice = ANOTHER_DETECTOR | choice
        tables = {
            pattern: {key: value for key, value in table.items() if key not in choice}
            for pattern, table in self.streams.items()
        }
        return replace(self, streams=tables, **choice)

    def with_tables(self, patterns: list[str]) -> StreamSettings:
        merged = {key: getattr(self, key) for key in StreamSettings.__struct_fields__}
        for pattern in patterns:
            table = self.streams[pattern]
            if table.keys() & {"detector", "model"}:
                merged |= ANOTHER_DETECTOR
            checked = convert(table, StreamSettings, f'streams."{pattern}".')
            limits = merged["limits"] | checked.limits  # one channel's limit never lifts another's
            merged |= {key: getattr(checked, key) for key in table} | {"limits": limits}
        return StreamSettings(**merged)


# Choosing a detector or model drops the choice, and the options, that it overrides.
ANOTHER_DETECTOR: dict[str, Any] = {"detector": "auto", "model": None, "options": {}}
# The stream settings that bear on reading and not on judging, with their defaults.
READING_KEYS: dict[str, Any] = {
    "include": (),
    "ignore": (),
    "time_field": None,
    "timezone": None,
    "join": None,
}
