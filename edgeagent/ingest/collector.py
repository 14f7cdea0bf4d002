"""Sorts what a decoder finds in one message into samples, under the naming rules and the user's settings."""

from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from edgeagent.api.decoder import Findings
from edgeagent.ingest import limits, names, values
from edgeagent.ingest.limits import Refused
from edgeagent.ingest.objects import Roles, at_path, beside_a_value, is_label, is_nameless, own_name, roles
from edgeagent.ingest.rules import RuleBook, Rules
from edgeagent.ingest.turns import name_in

NO_VALUE = "no value (null, NaN or unavailable)"
NOT_A_NUMBER = "not a number"
AN_EPOCH = "a time, by its value"
BAD_QUALITY = "bad quality"
LONG_NAME = f"name over {limits.NAME_CHARACTERS} characters"
LONG_ARRAY = f"an array of over {limits.ARRAY_ITEMS} items"


@dataclass(slots=True)
class Sample:
    """Readings of one stream that share a time."""

    stream: str
    time: float | None  # epoch seconds; None for arrival; negative for seconds before arrival
    values: dict[str, float] = field(default_factory=dict)
    whole: bool = False  # a row by itself; otherwise it is gathered with its neighbours
    member: str | None = None  # the stream that it came as, if that is joined into `stream`


