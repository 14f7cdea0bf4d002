"""Checks a training job and lays out each machine's rows for the training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Flags, Floats, InputError, Source, Training
from edgeagent_contextda.faults import plant_faults
from edgeagent_contextda.options import ContexTDAOptions
from edgeagent_contextda.views import LEAD, Frame

EPISODE = 4  # consecutive rows that a cursor visits before it jumps
LEAST_WINDOWS = 64
FAULT_WEIGHT_AT_MOST = 20.0
REHEARSALS = 24  # at most this many pieces of a source, each seen from another short history
PLANTED_ROWS = 8000  # a short target is copied until this many rows have had faults planted
LARGEST_VALUE = 1e6  # keeps squares finite in float32


@dataclass(frozen=True)
class Domain:
    """Runs of one machine's rows, end to end."""

    views: Floats  # (rows, views, C)
    faulty: Flags
    weights: Floats  # of each row in the classifier's loss; 0 where there is no label
    planted: Flags  # rows of a copy with synthetic faults
    starts: NDArray[np.intp]  # rows with a whole window behind them and an episode ahead


Run = tuple[Floats, Flags, Floats, Flags]  # the first four fields of a `Domain`


def _least_run(options: ContexTDAOptions) -> int:
    return LEAD + options.window + EPISODE


def check(job: Training, options: ContexTDAOptions) -> None:
    if not job.sources:
        raise InputError("contextda learns from another machine's faults: add --source FILE --label COLUMN")
    run = _least_run(options)
    needed = run + LEAST_WINDOWS
    if sum(max(0, len(rows) - run) for rows in job.series) < LEAST_WINDOWS:
        longest = max(map(len, job.series), default=0)
        raise InputError(
            f"too few rows: contextda needs {needed} unbroken rows to train on, besides those kept back "
            f"for the threshold, and the longest run has {longest}"
        )
    for source in job.sources:
        if not source.faulty.any():
            raise InputError(f"the source {source.name} has only one class: no row is labelled as a fault")
        if not source.faulty[run:].any():
            raise InputError(
                f"the source {source.name} has no fault after its first {run} rows, which only fill a window"
            )
        faults_in_window = np.convolve(source.faulty, np.ones(options.window))[: len(source.faulty)]
        if (clean := int((faults_in_window == 0).sum())) < needed:
            raise InputError(
                f"the source {source.name} has too few normal rows: {clean} away from faults, "
                f"and {needed} are needed"
            )


def target_domain(
    series: Sequence[Floats], frame: Frame, options: ContexTDAOptions, random: np.random.Generator
) -> Domain:
    usable = [rows for rows in series if len(rows) > _least_run(options)]
    copies = -(-PLANTED_ROWS // sum(map(len, usable))) if options.synthetic else 1
    # Taking the target's rows for normal is fair only beside synthetic faults; the paper leaves them out.
    weight = float(options.synthetic)
    runs = [
        run
        for rows in usable * copies
        for run in _runs(rows, np.zeros(len(rows), bool), np.full(len(rows), weight), frame, options, random)
    ]
    return _join(runs, options)


def source_domain(
    source: Source, history: int, options: ContexTDAOptions, random: np.random.Generator
) -> Domain:
    """`history` is the number of rows that the target has.

    To rehearse, each piece of the source is scaled by another stretch of only that many normal rows. The
    classifier then learns how far a healthy machine strays from a short history, which the target's
    own rows cannot show.
    """
    normal = source.values[~source.faulty]
    history = min(history, len(normal)) if options.rehearse else len(normal)
    pieces = min(REHEARSALS, len(normal) // history)
    weights = np.where(source.faulty, min(FAULT_WEIGHT_AT_MOST, len(normal) / source.faulty.sum()), 1.0)
    edges = np.linspace(0, len(source.values), pieces + 1).astype(int)
    runs: list[Run] = []
    for first, last in pairwise(edges):
        piece = slice(max(0, first - _least_run(options)), last)
        seen = normal[random.integers(len(normal) - history + 1) :][:history]
        centre, spread = seen.mean(axis=0), np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), 1)
        frame = Frame.fit((seen - centre) / spread, options.relative)
        rows = ((source.values[piece] - centre) / spread).clip(-LARGEST_VALUE, LARGEST_VALUE)
        runs += _runs(rows, source.faulty[piece], weights[piece], frame, options, random)
    return _join(runs, options)


def _runs(
    rows: Floats,
    faulty: Flags,
    weights: Floats,
    frame: Frame,
    options: ContexTDAOptions,
    random: np.random.Generator,
) -> Iterator[Run]:
    """The rows as they are, and again with synthetic faults."""
    count = len(rows) - LEAD
    yield frame.views(rows)[0], faulty[LEAD:], weights[LEAD:], np.zeros(count, bool)
    if options.synthetic:
        spoiled, planted = plant_faults(rows, frame.scales, random)
        yield frame.views(spoiled)[0], (faulty | planted)[LEAD:], weights[LEAD:], np.ones(count, bool)


def _join(runs: Sequence[Run], options: ContexTDAOptions) -> Domain:
    views, faulty, weights, planted = (np.concatenate(column) for column in zip(*runs, strict=True))
    edges = np.cumsum([0, *(len(run[0]) for run in runs)])
    starts = [np.arange(first + options.window - 1, last - EPISODE + 1) for first, last in pairwise(edges)]
    return Domain(views, faulty, weights.astype(np.float32), planted, np.concatenate(starts))
