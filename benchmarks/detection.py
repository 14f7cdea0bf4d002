"""Measures `baseline` on the public data: the figures of docs/detection.md.

python -m benchmarks.detection [SUITE...] [--sensitivity 0.7 1 1.4] [--no-adopt] [--trivial]
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from benchmarks import common
from benchmarks.detection_suites import SUITES
from edgeagent.evaluation.cases import Case
from edgeagent.evaluation.contenders import Contender, Lessons
from edgeagent.evaluation.figures import Tally, combined, tally
from edgeagent.evaluation.trivial import ewma_chart
from edgeagent.settings import Settings

LABELLED = ("skab", "smd", "smap", "msl")
COLUMNS = ("ap", "event_f1", "f1", "far", "caught", "false_alerts", "delay", "repeats", "blame")


def baseline(cases: Sequence[Case], **settings: Any) -> Iterator[Tally]:
    for warmup, alike in groupby(cases, lambda case: case.first):
        contender = Contender("baseline", Settings(detector="baseline", warmup=warmup, **settings))
        for case, run in contender.attempts(list(alike), Lessons()):
            if isinstance(run, Exception):
                raise run
            yield tally(case, run)


def report(title: str, tallies: dict[str, list[Tally]]) -> None:
    table = {
        name: np.array([getattr(combined(own), column) for column in COLUMNS], float)
        for name, own in tallies.items()
    }
    if table.keys() >= set(LABELLED):
        table["mean of the first four"] = np.mean([table[name] for name in LABELLED], axis=0)
    rows = [[name, *(f"{figure:.3g}".replace("nan", "") for figure in row)] for name, row in table.items()]
    print(title, common.markdown(["suite", *COLUMNS], rows), sep="\n\n", end="\n\n", flush=True)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("suites", nargs="*", default=[*LABELLED, "office", "pump"], help=", ".join(SUITES))
    parser.add_argument("--sensitivity", type=float, nargs="+", default=[1.0])
    parser.add_argument("--no-adopt", action="store_true")
    parser.add_argument("--trivial", action="store_true", help="also measure a fixed EWMA chart")
    arguments = parser.parse_args()
    suites = {name: SUITES[name](arguments.data) for name in arguments.suites}
    for sensitivity in arguments.sensitivity:
        settings = {"sensitivity": sensitivity, "adopt": not arguments.no_adopt}
        report(str(settings), {name: list(baseline(cases, **settings)) for name, cases in suites.items()})
    if arguments.trivial:
        report(
            "EWMA chart",
            {name: [tally(case, ewma_chart(case)) for case in cases] for name, cases in suites.items()},
        )


if __name__ == "__main__":
    main()
