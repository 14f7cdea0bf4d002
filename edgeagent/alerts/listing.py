"""Alerts as a table for a terminal, and as CSV. Names stay text in both."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from edgeagent.alerts.message import Alert, Moment
from edgeagent.text import printable, spreadsheet_text

HEADINGS = ("STARTED (UTC)", "ID", "STATE", "KIND", "SEVERITY", "STREAM", "SUMMARY")
LEAST_WIDTHS = (19, 16, 9, 7, 8, 6)  # so that lines which follow later stay aligned
WIDEST = 40
FIELDS = ("id", "incident", "agent", "stream", "kind", "state", "severity", "score", "detector", "started")
CSV_HEADER = (*FIELDS, "ended", "reason", "summary", "channel", "value", "expected_low", "expected_high")


def table(alerts: Sequence[Alert], headed: bool = True) -> Iterator[str]:
    rows = [
        (
            _when(alert.started),
            alert.id,
            alert.reason or alert.state,
            alert.kind,
            alert.severity,
            printable(alert.stream),
            printable(alert.summary),
        )
        for alert in alerts
    ]
    widths = [
        min(max([least, *(len(row[column]) for row in rows)]), WIDEST)
        for column, least in enumerate(LEAST_WIDTHS)
    ]
    for row in [HEADINGS] * headed + rows:
        yield "  ".join([*map(str.ljust, row, widths), row[-1]])


def write_csv(alerts: Iterable[Alert], file: TextIO, headed: bool = True) -> None:
    """A line for each alert, with the channel that had the largest share."""
    # Text is quoted, or a spreadsheet that splits at ";" could find a formula inside a name.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([CSV_HEADER] * headed)
    for alert in alerts:
        cells = [*(getattr(alert, key) for key in FIELDS), alert.ended, alert.reason or None, alert.summary]
        top = alert.channels[0] if alert.channels else None
        cells += [top.name, top.value, *top.expected] if top else [None] * 4
        writer.writerow(spreadsheet_text(printable(one)) if isinstance(one, str) else one for one in cells)


def _when(moment: Moment) -> str:
    return str(moment)[:19].replace("T", " ")
