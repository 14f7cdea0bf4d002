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
from edgeagent.ingest.objects import beside_a_value, roles
from edgeagent.ingest.shape import Shape, shape_of

LONGEST = 1 << 16  # bytes of payload that the short cut takes
LEFT_OUT = 100  # fields; a layout's size stays in proportion to its stream's
VARIANTS, VARIANTS_OF_ONE_TARGET = 2000, 16

Target = tuple[str, Shape]  # a stream and its channels
Picker = Callable[[Any], tuple[Any, ...]]
_LEAVES: dict[str, Any] = {
    "number": float | bool,  # a parse refuses NaN and infinity
    "no epoch": Annotated[float, msgspec.Meta(lt=values.EARLIEST)] | bool,
    **{
        f"epoch {unit}": Annotated[float, msgspec.Meta(ge=float(earliest), lt=float(latest))]
        for unit, earliest, latest in values.EPOCH_UNITS
    },
    "scalar": str | int | float | bool | None,
    "long array": Annotated[list[Any], msgspec.Meta(min_length=limits.ARRAY_ITEMS + 1)],
    "group": dict[str, Any] | list[Any],
}
Schema = str | tuple[Any, ...]  # a leaf, or (is an array, (key, schema), ...)


@dataclass(slots=True)
class Layout:
    schema: Schema
    parse: Callable[[bytes], Any]
    values: Picker | None  # None for a bare number
    time: Callable[[Any], object] | None
    timed: bool  # whether that time was usable
    whole: bool
    # Fields that could change the meaning, such as a device id, a name or a quality, lead to the target.
    context: Picker | None
    target: Target  # the latest
    targets: dict[tuple[Any, ...], Target] = field(default_factory=dict)
    bare: str = ""  # the channel of a bare number

    def serve(self, context: tuple[Any, ...], target: Target) -> None:
        is_same = (target[0], target[1].names) == (self.target[0], self.target[1].names)
        if len(self.targets) >= (VARIANTS_OF_ONE_TARGET if is_same else VARIANTS):
            self.targets.clear()
        if not is_same:
            self.target = target
        self.bare = "" if self.values else target[1].names[0]
        if context:
            self.targets[context] = self.target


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
        if found.objects and not isinstance(json, dict):
            raise Unfit
        if found.by_name and not (found.objects and [*self._sample.values] == [found.by_name]):
            raise Unfit
        if found.source is not None and not found.objects:
            self.schema = self._envelope(json, "")
        elif not isinstance(json, dict) or found.is_one_value(json) or found.by_name:
            self.schema = self._any(json, next(iter(self._sample.values)), "")
        else:
            self.schema = self._object(json, "", "")
        if len(self._channels) != len(self._sample.values) or (self._sample.time and not self._time):
            raise Unfit

    def layout(self, known: Layout | None, joined: Sample) -> Layout:
        target, timed = (joined.stream, shape_of(tuple(joined.values))), joined.time is not None
        pick = None if self.schema == "number" else _picker(tuple(self._channels), self._has_text)
        context = _picker(tuple(self._context), False) if self._context else None
        needed = self.schema, pick, context, timed, joined.whole
        if known is None or (known.schema, known.values, known.context, known.timed, known.whole) != needed:
            schema, parse = _parser(self.schema)
            time = _getter(self._time) if self._time else None
            known = Layout(schema, parse, pick, time, timed, joined.whole, context, target)
        known.serve(tuple(self._context.values()), target)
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
            self._channels.append(place)
            self._has_text |= isinstance(value, str)
            if isinstance(value, str):
                return "scalar"
            # A clock that is set later turns from a small number into an epoch.
            return "no epoch" if names.may_be_time(path) and value < values.EARLIEST else "number"
        if why == AN_EPOCH and not isinstance(value, str):
            return next(f"epoch {unit}" for unit, _, latest in values.EPOCH_UNITS if value < latest)
        return self._fix(value, place) if why in (None, NOT_A_NUMBER, AN_EPOCH) else "scalar"

    def _envelope(self, value: Any, place: str) -> Schema:
        """Around the object that was read. Whatever is not the time may be part of the stream's name."""
        if isinstance(value, dict) and value is self._found.source:
            return self._object(value, "", place)
        if not isinstance(value, dict):
            return self._fix(value, place)
        times = () if place else ("timestamp",) * ("timestamp" in value)
        self._note_time(value, times, place)
        schemas = (
            (key, "scalar" if key in times else self._envelope(item, _below(place, at)))
            for at, (key, item) in enumerate(value.items())
        )
        return (False, *schemas)

    def _object(self, fields: dict[str, Any], path: str, place: str) -> Schema:
        role = roles(fields, self._found.time_rules.time_field)
        if not path:  # a row, even if its only field is `value`
            role = role._replace(value=None)
        self._note_time(fields, role.times, place)
        schemas: list[tuple[str, Schema]] = []
        is_named = self._found.by_name and not place
        limits_and_units, qualities = beside_a_value(fields) if is_named else ((), role.qualities)
        value_key = role.named if is_named else role.value
        for at, (key, value) in enumerate(fields.items()):
            inner = path if key == value_key else f"{path}.{key}" if path else key
            is_device = (
                key in (*role.device, self._found.naming) and not place and not isinstance(value, dict)
            )
            may_name = key in role.labels and (isinstance(value, str) or inner not in self._sample.values)
            if is_device or may_name or key in qualities:
                schemas.append((key, self._fix(value, _below(place, at))))
            elif key in role.times or key in limits_and_units or role.value not in (None, key):
                schemas.append((key, "scalar"))
            else:
                schemas.append((key, self._any(value, inner, _below(place, at))))
        return (False, *schemas)

    def _note_time(self, fields: dict[str, Any], keys: tuple[str, ...], place: str) -> None:
        if keys:
            time = self._found.time(fields[keys[0]])
            if place or time != self._sample.time or (time is None and len(keys) > 1):
                raise Unfit
            self._time = _below(place, list(fields).index(keys[0]))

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


_getter = lru_cache(1000)(attrgetter)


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