class Collector(Findings):
    def __init__(self, book: RuleBook, topic: str, time_rules: Rules) -> None:
        self._book = book
        self._longest_stream = len(topic) + limits.NAME_CHARACTERS
        self.time_rules = time_rules
        self._latest: dict[tuple[str, float | None], Sample] = {}
        self.samples: list[Sample] = []
        self.left_out: list[tuple[str, str]] = []  # what, why
        self.failed: list[tuple[str, str]] = []  # channel, and NO_VALUE or BAD_QUALITY
        # By stream and channel, where no good reading followed: whether the device flagged it.
        self.still_bad: dict[tuple[str, str], bool] = {}
        self.presences: list[tuple[str, bool, bool]] = []
        self.declared: list[str] = []
        self.by_name = ""  # of a value that came with its own; its neighbours may come in other messages
        self.source: dict[str, Any] | None = None  # the last object that was read as a row
        self.objects: list[tuple[str, dict[str, Any]]] = []  # of plain JSON, each with its unsplit stream
        self.naming: str | None = None  # the key by which the last of them was sorted
        self.unreadables: list[tuple[str, str | None, tuple[str, bytes] | None]] = []

    def reading(
        self, stream: str, channel: str, value: object, time: float | None = None, good: bool = True
    ) -> None:
        if len(channel) > limits.NAME_CHARACTERS or len(stream) > self._longest_stream:
            return self.skip(channel[:40], LONG_NAME)
        why, may_be_time = self._book.for_stream(stream).judge(channel)
        if why:
            return self.skip(channel, why)
        number = value if type(value) is float else values.number(value)
        if number is None:
            return self.skip(channel, NOT_A_NUMBER)
        if not good or not isfinite(number):
            self.still_bad[stream, channel] = not good
            return self.failed.append((channel, NO_VALUE if good else BAD_QUALITY))
        if may_be_time and values.epoch(number):
            return self.skip(channel, AN_EPOCH)
        sample = self._latest.get((stream, time))
        if sample is None or channel in sample.values:
            sample = self._start(stream, time)
        sample.values[channel] = number
        if self.still_bad:
            self.still_bad.pop((stream, channel), None)
        return None

    def fields(self, stream: str, fields: dict[str, Any], time: float | None = None, name: str = "") -> None:
        """`name` is for a value that does not say what it is."""
        found, self.source = roles(fields, self.time_rules.time_field), fields
        path = self.time_rules.time_field or ""
        time = ("." in path and self.time(at_path(fields, path))) or self._time(fields, found) or time
        if name or (found.labels and (name := own_name(fields))):
            return self._named(stream, name, fields, found, time, True, 1)
        self._latest.pop((stream, time), None)
        self._walk(stream, "", fields, found, time, 1)
        if sample := self._latest.pop((stream, time), None):
            sample.whole = not self.by_name
        return None

    def sorted_fields(self, stream: str, fields: dict[str, Any]) -> None:
        """Like `fields`, for an object that goes to a part of its stream if that was split."""
        self.objects.append((stream, fields))
        split = self._book.splits.by_stream.get(stream)
        if not split or self._book.for_stream(stream).ignores(split.key):
            return self.fields(stream, fields)
        self.naming = key = split.key
        if not (name := name_in(fields, key)):
            return self.fields(stream, fields)
        rest = {other: value for other, value in fields.items() if other != key}
        if is_nameless(fields):
            return self.fields(stream, rest, name=key + name if name.isdigit() else name)
        return self.fields(self._book.splits.part(stream, name), rest)

    def value(self, stream: str, channel: str, value: object, time: float | None = None) -> None:
        self._any(stream, channel, value, time, True, 1)

    def is_one_value(self, fields: dict[str, Any]) -> bool:
        return roles(fields, self.time_rules.time_field).value is not None

    def time(self, sent: object) -> float | None:
        return values.epoch(sent, self.time_rules.zone)

    def skip(self, what: str, why: str) -> None:
        self.left_out.append((what, why))

    def presence(self, stream: str, online: bool, below: bool = True) -> None:
        self.presences.append((stream, online, below))

    def declare(self, stream: str) -> None:
        self.declared.append(stream)

    def unreadable(self, source: str, why: str | None, rebirth: tuple[str, bytes] | None = None) -> None:
        self.unreadables.append((source, why, rebirth))
        if why:
            self.skip("", why)

    def _start(self, stream: str, time: float | None) -> Sample:
        if len(self.samples) >= limits.SAMPLES:
            raise Refused(f"over {limits.SAMPLES} rows in one message")
        if time is not None and not -values.EARLIEST < time < values.LATEST:
            raise Refused("a time that is out of range")
        self.samples.append(sample := Sample(stream, time))
        self._latest[stream, time] = sample
        return sample

    def _time(self, fields: dict[str, Any], found: Roles) -> float | None:
        for key in found.times:
            if time := self.time(fields[key]):
                return time
        return None

    def _walk(
        self, stream: str, prefix: str, fields: dict[str, Any], found: Roles, time: float | None, depth: int
    ) -> None:
        # Beside several values, a number called quality may be anything, so only a word condemns them.
        good = all(values.is_good("", fields[key]) for key in found.qualities if type(fields[key]) is str)
        for key, value in fields.items():
            path = prefix + key
            if key in found.times or path == self.time_rules.time_field:
                self.skip(path, "a time")
            elif not isinstance(value, (dict, list)):
                self.reading(stream, path, value, time, good)
            elif len(path) > limits.NAME_CHARACTERS:
                self.skip(path[:40], LONG_NAME)
            elif (why := names.metadata_group(key)) and not self._book.for_stream(stream).includes_below(
                path
            ):
                self.skip(path, why)
            else:
                self._any(stream, path, value, time, good, depth + 1)

    def _any(self, stream: str, path: str, value: object, time: float | None, good: bool, depth: int) -> None:
        if depth > limits.NESTING:
            raise Refused(f"nested over {limits.NESTING} deep")
        if isinstance(value, dict):
            found = roles(value, self.time_rules.time_field)
            time = self._time(value, found) or time
            if found.labels and (name := own_name(value)):
                path = path if path.rpartition(".")[2] == name else f"{path}.{name}"
                self._named(stream, path, value, found, time, good, depth)
            elif found.value is None:
                self._walk(stream, f"{path}.", value, found, time, depth)
            else:
                good = good and all(values.is_good(names.plain(key), value[key]) for key in found.qualities)
                self._any(stream, path, value[found.value], time, good, depth + 1)
        elif not isinstance(value, list):
            self.reading(stream, path, value, time, good)
        elif len(value) > limits.ARRAY_ITEMS and not _item_name(value[0]):
            self.skip(path, LONG_ARRAY)
        else:
            for index, item in enumerate(value):
                if name := _item_name(item):  # its place in the list may change
                    found = roles(item, self.time_rules.time_field)
                    own_time = self._time(item, found) or time
                    self._named(stream, f"{path}.{name}", item, found, own_time, good, depth + 1)
                elif len(value) <= limits.ARRAY_ITEMS:
                    self._any(stream, f"{path}.{index}", item, time, good, depth + 1)

    def _named(
        self,
        stream: str,
        path: str,
        fields: dict[str, Any],
        found: Roles,
        time: float | None,
        good: bool,
        depth: int,
    ) -> None:
        """Other numbers beside the value go below its name, as they too may differ from name to name."""
        if len(path) > limits.NAME_CHARACTERS:
            return self.skip(path[:40], LONG_NAME)
        self.by_name = path
        beside, qualities = beside_a_value(fields)
        good = good and all(values.is_good(names.plain(key), fields[key]) for key in qualities)
        value_key = found.named or found.value or ""
        used = {
            value_key,
            *beside,
            *found.times,
            *(key for key in found.labels if is_label(key, fields[key])),
        }
        rest = {key: value for key, value in fields.items() if key not in used}
        self._any(stream, path, fields[value_key], time, good, depth + 1)
        return self._walk(stream, f"{path}.", rest, roles(rest), time, depth) if rest else None


def _item_name(item: object) -> str:
    return own_name(item, in_list=True) if isinstance(item, dict) else ""
