"""What is measured: a stream with its labels, and what one detector made of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Flags, Floats
from edgeagent.errors import InputError
from edgeagent.files import ReadOptions
from edgeagent.models.dataset import Series
from edgeagent.offline.series import read_series
from edgeagent.offline.settings import reading_for
from edgeagent.rows import Rows
from edgeagent.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    rows: Rows
    faulty: Flags | None
    causes: dict[str, Flags]  # the rows at which each channel is at fault
    first: int  # the rows before this one are the warm-up, and are not measured

    @property
    def name(self) -> str:
        return self.rows.stream


class Raised(NamedTuple):
    """A message that an alert is firing. One that turns critical is raised again, with the same row."""

    row: int
    kind: str
    channel: str | None  # the one that it names first
    summary: str


class Run(NamedTuple):
    """The arrays have an entry for each of a case's rows."""

    score: Floats  # NaN where there is none
    alerting: Flags
    raised: Sequence[Raised] = ()
    windows: NDArray[np.integer] | None = None  # from a detector that chooses its window


def read_cases(
    paths: Sequence[str], settings: Settings, reading: ReadOptions, cause_prefix: str | None
) -> tuple[list[Case], list[str]]:
    """The streams that can be measured, and what is wrong with the others."""
    cases, problems = [], []
    for path in dict.fromkeys(paths):
        own = reading_for(path, settings, reading)
        if cause_prefix and own.include:
            own = replace(own, include=(*own.include, f"{cause_prefix}*"))
        try:
            streams = read_series([path], own)
        except InputError as error:
            problems.append(str(error))
            continue
        for series in streams:
            try:
                cases.append(_case(series, settings.for_stream(series.rows.stream).warmup or 0, cause_prefix))
            except InputError as error:
                problems.append(f"{series.rows.stream}: {error}")
    for problem in problems:
        log.error("%s", problem)
    if cases and reading.label and all(case.faulty is None for case in cases):
        raise InputError(f'--label "{reading.label}": no file has that column')
    if cases and cause_prefix and not any(case.causes for case in cases):
        raise InputError(f'--causes "{cause_prefix}": no column of numbers has a name that starts with it')
    return cases, problems


def _case(series: Series, warmup: int, cause_prefix: str | None) -> Case:
    rows = series.rows
    if len(rows.times) <= warmup:
        raise InputError(f"nothing to measure: {len(rows.times)} rows, and the warm-up takes {warmup}")
    if not cause_prefix:
        return Case(rows, series.faulty, {}, warmup)
    marks = [name for name in rows.channels if name.casefold().startswith(cause_prefix.casefold())]
    sensors = tuple(name for name in rows.channels if name not in marks)
    spelled = {name.casefold(): name for name in sensors}
    causes = {}
    for mark, column in zip(marks, rows.columns(tuple(marks)).T, strict=True):
        channel = mark[len(cause_prefix) :]
        causes[spelled.get(channel.casefold(), channel)] = np.nan_to_num(column) != 0
    if marks and causes.keys().isdisjoint(sensors):
        raise InputError(
            f'"{marks[0]}" marks "{next(iter(causes))}" as a cause, but there is no such channel'
        )
    return Case(rows._replace(channels=sensors, values=rows.columns(sensors)), series.faulty, causes, warmup)
