"""Plots as inline SVG, whose size does not grow with the rows.

The rows are divided among at most COLUMNS columns, and each column shows its lowest and highest value, so
no spike is lost.
"""

from collections.abc import Sequence
from datetime import timedelta
from xml.etree.ElementTree import Element

import numpy as np

from edgeagent.alerts.message import EPOCH
from edgeagent.api import Flags, Floats
from edgeagent.engine.channels import in_range
from edgeagent.evaluation.cases import Case, Run
from edgeagent.evaluation.figures import overlaps
from edgeagent.evaluation.markup import tag
from edgeagent.evaluation.table import percent
from edgeagent.models.dataset import stretches

COLUMNS = 440
HEIGHT = 90
TICKS = 5
LEAST_SCORE, MOST_SCORE = 0.1, 100  # the ends of the score's logarithmic axis


class Timeline:
    """Lanes that share one stream's rows as their horizontal axis."""

    def __init__(self, case: Case) -> None:
        self._case, rows = case, len(case.rows.times)
        self._width = min(rows, COLUMNS)
        self._starts = np.arange(self._width) * rows // self._width
        self._backdrop = [self._bands("path.warmup", np.arange(rows) < case.first)]
        if case.faulty is not None:
            self._backdrop.append(self._bands("path.fault", case.faulty))

    def signal(self, channel: str) -> Element:
        values = in_range(self._case.rows.values[:, self._case.rows.channels.index(channel)])
        if np.isnan(values).all():
            return self._lane("signal", channel, [], [(0.5, "no readings")])
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if low == high:
            return self._lane("signal", channel, [self._trace(values - low + 0.5)], [(0.5, f"{low:.6g}")])
        digits = int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 3, 3, 8))
        marks = [(level, f"{float(f'{value:.{digits}g}'):.8g}") for level, value in ((0, low), (1, high))]
        return self._lane("signal", channel, [self._trace((values - low) / (high - low))], marks)

    def score(self, name: str, run: Run) -> list[Element]:
        """The score against its threshold, and under it the alerts."""
        top = 10.0 if np.nan_to_num(run.score).max() <= 10 else MOST_SCORE

        def level(score: Floats | float) -> Floats:
            share: Floats = np.log(np.clip(score, LEAST_SCORE, top) / LEAST_SCORE) / np.log(top / LEAST_SCORE)
            return share

        threshold = float(level(1.0))
        line = tag("path.threshold", d=f"M0 {HEIGHT * (1 - threshold):.0f}h{self._width}")
        marks = [(0.0, f"≤{LEAST_SCORE}"), (threshold, "1"), (1.0, f"{'≥' * (top == MOST_SCORE)}{top:g}")]
        lanes = [self._lane("score", f"{name}: score", [self._trace(level(run.score)), line], marks)]
        return [*lanes, self.alerts("alerts", run)]

    def alerts(self, name: str, run: Run) -> Element:
        true = run.alerting.copy()
        if self._case.faulty is not None:
            alerts = stretches(run.alerting)
            true[run.alerting] = overlaps(alerts, self._case.faulty).repeat(alerts[:, 1] - alerts[:, 0])
        bands = [self._bands("path.alert", true), self._bands("path.false", run.alerting & ~true)]
        return self._lane("strip", name, bands, [])

    def axis(self) -> Element:
        rows = self._case.rows
        times = rows.times[np.linspace(0, len(rows.times) - 1, TICKS).round().astype(int)]
        if rows.timed:
            span = np.ptp(times)
            style = "%H:%M:%S" if span < 6 * 3600 else "%d %b %H:%M" if span < 20 * 86_400 else "%d %b %Y"
            labels = [(EPOCH + timedelta(seconds=time)).strftime(style) for time in times]
            title = f"UTC, from {EPOCH + timedelta(seconds=times[0]):%Y-%m-%d}"
        else:
            title, labels = "row", [f"{row:,.0f}" for row in times]
        ticks = (tag("span", tag("span", label)) for label in labels)
        return tag("div.lane.axis", tag("div.name", title), tag("div"), tag("div.ticks", *ticks))

    def _lane(
        self, kind: str, name: str, shapes: Sequence[Element], marks: Sequence[tuple[float, str]]
    ) -> Element:
        box = f"0 0 {self._width} {HEIGHT}"
        plot = tag(
            "svg",
            *self._backdrop,
            *shapes,
            viewBox=box,
            preserveAspectRatio="none",
            role="img",
            aria_label=name,
        )
        scale = (tag("span", text, style=f"--at:{level:.2f}") for level, text in marks)
        return tag(f"div.lane.{kind}", tag("div.name", name), tag("div.scale", *scale), plot)

    def _bands(self, spec: str, flags: Flags) -> Element:
        spans = stretches(np.logical_or.reduceat(flags, self._starts)).tolist()
        return tag(spec, d="".join(f"M{start} 0H{stop}v{HEIGHT}H{start}z" for start, stop in spans))

    def _trace(self, levels: Floats) -> Element:
        """`levels` run from 0 at the bottom to 1 at the top. The line joins the readings that there are."""
        down = np.rint(HEIGHT * (1 - levels))
        tops, bottoms = np.fmin.reduceat(down, self._starts), np.fmax.reduceat(down, self._starts)
        steps, x, y = list[str](), 0, 0
        for column in np.flatnonzero(~np.isnan(tops)).tolist():
            near, far = sorted((int(tops[column]), int(bottoms[column])), key=lambda end: abs(end - y))
            steps.append(f"l{column - x} {near - y}" if steps else f"M{column + 0.5} {near}h0")
            steps.append(f"v{far - near}" * (far != near))
            x, y = column, far
        return tag("path.trace", d="".join(steps))


def window_histogram(name: str, case: Case, run: Run) -> list[Element]:
    """How often each window was chosen, on normal rows and in faults."""
    if run.windows is None:
        return []
    scored = ~np.isnan(run.score)
    groups = {"normal": scored}
    if case.faulty is not None:
        groups = {"normal": scored & ~case.faulty, "faulty": scored & case.faulty}
    groups = {group: rows for group, rows in groups.items() if rows.any()}
    lines = []
    for length in np.unique(run.windows[scored])[:COLUMNS].tolist():
        bars = []
        for group, rows in groups.items():
            share = float(np.mean(run.windows[rows] == length))
            text = percent(share) if case.faulty is None else f"{percent(share)} of {group} rows"
            bars.append(tag("div", tag(f"span.bar.{group}", style=f"--share:{share:.3f}"), text))
        lines.append(tag("div.bin", tag("div.name", f"{length:g} rows"), tag("div", *bars)))
    return [tag("h3", f"Windows chosen by {name}"), tag("div.histogram", *lines)]
