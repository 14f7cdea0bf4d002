"""Checks what a user has typed, with errors that say which key is wrong."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from textwrap import shorten
from typing import Any, TypeVar

import msgspec
from msgspec.inspect import DictType, StructType, Type, VarTupleType, type_info

from edgeagent.errors import InputError

S = TypeVar("S", bound=msgspec.Struct)

MOST_COMPARED, LONGEST_COMPARED, LONGEST_SUGGESTION = 2000, 200, 400


def convert(table: Mapping[str, Any], kind: type[S], where: str = "") -> S:
    """Check a table against a struct, suggesting the nearest key for an unknown one."""
    _check_shape(table, type_info(kind), where, () if where else kind.__struct_fields__)
    return _converted(table, kind, where)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Quick and short, however many names there are."""
    spelled = {name.lower(): name for name in islice(known, MOST_COMPARED)}
    if close := get_close_matches(word[:LONGEST_COMPARED].lower(), spelled, n=1):
        return f'did you mean "{spelled[close[0]]}"?'
    return shorten(f"known: {', '.join(spelled.values()) or 'none'}", LONGEST_SUGGESTION, placeholder=" ...")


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


def has_wildcard(name: str) -> bool:
    """Where one stream is to be named, it would name a stream that never comes."""
    return not {"+", "#", "*"}.isdisjoint(name.split("/"))


def _converted(table: object, kind: type[S], where: str) -> S:
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$.")
        place = (where + key.rstrip("`")).rstrip(".")
        raise InputError(f"{place}: {problem}" if place else problem) from None


def _check_shape(value: object, info: Type, where: str, top_keys: Collection[str]) -> None:
    """What msgspec would pass over, or would report without the name of the table."""
    if isinstance(info, VarTupleType) and isinstance(value, str):
        raise InputError(f'{where[:-1]}: expected a list, in square brackets: ["...", "..."]')
    if isinstance(info, DictType) and isinstance(value, Mapping):
        for key, entry in value.items():
            _check_shape(entry, info.value_type, f"{where}{key}.", top_keys)
            if isinstance(info.value_type, StructType):
                _converted(entry, info.value_type.cls, f"{where}{key}.")
    elif isinstance(info, StructType) and not isinstance(value, info.cls):
        fields = {entry.encode_name: entry.type for entry in info.fields}
        if not isinstance(value, Mapping):
            raise InputError(f"{where[:-1]}: expected a table with keys among {', '.join(fields)}")
        for key, entry in value.items():
            if key not in fields:
                hint = "it belongs above the first [table]" if key in top_keys else suggestion(key, fields)
                raise InputError(f'unknown key "{where}{key}"; {hint}')
            _check_shape(entry, fields[key], f"{where}{key}.", top_keys)
