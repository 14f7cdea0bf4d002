"""The keys of a JSON object that say when, by whom and how well its values were measured."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from edgeagent.api import device_stream
from edgeagent.ingest import limits, names, values

_VALUE_TIMES = ("sourcetimestamp", *map(names.plain, names.TIME_KEYS), "servertimestamp")
_BESIDE_A_VALUE = names.QUALITY_KEYS.union(
    _VALUE_TIMES,
    ("unit", "units", "uom", "engunit", "engunits", "unitofmeasurement"),
    ("min", "max", "minimum", "maximum", "low", "high", "limits", "sourcepicoseconds", "serverpicoseconds"),
)
_VALUE_KEYS = ("value", "val", "reading", "measurementvalue")
# Keys that say what the value beside them is, the widest first. Only the numbered ones may hold a number.
_NUMBERED = ("sensor", "channel", "register", "address", "pin", "tag", "tagid", "measurementid")
_LABELS = (
    *("sensorname", "entityid", "entity", "item", "nodeid", *_NUMBERED, "tagname", "point", "pointname"),
    *("datapoint", "name", "n", "label", "key", "path", "measurement", "metric", "metricname", "variable"),
    *("parameter", "param", "property", "attribute", "field", "signal", "quantity", "measure", "code"),
    *("sensortype", "type", "kind"),
)
_DATA_TYPE = re.compile(r"(?:u?int|float|real)\d*|integer|double|long|number|numeric|bool|boolean|property")
_CACHED_KEYS = 32


class Roles(NamedTuple):
    value: str | None  # set if the object is only one value, with unit, limits, time or quality
    times: tuple[str, ...]  # best first
    qualities: tuple[str, ...]
    device: tuple[str, ...]
    named: str | None = None  # the key of a value that other keys may name
    labels: tuple[str, ...] = ()  # those keys


def roles(fields: dict[str, Any], time_field: str | None = None) -> Roles:
    keys = tuple(fields)
    if sum(map(len, keys)) > limits.NAME_CHARACTERS or len(keys) > _CACHED_KEYS:
        return _roles.__wrapped__(
            tuple(key for key in keys if len(key) <= limits.NAME_CHARACTERS), time_field
        )
    return _roles(keys, time_field)


@lru_cache(2000)
def _roles(keys: tuple[str, ...], time_field: str | None) -> Roles:
    chosen = tuple(key for key in keys if time_field and key.casefold() == time_field.casefold())
    by_plain = {names.plain(key): key for key in keys if key not in chosen}
    if by_plain.keys() - _BESIDE_A_VALUE == {"value"}:
        times = tuple(by_plain[name] for name in _VALUE_TIMES if name in by_plain)
        qualities = tuple(key for name, key in by_plain.items() if name in names.QUALITY_KEYS)
        return Roles(by_plain["value"], chosen + times, qualities, ())
    by_lower = {key.lower(): key for key in keys}
    named = _named_key(by_plain)
    return Roles(
        None,
        chosen + tuple(by_lower[name] for name in names.TIME_KEYS if name in by_lower),
        (by_plain["quality"],) if "quality" in by_plain else (),
        tuple(by_plain[name] for name in ("deviceid", "sensorid", "device") if name in by_plain),
        named,
        tuple(by_plain[name] for name in _LABELS if name in by_plain) if named else (),
    )


def _named_key(by_plain: dict[str, str]) -> str | None:
    """Among other measurements, `v` is volts or a version."""
    others = by_plain.keys() - _BESIDE_A_VALUE - {*_LABELS, "t", "u"}
    if "v" in others and all(name == "v" or names.metadata(by_plain[name]) for name in others):
        return by_plain["v"]
    return next((by_plain[name] for name in _VALUE_KEYS if name in by_plain), None)


def own_name(fields: dict[str, Any], in_list: bool = False) -> str:
    """What an object such as {"name": "temp", "value": 20} calls its value; empty for any other object."""
    found = roles(fields)
    if found.named is None:
        return ""
    parts = [str(fields[key]) for key in found.device if in_list and type(fields[key]) in (str, int)]
    for key in found.labels:
        label = str(fields[key])
        if is_label(key, fields[key]) and not _DATA_TYPE.fullmatch(label.lower()):
            parts.append(key + label if label.isdigit() else label)
    return ".".join(dict.fromkeys(filter(None, parts)))


def is_nameless(fields: dict[str, Any]) -> bool:
    """Whether an object such as {"id": "temp", "value": 20} has a value that no usual key names."""
    return bool(roles(fields).named) and not own_name(fields)


def is_label(key: str, sent: object) -> bool:
    """Whether one of `Roles.labels` holds a name, and not a measurement."""
    if type(sent) is int or (type(sent) is str and sent.isdigit()):
        return names.plain(key) in _NUMBERED
    return type(sent) is str and (not sent or values.number(sent) is None)


def beside_a_value(fields: dict[str, Any]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keys that only describe a named value, and those of them that give its quality."""
    plain = {key: names.plain(key) for key in fields if len(key) <= limits.NAME_CHARACTERS}
    keys = tuple(key for key, name in plain.items() if name in _BESIDE_A_VALUE)
    return keys, tuple(key for key in keys if plain[key] in names.QUALITY_KEYS)


def at_path(fields: dict[str, Any], path: str) -> object:
    """The value at a dotted key path, or None."""
    found: object = fields
    for key in path.split("."):
        found = found.get(key) if isinstance(found, dict) else None
    return found


def objects_in(items: object) -> list[dict[str, Any]]:
    """The objects in a list, so that one odd item loses no other. An object stands for a list of one."""
    if isinstance(items, dict):
        return [items]
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def sender(topic: str, fields: dict[str, Any]) -> str:
    """The stream of an object, which may hold a device id."""
    ids = (fields[key] for key in roles(fields).device if type(fields[key]) in (str, int))
    return device_stream(topic, next(ids, None))


def inner(fields: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    found = fields.get(key)
    return found if isinstance(found, dict) else {}
