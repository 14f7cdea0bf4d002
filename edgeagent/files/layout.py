"""Decides what each column is: the time, the machine, a tag, a label, a sensor, or nothing to watch."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from edgeagent.errors import InputError
from edgeagent.files import names
from edgeagent.files.names import first_named, key, matching, no_match, words
from edgeagent.files.numbers import Column
from edgeagent.files.options import ReadOptions
from edgeagent.files.source import Source, as_text, listed
from edgeagent.files.time_column import take_times
from edgeagent.files.times import holds_dates

INFLUX_BOOKKEEPING = ("result", "table")


class Layout:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self.columns = _sampled(source)
        self._free = dict(self.columns)  # the columns that have no role yet
        self._ignored = matching(options.ignore, source.names)
        self._included = matching(options.include, source.names)
        self.left_out: dict[str, list[str]] = {}
        self.remarks: list[str] = []

        machine = names.one_named("--machine-column", options.machine_column, self._free)
        self.machine = [self._free.pop(machine).name] if machine else []
        self.times = take_times(self._free, source, options)
        self.label = self._take_label()
        self.tag, self.value, self.quality = self._take_long_columns()
        self.machine = self.machine or self._take_machine()
        self.qualities = {} if self.tag else self._take_qualities()
        self.sensors = [] if self.tag else self._take_sensors()
        for name, column in self._free.items() if self.tag else ():
            if column.sample:
                self.leave_out(name, "not the tag's value")

    def leave_out(self, name: str, why: str) -> None:
        self.left_out.setdefault(why, []).append(name)

    def _take_label(self) -> Column | None:
        given = self._options.label
        if given:
            found = sorted(matching([given], self._free))
            self.remarks += [] if found else [no_match("--label", given, self._free)]
        else:
            labels = [name for name, it in self._free.items() if _is_label(it) and name not in self._included]
            marks = [name for name in labels if "changepoint" not in key(name) and "score" not in words(name)]
            found = sorted(marks, key=lambda name: key(name) not in (*names.LABEL_WORDS, "isanomaly"))
        return self._free.pop(found[0]) if found else None

    def _take_long_columns(self) -> tuple[str | None, str | None, str | None]:
        """A long table has a tag, a value, and no other readings."""
        tag, value, quality = (
            first_named(keys, self._free) for keys in (names.TAG, names.VALUE, names.QUALITY)
        )
        if not (self.times and tag and value and _could_be_names(self._free[tag])):
            return None, None, None
        influx = tag == "_field"
        others = [
            it
            for name, it in self._free.items()
            if name not in (tag, value) and key(name) not in names.QUALITY
        ]
        readings = [it for it in others if not self._why_no_sensor(it) and key(it.name) not in names.MACHINE]
        if not influx and any(column.varies and column.name not in self._ignored for column in readings):
            return None, None, None
        if influx and not self.machine:
            tags = [
                it.name
                for it in others
                if it.name[0] != "_" and it.name not in INFLUX_BOOKKEEPING and it.sample
            ]
            self.machine = [
                name for name in ("_measurement", *tags) if name in self._free and name != "column_1"
            ]
        for name in (tag, value, quality, *self.machine):
            self._free.pop(name or "", None)
        return tag, value, quality

    def _take_machine(self) -> list[str]:
        """The column named like one, or the column of names that tells the rows apart."""
        usable = {
            name: column
            for name, column in self._free.items()
            if name not in self._ignored | self._included
            and (key(name) in names.MACHINE or not column.numeric or _is_id(column))
            and _could_be_names(column)
        }
        named = first_named(names.MACHINE + names.MACHINE_IF_TEXT, usable)
        found = [named] if named else []
        chunk = self._source.head[0]
        others = [
            name for name in usable if name != named and 2 * chunk.cells[name].n_unique() <= len(chunk.lines)
        ]
        if others and not self.tag and self._distinct(found) <= 0.75:
            found += [name for name in others if self._distinct([*found, name]) > 0.95][:1]
        found = found or [name for name in others if not self.tag and self._explains_zigzag(usable[name])][:1]
        return [self._free.pop(name).name for name in found]

    def _explains_zigzag(self, column: Column) -> bool:
        """Machines that take turns make a reading jump from row to row, and far less within each."""
        cells = self._source.head[0].cells
        groups = cells[column.name].cast(pl.String).fill_null("").rank("dense").to_numpy()
        order = np.argsort(groups, kind="stable")
        if np.mean(np.diff(groups) != 0) < 0.3:  # a mode lasts
            return False
        for name in [name for name, it in self._free.items() if it.plain and it is not column][:20]:
            values = _bounded(cells[name].fill_null(strategy="forward"))
            within = np.abs(np.diff(values[order]))[np.diff(groups[order]) == 0]
            if np.nansum(within) < 0.3 * np.nansum(np.abs(np.diff(values))):
                return True
        return False

    def _distinct(self, columns: list[str]) -> float:
        """The share of rows that differ in their time or in these columns."""
        if not self.times:
            return 1.0
        chunk = self._source.head[0]
        keys = [self.times.text(chunk), *(chunk.cells[name] for name in columns)]
        return pl.DataFrame({str(place): it for place, it in enumerate(keys)}).n_unique() / len(chunk.lines)

    def _take_qualities(self) -> dict[str, tuple[str, bool]]:
        """Each sensor's quality column, and whether it holds OPC codes. "Air quality" may be a reading."""
        found = {}
        for name, sensor in names.qualities(self._free).items():
            flags = {text.lower().removesuffix(".0")[:4] for text in self._free[name].sample}
            is_opc = "192" in flags and _could_be_names(self._free[name])
            if ("good" in flags or is_opc) and name not in self._ignored | self._included:
                found[sensor] = self._free.pop(name).name, is_opc
                self.leave_out(name, "a quality flag")
        return found

    def _take_sensors(self) -> list[Column]:
        sensors = []
        for name, column in self._free.items():
            if not (why := self.why_left_out(column, self._ignored, self._included)):
                sensors.append(column)
            elif column.sample or not name.startswith("column_"):
                self.leave_out(name, why)
        self.remarks += names.unmatched(self._options, self.columns)
        self.require(sensors)
        return sensors

    def why_left_out(self, column: Column, ignored: Collection[str], included: Collection[str]) -> str | None:
        if column.name in ignored:
            return "--ignore"
        if self._options.include:
            return _why_no_numbers(column) if column.name in included else "not in --include"
        return self._why_no_sensor(column)

    def _why_no_sensor(self, column: Column) -> str | None:
        name = key(column.name)
        if _is_label(column):
            return "a label"
        if name in names.TIME or name in names.CALENDAR:
            return "a time"
        if name in names.ENVELOPE and "topic" in self.columns:
            return "about the MQTT message"
        if why := _why_no_numbers(column):
            return why
        if name in names.INDEX or _is_id(column):
            return "an index or id"
        unnamed = self._source.has_header and re.fullmatch(r"|column1|unnamed\d+|indexlevel\d", name)
        numbered = (unnamed or name in names.INDEX_IF_COUNTING) and _could_be_names(column)
        return "an index or id" if (numbered or column.name == "t") and _counts(column) else None

    def require(self, sensors: Collection[object]) -> None:
        if not sensors:
            raise InputError("; ".join(["no sensor readings", *self.exclusions(), *self.remarks]))

    def exclusions(self) -> list[str]:
        parts = [f"{listed(list(dict.fromkeys(columns)))} ({why})" for why, columns in self.left_out.items()]
        return [f"left out: {'; '.join(parts)}"] if parts else []


