"""Reads the settings file, and lays the command line's options over it."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeagent.disk import typed_text
from edgeagent.errors import InputError
from edgeagent.settings.checks import check_filter, convert
from edgeagent.settings.schema import ANOTHER_DETECTOR, Settings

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


def _read_table(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(text := typed_text(path))
        _checked(table)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_character_at(str(error), text)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # A service's working folder is nothing that its user thinks about, so paths start from the file.
    named = [*table.get("streams", {}).values(), *table.get("notify", {}).values()]
    for section in (table, table.get("broker", {}), *named):
        for key in filter(section.get, PATH_KEYS):
            # Unlike Path's own, it leaves an unknown user's ~name as it is, and does not raise.
            section[key] = str(path.parent / os.path.expanduser(section[key]))  # noqa: PTH111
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
