"""Finds the column that holds the times, by its name and its cells."""

import re
from itertools import pairwise

from edgeagent.errors import InputError
from edgeagent.files import names
from edgeagent.files.names import key, matching, one_named, words
from edgeagent.files.numbers import Column
from edgeagent.files.options import ReadOptions
from edgeagent.files.source import Source, listed, quoted
from edgeagent.files.times import DATE, Times, holds_clock_times, holds_dates, holds_epochs, holds_serial_days


def take_times(free: dict[str, Column], source: Source, options: ReadOptions) -> Times | None:
    """Takes the columns that it uses out of `free`."""
    given = one_named("--time-column", options.time_column, free)
    ignored = matching(options.ignore, free)
    usable = [column for name, column in free.items() if name not in ignored]
    ranked = sorted(usable, key=_time_rank)
    column = free[given] if given else next((it for it in ranked if _is_time(it, source, options)), None)
    if column is None:
        _refuse_unread_times(ranked, options)
        return None
    if not given:
        _refuse_time_for_each_sensor(usable)
    del free[column.name]
    clock = None
    if holds_dates(column) and not any(":" in text for text in column.sample):
        clocks = (it.name for it in ranked if it is not column and not it.plain and holds_clock_times(it))
        clock = next(clocks, None)
        free.pop(clock or "", None)
    elif given and not (options.time_format or holds_dates(column) or _is_instant(column)):
        raise InputError(
            f"{quoted(column.name)} holds no dates or epoch times; "
            "give its spelling with --time-format, or --time-format %s if it counts seconds"
        )
    return Times(column, clock, options, source)


def _is_named_as_time(column: Column) -> bool:
    """A name such as `created_at` counts if the cells differ and start with a date."""
    if key(column.name) in names.TIME:
        return True
    hinted = not column.plain and not set(words(column.name)).isdisjoint(names.TIME_WORDS)
    return hinted and column.varies and bool(re.match(f"(?i){DATE}", column.sample[0]))


def _is_time(column: Column, source: Source, options: ReadOptions) -> bool:
    named = _is_named_as_time(column)
    if named and options.time_format:
        return not holds_clock_times(column)
    if column.plain and not named:
        first = not source.has_header and column.name == "column_1"
        if key(column.name) in ("t", "ts"):
            return holds_epochs(column)
        hinted = first or not set(words(column.name)).isdisjoint(names.TIME_WORDS)
        return hinted and (holds_epochs(column) or holds_dates(column)) and column.varies
    if holds_dates(column):
        return named or column.varies
    return named and _is_instant(column)


def _refuse_time_for_each_sensor(columns: list[Column]) -> None:
    dated = [it for it, after in pairwise(columns) if not it.plain and after.plain and holds_dates(it)]
    if len({tuple(column.sample) for column in dated}) > 1:
        raise InputError(
            f"{listed([quoted(column.name) for column in dated])} each give other times to the column "
            "after them; export one time column, or choose one for all with --time-column"
        )


def _refuse_unread_times(ranked: list[Column], options: ReadOptions) -> None:
    for column in ranked:
        if _is_named_as_time(column) and column.sample and not column.numeric:
            if holds_clock_times(column):
                continue
            raise InputError(
                f"cannot read {quoted(column.sample[0])} in {quoted(column.name)} as a time; give its "
                'spelling, such as --time-format "%d.%m.%Y %H:%M", or leave the column out with --ignore'
            )
    if options.time_format:
        raise InputError("--time-format is given but no column is named like a time; add --time-column")


def _time_rank(column: Column) -> int:
    return names.TIME.index(key(column.name)) if key(column.name) in names.TIME else len(names.TIME)


def _is_instant(column: Column) -> bool:
    return holds_epochs(column) or holds_serial_days(column)
