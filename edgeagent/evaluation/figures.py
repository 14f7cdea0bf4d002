"""The figures of docs/evaluate.md. None looks ahead, picks a threshold or adjusts points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeagent.api import Flags, Floats
from edgeagent.evaluation.cases import Case, Run
from edgeagent.models.dataset import stretches

DAY = 86_400


@dataclass(frozen=True)
class Figures:
    """None where the data cannot tell, such as without labels or times."""

    ap: float | None
    auroc: float | None
    event_f1: float | None
    f1: float | None
    far: float | None
    caught: float | None
    false_alerts: int | None
    false_alerts_per_day: float | None
    delay: float | None
    delay_seconds: float | None
    repeats: float | None
    blame: float | None
    events: int | None
    alerts: int
    alerts_per_day: float | None
    alerting: float | None
    rows: int


@dataclass(frozen=True)
class Tally:
    """One stream's counts, in a form that adds up over streams."""

    rows: int
    alerting_rows: int
    alerts: int
    days: float  # 0 without times
    labelled: bool = False
    faulty_rows: int = 0
    hit_rows: int = 0
    events: int = 0
    false_alerts: int = 0
    # The rest are samples to average, and are empty where there is nothing to measure.
    ap: Sequence[float] = ()
    auroc: Sequence[float] = ()
    delay: Sequence[float] = ()
    delay_seconds: Sequence[float] = ()
    repeats: Sequence[float] = ()
    blame: Sequence[float] = ()


def overlaps(spans: NDArray[np.intp], flags: Flags) -> Flags:
    """Whether each span holds a true flag."""
    before = np.r_[0, np.cumsum(flags)]
    found: Flags = before[spans[:, 1]] > before[spans[:, 0]]
    return found


def ranking(faulty: Flags, score: Floats) -> tuple[list[float], list[float]]:
    """Average precision and AUROC, each in a list that is empty if it is undefined. Ties rank together."""
    if not faulty.any():
        return [], []
    _, level = np.unique(-score, return_inverse=True)
    true, false = np.bincount(level, faulty), np.bincount(level, ~faulty)
    found, mistaken = true.cumsum(), false.cumsum()
    ap = (true * found / (found + mistaken)).sum() / found[-1]
    if faulty.all():
        return [ap], []
    return [ap], [(false * (found - true / 2)).sum() / (found[-1] * mistaken[-1])]


def tally(case: Case, run: Run) -> Tally:
    alerting, times = run.alerting[case.first :], case.rows.times[case.first :]
    alerts = stretches(alerting)
    counts = (len(times), int(alerting.sum()), len(alerts), float(np.ptp(times)) / DAY * case.rows.timed)
    if case.faulty is None:
        return Tally(*counts)
    faulty = case.faulty[case.first :]
    events = stretches(faulty)
    starts, stops = events[overlaps(events, alerting)].T
    hits = stretches(faulty & alerting)[:, 0]
    first_hit = hits.searchsorted(starts)
    # At the precision of `detect --scores`, so that the same rows tie.
    ap, auroc = ranking(faulty, np.nan_to_num(run.score[case.first :].astype(np.float32)))
    return Tally(
        *counts,
        labelled=True,
        faulty_rows=int(faulty.sum()),
        hit_rows=int((faulty & alerting).sum()),
        events=len(events),
        false_alerts=int((~overlaps(alerts, faulty)).sum()),
        ap=ap,
        auroc=auroc,
        delay=(hits[first_hit] - starts).tolist(),
        delay_seconds=(times[hits[first_hit]] - times[starts]).tolist() if case.rows.timed else (),
        repeats=(hits.searchsorted(stops) - first_hit).tolist(),
        blame=_blamed_rightly(case, run, events + case.first),
    )


def combined(tallies: Sequence[Tally]) -> Figures:
    """Figures that need labels come from the labelled streams, and those per day from the timed ones."""
    labelled = [own for own in tallies if own.labelled]

    def total(name: str, among: Sequence[Tally] = labelled) -> int:
        return sum(getattr(own, name) for own in among)

    def typical(name: str, average: Callable[[list[float]], np.floating] = np.mean) -> float | None:
        samples = [sample for own in labelled for sample in getattr(own, name)]
        return float(average(samples)) if samples else None

    def per_day(name: str, among: Sequence[Tally]) -> float | None:
        return _ratio(total(name, [own for own in among if own.days]), total("days", among))

    caught, false = sum(len(own.delay) for own in labelled), total("false_alerts")
    recall = _ratio(caught, total("events"))
    far = _ratio(total("alerting_rows") - total("hit_rows"), total("rows") - total("faulty_rows"))
    precision = caught / max(caught + false, 1) * (1 - (far or 0))
    return Figures(
        ap=typical("ap"),
        auroc=typical("auroc"),
        event_f1=recall and 2 * precision * recall / (precision + recall),
        f1=recall and 2 * total("hit_rows") / (total("faulty_rows") + total("alerting_rows")),
        far=far,
        caught=recall,
        false_alerts=false if labelled else None,
        false_alerts_per_day=per_day("false_alerts", labelled),
        delay=typical("delay", np.median),
        delay_seconds=typical("delay_seconds", np.median),
        repeats=typical("repeats"),
        blame=typical("blame"),
        events=total("events") if labelled else None,
        alerts=total("alerts", tallies),
        alerts_per_day=per_day("alerts", tallies),
        alerting=_ratio(total("alerting_rows", tallies), total("rows", tallies)),
        rows=total("rows", tallies),
    )


def _blamed_rightly(case: Case, run: Run, events: NDArray[np.intp]) -> list[bool]:
    verdicts = []
    for raised in run.raised if case.causes else ():
        index = events[:, 1].searchsorted(raised.row, "right")
        if raised.kind == "anomaly" and index < len(events) and events[index, 0] <= raised.row:
            marks = case.causes.get(raised.channel or "")
            verdicts.append(marks is not None and bool(marks[slice(*events[index])].any()))
    return verdicts


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