def _sampled(source: Source) -> dict[str, Column]:
    """Each column as it is in the first chunk where it holds anything."""
    columns = {name: Column(name, cells) for name, cells in source.head[0].cells.items()}
    empty = [name for name, column in columns.items() if not (column.plain or column.sample)]
    if all(name.startswith("column_") for name in empty):
        return columns
    for chunk in source.chunks():
        columns |= {name: Column(name, chunk.cells[name]) for name in empty}
        if not (empty := [name for name in empty if not columns[name].sample]):
            break
    return columns


def _is_label(column: Column) -> bool:
    if key(column.name) == "target":  # as often a set point
        return set(column.sample) <= {"0", "1", "0.0", "1.0"}
    spelled = {key(column.name), *words(column.name)}
    return key(column.name) in names.LABEL or not spelled.isdisjoint(names.LABEL_WORDS)


def _is_id(column: Column) -> bool:
    """With fractions, Id is a motor's direct-axis current."""
    return words(column.name)[-1:] == ("id",) and _could_be_names(column)


def _why_no_numbers(column: Column) -> str | None:
    if column.numeric:
        return None
    return "text" if column.sample else "empty"


def _could_be_names(column: Column) -> bool:
    """Words or whole numbers, and no readings."""
    if column.plain:
        return bool(as_text(column.cells).str.contains(r"^\d+(\.0)?$").all())
    return bool(column.sample) and not column.numeric and not holds_dates(column)


def _bounded(cells: pl.Series) -> NDArray[np.float64]:
    """Numbers whose differences cannot overflow."""
    return cells.cast(pl.Float64, strict=False).clip(-1e100, 1e100).to_numpy()


def _counts(column: Column) -> bool:
    """Rises nearly all the way; joined files and machines start again."""
    steps = np.diff(_bounded(column.cells.drop_nulls()))
    return bool(np.sum(steps > 0) > 0.9 * len(steps))
