"""Checks what a user has typed, with errors that say which key is wrong."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from edgeagent.errors import InputError

S = TypeVar("S", bound=msgspec.Struct)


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
