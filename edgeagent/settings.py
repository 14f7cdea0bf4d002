"""The settings file: its keys, their defaults, and errors that say which key is wrong."""

import re
import socket
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field
from paho.mqtt.client import topic_matches_sub

from edgeagent.errors import InputError

S = TypeVar("S", bound=Struct)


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
    name = channel.casefold()
    for key, limit in reversed(list(limits.items())):
        if name == (key := key.casefold()) or fnmatchcase(name, key):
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

    def for_stream(self, name: str) -> StreamSettings:
        """The top-level settings under each table that matches or joins the stream, later ones winning."""
        return self.with_tables(
            [
                pattern
                for pattern, table in self.streams.items()
                if topic_matches_sub(pattern, name) or table.get("join") == name
            ]
        )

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
PATH_KEYS = ("model", "state_dir", "password_file", "ca_file", "cert_file", "key_file", "url_file")


def load_settings(path: Path | None = None, **overrides: Any) -> Settings:
    """Read the file, if any, under the command line's options. None means that an option was not given."""
    table = _read_table(path) if path else {}
    given = {key: value for key, value in overrides.items() if value is not None}
    if given.keys() & {"detector", "model"} and table.keys() & {"detector", "model"}:
        table |= ANOTHER_DETECTOR
    for key, value in given.items():
        table[key] = table.get(key, {}) | value if isinstance(value, dict) else value
    return _checked(table)


def convert(table: Mapping[str, Any], kind: type[S], where: str = "") -> S:
    """Check a table against a struct, suggesting the nearest key for an unknown one."""
    _refuse_unknown_keys(table, msgspec.inspect.type_info(kind), where)
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        place = (where + key.rstrip("`")).rstrip(".")
        raise InputError(f"{place}: {problem}" if place else problem) from None


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word.lower(), known, n=1)
    return f'did you mean "{close[0]}"?' if close else f"known: {', '.join(known) or 'none'}"


def _read_table(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
        _checked(table)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_character_at(str(error), text)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # A service's working folder is nothing that its user thinks about, so paths start from the file.
    named = [*table.get("streams", {}).values(), *table.get("notify", {}).values()]
    for section in (table, table.get("broker", {}), *named):
        for key in section.keys() & PATH_KEYS:
            section[key] = str(path.parent / Path(section[key]).expanduser())
    return table


def _character_at(problem: str, text: str) -> str:
    """It may be invisible, as a no-break space is. The whole line could hold a password."""
    place = re.search(r"line (\d+), column (\d+)", problem)
    found = place and text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return f", at {found!r}" if found else ""


def _checked(table: Mapping[str, Any]) -> Settings:
    settings = convert(table, Settings)
    if not settings.topics:
        raise InputError('topics: the list is empty; "#" means every topic')
    routed = [pattern for route in settings.notify.values() for pattern in route.topics]
    for pattern in (*settings.topics, *settings.streams, *routed):
        check_filter(pattern)
    for stream in (settings, *(settings.with_tables([pattern]) for pattern in settings.streams)):
        if stream.model and stream.detector != "auto":
            raise InputError("give a detector or a model, not both: a model names its own detector")
    return settings


def check_filter(pattern: str) -> None:
    levels = pattern.split("/")
    if (
        not pattern
        or "#" in levels[:-1]
        or not {"*", "**"}.isdisjoint(levels)  # a shell's wildcard would match nothing, and say nothing
        or any(len(level) > 1 and set(level) & set("+#") for level in levels)
    ):
        raise InputError(
            f'"{pattern}" is not a topic filter: + stands for one whole level, # for all the rest'
        )


def _refuse_unknown_keys(table: object, info: msgspec.inspect.Type, where: str) -> None:
    if not isinstance(table, Mapping):
        return
    if isinstance(info, msgspec.inspect.DictType):
        for key, value in table.items():
            _refuse_unknown_keys(value, info.value_type, f"{where}{key}.")
    elif isinstance(info, msgspec.inspect.StructType):
        fields = {entry.encode_name: entry.type for entry in info.fields}
        for key, value in table.items():
            if key not in fields:
                raise InputError(f'unknown key "{where}{key}"; {suggestion(key, list(fields))}')
            _refuse_unknown_keys(value, fields[key], f"{where}{key}.")
