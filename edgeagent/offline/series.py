"""Whole files in memory, for training and replaying."""

from collections.abc import Sequence

from paho.mqtt.client import topic_matches_sub

from edgeagent.errors import InputError
from edgeagent.files import ReadOptions, open_table
from edgeagent.files.source import listed
from edgeagent.models.dataset import Series, joined
from edgeagent.offline.detect import log_notes
from edgeagent.offline.settings import reading_for
from edgeagent.settings import Settings, check_filter


def read_series(paths: Sequence[str], reading: ReadOptions) -> list[Series]:
    series = []
    for path in paths:
        table = open_table(path, reading)
        series += joined((piece.rows, piece.faulty) for pieces in table for piece in pieces)
        log_notes(path, table.notes)
    return series


def read_chosen(
    paths: Sequence[str], settings: Settings, reading: ReadOptions, only: str | None = None
) -> list[Series]:
    """Read as the settings say. Of a file's several machines, keep those that match the filter `only`."""
    check_filter(only or "#")
    chosen = []
    for path in paths:
        series = read_series([path], reading_for(path, settings, reading))
        machines = [one.rows.stream.removeprefix(path)[1:] for one in series]
        kept = [
            one
            for one, machine in zip(series, machines, strict=True)
            if not (only and machine) or topic_matches_sub(only, machine)
        ]
        if not kept:
            raise InputError(f'{path}: --only "{only}" matches none of {listed(machines)}')
        chosen += kept
    return chosen
