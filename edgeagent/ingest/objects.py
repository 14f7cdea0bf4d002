"""The keys of a JSON object that say when, by whom and how well its values were measured."""

from functools import lru_cache
from typing import Any, NamedTuple

from edgeagent.ingest import limits, names

_VALUE_TIMES = ("sourcetimestamp", *map(names.plain, names.TIME_KEYS), "servertimestamp")
_BESIDE_A_VALUE = names.QUALITY_KEYS.union(
    _VALUE_TIMES,
    ("unit", "units", "uom", "engunit", "engunits", "unitofmeasurement"),
    ("min", "max", "minimum", "maximum", "low", "high", "limits", "sourcepicoseconds", "serverpicoseconds"),
)
_CACHED_KEYS = 32


class Roles(NamedTuple):
    value: str | None  # set if the object is only one value, with unit, limits, time or quality
    times: tuple[str, ...]  # best first
    qualities: tuple[str, ...]
    device: tuple[str, ...]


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
    return Roles(
        None,
        chosen + tuple(by_lower[name] for name in names.TIME_KEYS if name in by_lower),
        (by_plain["quality"],) if "quality" in by_plain else (),
        tuple(by_plain[name] for name in ("deviceid", "sensorid", "device") if name in by_plain),
    )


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


def inner(fields: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    found = fields.get(key)
    return found if isinstance(found, dict) else {}
