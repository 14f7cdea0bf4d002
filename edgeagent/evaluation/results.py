"""Runs every contender and the trivial rules over the cases, and holds what came of it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from edgeagent.errors import InputError
from edgeagent.evaluation.cases import Case, Run
from edgeagent.evaluation.contenders import Attempt, Contender, Lessons
from edgeagent.evaluation.figures import Figures, combined, tally
from edgeagent.evaluation.trivial import TRIVIAL

log = logging.getLogger(__name__)


@dataclass
class Result:
    """One detector's. The dictionaries are by stream."""

    name: str
    trivial: bool
    figures: Figures
    streams: dict[str, Figures]
    runs: dict[str, Run]
    failures: dict[str, Exception]


@dataclass
class Evaluation:
    cases: Sequence[Case]
    unread: Sequence[str]  # why files or streams are not among the cases
    results: Sequence[Result]

    @property
    def exit_status(self) -> int:
        failures = [error for result in self.results for error in result.failures.values()]
        return 2 if self.unread or any(isinstance(it, InputError) for it in failures) else int(bool(failures))

    @property
    def problems(self) -> list[str]:
        return [
            *self.unread,
            *(f"{it.name} on {stream}: {why}" for it in self.results for stream, why in it.failures.items()),
        ]

    def to_json(self) -> bytes:
        detectors = [
            {"name": it.name, "trivial": it.trivial, "figures": it.figures, "streams": it.streams}
            for it in self.results
        ]
        return msgspec.json.encode({"schema": 1, "detectors": detectors, "problems": self.problems})


def evaluate(
    contenders: Sequence[Contender], cases: Sequence[Case], unread: Sequence[str], lessons: Lessons
) -> Evaluation:
    results = [_result(it.name, it.attempts(cases, lessons), trivial=False) for it in contenders]
    for name, rule in TRIVIAL.items():
        results.append(_result(name, ((case, rule(case)) for case in cases), trivial=True))
    return Evaluation(cases, unread, results)


def _result(name: str, attempts: Iterable[Attempt], trivial: bool) -> Result:
    runs, tallies, failures = {}, {}, {}
    for case, run in attempts:
        if isinstance(run, Exception):
            log.error("%s on %s: %s", name, case.name, run)
            failures[case.name] = run
        else:
            runs[case.name], tallies[case.name] = run, tally(case, run)
    streams = {stream: combined([own]) for stream, own in tallies.items()}
    return Result(name, trivial, combined(list(tallies.values())), streams, runs, failures)
