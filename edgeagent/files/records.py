"""JSON Lines, or one JSON list of objects."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import jiter
import numpy as np
import polars as pl

from edgeagent.errors import InputError
from edgeagent.files.source import CHUNK_CELLS, MAX_COLUMNS, Chunk, Skipped, Source, column_names
from edgeagent.files.text import TextFile

MAX_ITEMS = 16  # a longer list is a waveform, not a set of channels
MAX_LIST_BYTES = 256 << 20


class Records(Source):
    def __init__(self, file: TextFile, one_list: bool) -> None:
        self._file, self._one_list = file, one_list
        self._broken = Skipped("lines that are no JSON object")
        keys: dict[str, Any] = {}
        count = 0
        for _, record in self._records(self._broken):
            keys |= record
            count += 1
            if len(keys) > MAX_COLUMNS:
                break
        if self._broken.count > count:
            raise InputError(
                f"{self._broken.first} is no JSON object; give one object to a line, or one list"
            )
        if count == 1 and not one_list:
            raise InputError("a single JSON object; give each row an object, one to a line or in one list")
        self._keys = list(keys)
        self.names = column_names(keys)

    def notes(self) -> list[str]:
        return self._broken.notes()

    def read(self, numeric: Collection[str]) -> Iterator[Chunk]:
        records = self._records(Skipped(""))
        while batch := list(islice(records, CHUNK_CELLS // (4 * len(self._keys) + 20) + 100)):
            columns = (_series([record.get(key) for _, record in batch]) for key in self._keys)
            yield self.chunk_of(columns, np.array([line for line, _ in batch]))

    def _records(self, broken: Skipped) -> Iterator[tuple[int, dict[str, Any]]]:
        with self._file.open() as text:
            items = (
                self._list(text.read(MAX_LIST_BYTES))
                if self._one_list
                else map(_parse, self._file.lines(text))
            )
            for line, item in enumerate(items, 1):
                if isinstance(item, dict):
                    yield line, _flat(item, "") if {dict, list} & set(map(type, item.values())) else item
                elif item != "":
                    broken.add(1, line, item)

    @staticmethod
    def _list(text: str) -> list[object]:
        if len(text) == MAX_LIST_BYTES:
            raise InputError(f"a JSON list of over {MAX_LIST_BYTES >> 20} MB; give one object to a line")
        try:
            return list(jiter.from_json(text.encode()))
        except ValueError as error:
            raise InputError(f"not valid JSON: {error}") from None


def _parse(line: str) -> object:
    line = line.strip().removesuffix(",")
    try:
        return jiter.from_json(line.encode(), cache_mode="keys")
    except ValueError:
        tidied = re.sub(r"(?<=[^,\s])\s*,\s*}$", "}", line)
        return line if tidied == line else _parse(tidied)


def _flat(item: dict[str, Any] | list[Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in item.items() if isinstance(item, dict) else enumerate(item):
        if isinstance(value, dict) or (isinstance(value, list) and len(value) <= MAX_ITEMS):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = "a long list" if isinstance(value, list) else value
    return flat


def _series(values: list[Any]) -> pl.Series:
    if set(map(type, values)) <= {float, type(None)}:
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
