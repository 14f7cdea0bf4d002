"""The short cut for a topic that keeps sending the same keys: one typed parse, and no decoder is asked.

A message that differs in any way that could matter fails that parse, and takes the long way.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from math import isfinite
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from edgeagent.ingest import limits, names, values
from edgeagent.ingest.collector import AN_EPOCH, LONG_ARRAY, NOT_A_NUMBER, Collector, Sample
from edgeagent.ingest.objects import Roles, roles
from edgeagent.ingest.shape import Shape, shape_of

LONGEST = 1 << 16  # bytes of payload that the short cut takes
LEFT_OUT = 100  # fields; a layout's size stays in proportion to its stream's
VARIANTS, VARIANTS_OF_ONE_STREAM = 2000, 16

Picker = Callable[[Any], tuple[Any, ...]]
_LEAVES: dict[str, Any] = {
    "number": float | bool,  # a parse refuses NaN and infinity
    "scalar": str | int | float | bool | None,
    "long array": Annotated[list[Any], msgspec.Meta(min_length=limits.ARRAY_ITEMS + 1)],
    "group": dict[str, Any] | list[Any],
}
Schema = str | tuple[Any, ...]  # a leaf, or (is an array, (key, schema), ...)


@dataclass(slots=True)
class Layout:
    schema: Schema
    parse: Callable[[bytes], Any]
    shape: Shape
    values: Picker | None  # None for a bare number
    time: Callable[[Any], object] | None
    timed: bool  # whether that time was usable
    whole: bool
    # Fields that could change the meaning, such as a device id or a quality, lead to the stream.
    context: Picker | None
    stream: str = ""
    streams: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def serve(self, context: tuple[Any, ...], stream: str) -> None:
        if len(self.streams) >= (VARIANTS_OF_ONE_STREAM if stream == self.stream else VARIANTS):
            self.streams.clear()
        self.stream = stream
        if context:
            self.streams[context] = stream


class Unfit(Exception):
    """No layout can stand for this message."""


class Outline:
    """What each field of one decoded message turned out to be. Fields are known by their attribute paths."""

    def __init__(self, json: Any, found: Collector) -> None:
        if len(found.samples) > 1 or found.failed or found.presences or found.declared:
            raise Unfit
        if len(found.left_out) > LEFT_OUT or len(found.samples[0].values) > limits.CHANNELS:
            raise Unfit
        self._found, self._sample, self._left_out = found, found.samples[0], dict(found.left_out)
        self._channels: list[str] = []
        self._has_text = False
        self._time: str | None = None
        self._context: dict[str, Any] = {}
        is_one_value = not isinstance(json, dict) or found.is_one_value(json)
        self.schema = self._any(json, next(iter(self._sample.values)) if is_one_value else "", "")
        if len(self._channels) != len(self._sample.values) or (self._sample.time and not self._time):
            raise Unfit

    def layout(self, known: Layout | None, joined: Sample) -> Layout:
        shape, timed = shape_of(tuple(joined.values)), joined.time is not None
        if known is None or (known.schema, known.shape.names, known.timed) != (
            self.schema,
            shape.names,
            timed,
        ):
            schema, parse = _parser(self.schema)
            pick = None if schema == "number" else _picker(tuple(self._channels), self._has_text)
            time = attrgetter(self._time) if self._time else None
            context = _picker(tuple(self._context), False) if self._context else None
            known = Layout(schema, parse, shape, pick, time, timed, joined.whole, context)
        known.serve(tuple(self._context.values()), joined.stream)
        return known

    def _any(self, value: Any, path: str, place: str) -> Schema:
        why = self._left_out.get(path)
        if isinstance(value, (dict, list)) and why:
            if why == NOT_A_NUMBER:
                raise Unfit
            return "long array" if why == LONG_ARRAY else "group"
        if isinstance(value, dict):
            return self._object(value, path, place)
        if isinstance(value, list):
            items = (self._any(item, f"{path}.{at}", _below(place, at)) for at, item in enumerate(value))
            return (True, *(("", item) for item in items))
        if path in self._sample.values and not why:
            if value == 0 and names.may_be_time(path):  # it may hold an epoch next
                raise Unfit
            self._channels.append(place)
            self._has_text |= isinstance(value, str)
            return "scalar" if isinstance(value, str) else "number"
        return self._fix(value, place) if why in (None, NOT_A_NUMBER, AN_EPOCH) else "scalar"

    def _object(self, fields: dict[str, Any], path: str, place: str) -> Schema:
        role = roles(fields, self._found.time_rules.time_field)
        self._note_time(fields, role, place)
        schemas: list[tuple[str, Schema]] = []
        for at, (key, value) in enumerate(fields.items()):
            inner = path if key == role.value else f"{path}.{key}" if path else key
            if key in role.qualities or (key in role.device and not place and not isinstance(value, dict)):
                schemas.append((key, self._fix(value, _below(place, at))))
            elif key in role.times or role.value not in (None, key):
                schemas.append((key, "scalar"))
            else:
                schemas.append((key, self._any(value, inner, _below(place, at))))
        return (False, *schemas)

    def _note_time(self, fields: dict[str, Any], role: Roles, place: str) -> None:
        if role.times:
            time = self._found.time(fields[role.times[0]])
            if place or time != self._sample.time or (time is None and len(role.times) > 1):
                raise Unfit
            self._time = _below(place, list(fields).index(role.times[0]))

    def _fix(self, value: Any, place: str) -> Schema:
        if isinstance(value, (dict, list)) or (isinstance(value, str) and len(value) > 100):
            raise Unfit
        self._context[place] = value
        return "scalar"


def _below(place: str, index: int) -> str:
    return f"{place}.f{index}" if place else f"f{index}"


@lru_cache(1000)
def _parser(schema: Schema) -> tuple[Schema, Callable[[bytes], Any]]:
    """The schema comes back too, so that all topics share one copy."""
    try:
        return schema, msgspec.json.Decoder(_type(schema)).decode
    except ValueError:  # a key with a quote or a control character
        raise Unfit from None


def _type(schema: Schema) -> Any:
    if isinstance(schema, str):
        return _LEAVES[schema]
    is_array, *items = schema
    fields = [(f"f{at}", _type(item)) for at, (_, item) in enumerate(items)]
    keys = None if is_array else {f"f{at}": key for at, (key, _) in enumerate(items)}
    return msgspec.defstruct(
        "Fields", fields, rename=keys, array_like=is_array, forbid_unknown_fields=True, gc=False
    )


@lru_cache(1000)
def _picker(places: tuple[str, ...], has_text: bool) -> Picker:
    if has_text:
        pick = _picker(places, False)
        return lambda record: tuple(map(_finite, pick(record)))
    if places == ("",):
        return lambda number: (number,)
    get = attrgetter(*places)
    return get if len(places) > 1 else lambda record: (get(record),)


def _finite(sent: object) -> float:
    number = values.number(sent)
    if number is None or not isfinite(number):
        raise ValueError
    return number
