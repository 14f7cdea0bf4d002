"""The short cut for a topic that keeps sending the same flat keys: pick the values, ask no decoder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from edgeagent.ingest import names
from edgeagent.ingest.collector import Collector, Sample
from edgeagent.ingest.objects import roles
from edgeagent.ingest.shape import Shape, shape_of

Picker = Callable[[Any], tuple[Any, ...]]
LONGEST = 1 << 16  # bytes of payload that the short cut takes
_VARIANTS = 1000  # devices sharing one topic


@dataclass(slots=True)
class Layout:
    keys: tuple[str, ...] | None  # None for a bare number
    shape: Shape
    values: Picker
    time_key: str | None
    timed: bool  # whether the time key held a usable time
    whole: bool
    # Fields that could change the meaning, such as a device id or a quality, lead to the stream.
    context: Picker | None
    stream: str
    streams: dict[tuple[Any, ...], str] = field(default_factory=dict)


def learn(known: Layout | None, json: Any, found: Collector, joined: Sample) -> Layout | None:
    """A layout that gives `joined`, the message's one sample, for every message like it; or None."""
    if len(found.samples) > 1 or found.presences or found.declared:
        return None
    sample, shape = found.samples[0], shape_of(tuple(joined.values))
    if found.failed or any(names.may_be_time(name) for name, value in sample.values.items() if value == 0):
        return known  # a field that is null or 0 today may be a channel or a time tomorrow
    if type(json) is not dict:
        is_number = isinstance(json, (int, float))
        return Layout(None, shape, _alone, None, False, False, None, joined.stream) if is_number else None
    role = roles(json, found.time_rules.time_field)
    channels = [role.value] if role.value else list(sample.values)
    if not all(isinstance(json.get(key), (int, float)) for key in channels):
        return None
    time_key = role.times[0] if role.times else None
    if sample.time != (found.time(json[time_key]) if time_key else None):
        return None
    fixed = _fixed_keys(json, {*channels, *role.times}, {*role.device, *role.qualities}, found)
    if fixed is None or (sample.time is None and len(role.times) > 1):
        return None
    keys, timed = tuple(json), sample.time is not None
    layout = Layout(keys, shape, _picker(channels), time_key, timed, joined.whole, None, joined.stream)
    if fixed:
        layout.context = _picker(fixed)
        if known and (known.keys, known.shape, known.timed) == (keys, shape, timed):
            layout.streams = known.streams if len(known.streams) < _VARIANTS else {}
        layout.streams[layout.context(json)] = joined.stream
    return layout


def _fixed_keys(
    json: dict[str, Any], used: set[str], telling: set[str], found: Collector
) -> list[str] | None:
    """The keys whose values must repeat for the layout to hold; None if one cannot be compared cheaply."""
    judged = {what for what, why in found.left_out if why != "not a number"}
    fixed = []
    for key, value in json.items():
        if isinstance(value, (dict, list)) or (isinstance(value, str) and len(value) > 100):
            return None
        if key in telling or not (key in used or (key in judged and not isinstance(value, str))):
            fixed.append(key)
    return fixed


def _alone(number: float) -> tuple[float]:
    return (number,)


def _picker(keys: Sequence[str]) -> Picker:
    if len(keys) > 1:
        return itemgetter(*keys)
    key = keys[0]
    return lambda fields: (fields[key],)
