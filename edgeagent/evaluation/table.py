"""The figures in words, the same for the terminal and the page."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgeagent.evaluation.figures import Figures
from edgeagent.evaluation.results import Evaluation, Result
from edgeagent.ingest.health import duration
from edgeagent.text import counted, printable


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


class Line(NamedTuple):
    key: str
    meaning: str
    style: Callable[[float], str] = number

    def shown(self, figures: Figures) -> str:
        value = getattr(figures, self.key)
        return "-" if value is None else self.style(value)


RATIO = "{:.3f}".format
LINES = (
    Line("caught", "Faults that an alert overlaps", percent),
    Line("false_alerts", "Alerts that overlap no fault"),
    Line("false_alerts_per_day", "False alerts per stream and day"),
    Line("far", "Normal rows spent alerting", percent),
    Line("delay", "Median rows until the alert"),
    Line("delay_seconds", "Median time until the alert", duration),
    Line("repeats", "Alerts per caught fault"),
    Line("blame", "Alerts naming a true cause first", percent),
    Line("event_f1", "F1 over faults and alerts", RATIO),
    Line("f1", "F1 over rows", RATIO),
    Line("ap", "Average precision of the score", RATIO),
    Line("auroc", "AUROC of the score", RATIO),
    Line("alerts", "All alerts"),
    Line("alerts_per_day", "Alerts per stream and day"),
    Line("alerting", "All rows spent alerting", percent),
)


def known_lines(figures: Sequence[Figures]) -> list[Line]:
    return [line for line in LINES if any(getattr(own, line.key) is not None for own in figures)]


def measured(evaluation: Evaluation) -> list[Result]:
    return [result for result in evaluation.results if result.runs]


def scope(evaluation: Evaluation) -> str:
    whole = evaluation.results[-1].figures  # a trivial rule's, which never leaves a stream out
    faults = "no labels" if whole.events is None else counted(whole.events, "labelled fault")
    return f"{counted(len(evaluation.cases), 'stream')}, {counted(whole.rows, 'row')} measured, {faults}"


def caveats(evaluation: Evaluation) -> list[str]:
    cases, notes = evaluation.cases, []
    unlabelled = sum(case.faulty is None for case in cases)
    if unlabelled == len(cases):
        notes.append("Without labels no alert is known to be true or false; name their column with --label.")
    elif unlabelled:
        notes.append(f"{counted(unlabelled, 'stream')} without labels: only the alerts there are counted.")
    if not all(case.first for case in cases):
        notes.append("Warm-up rows count as quiet; give --warmup to leave them out.")
    notes += [
        f"{result.name} was measured on only {len(result.runs)} of the {counted(len(cases), 'stream')}."
        for result in evaluation.results
        if result.failures
    ]
    return notes


def as_text(evaluation: Evaluation) -> str:
    results = measured(evaluation)
    grid = [["", *(printable(result.name) for result in results), ""]]
    for line in known_lines([result.figures for result in results]):
        grid.append([line.key, *(line.shown(result.figures) for result in results), line.meaning])
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    lines = [
        "  ".join([key.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), meaning]).rstrip()
        for key, *cells, meaning in grid
    ]
    return "\n".join([scope(evaluation), "", *lines, "", *map(printable, caveats(evaluation))]).rstrip()
