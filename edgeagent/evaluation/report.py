"""The page of `evaluate --report`: one file, with no script and nothing to fetch."""

from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from edgeagent.alerts.message import moment
from edgeagent.evaluation.cases import Case
from edgeagent.evaluation.markup import tag
from edgeagent.evaluation.plots import Timeline, window_histogram
from edgeagent.evaluation.results import Evaluation, Result
from edgeagent.evaluation.table import caveats, known_lines, measured, percent, scope
from edgeagent.text import counted

MOST_STREAMS = 40
MOST_CHANNELS = 8
MOST_ALERTS = 8
MOST_PROBLEMS = 10
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(evaluation: Evaluation) -> str:
    results = measured(evaluation)
    cases = sorted(evaluation.cases, key=lambda case: _trouble(case, results[0]), reverse=True)
    problems = evaluation.problems
    style = Element("style")
    style.text = files("edgeagent.evaluation").joinpath("report.css").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("title", "edgeagent evaluation"),
        style,
    )
    body = tag(
        "main",
        tag("h1", "Evaluation"),
        tag("p.lead", f"{scope(evaluation)}."),
        *(tag("p.problem", problem) for problem in problems[:MOST_PROBLEMS]),
        *_more(len(problems) - MOST_PROBLEMS, "more problem", "--json lists all"),
        _figures(results),
        *(tag("p.note", note) for note in caveats(evaluation)),
        tag("h2", "Streams"),
        *([tag("p.note", "The most troubled come first. Open one for its plots.")] if cases[1:] else []),
        *(_stream(case, results, opened=case is cases[0]) for case in cases[:MOST_STREAMS]),
        *_more(len(cases) - MOST_STREAMS, "more stream", "the figures include them"),
    )
    return "<!doctype html>" + tostring(
        tag("html", head, tag("body", body), lang="en"), "unicode", method="html"
    )


def _trouble(case: Case, result: Result) -> tuple[float, float]:
    if (figures := result.streams.get(case.name)) is None:
        return 0, 0
    if figures.events is None:
        return figures.alerts, figures.alerting or 0
    missed = round(figures.events * (1 - (figures.caught or 0)))
    return missed + (figures.false_alerts or 0), figures.far or 0


def _more(count: int, thing: str, remark: str) -> list[Element]:
    return [tag("p.note", f"{counted(count, thing)} not shown; {remark}.")] if count > 0 else []


def _figures(results: Sequence[Result]) -> Element:
    def cell(name: str, result: Result, text: str) -> Element:
        return tag(f"{name}.trivial" if result.trivial else name, text)

    header = tag("tr", tag("td"), *(cell("th", result, result.name) for result in results))
    lines = [
        tag(
            "tr",
            tag("th", line.meaning, " ", tag("code", line.key), scope="row"),
            *(cell("td", result, line.shown(result.figures)) for result in results),
        )
        for line in known_lines([result.figures for result in results])
    ]
    return tag("div.scroll", tag("table.figures", tag("thead", header), tag("tbody", *lines)))


def _stream(case: Case, results: Sequence[Result], opened: bool) -> Element:
    own = [result for result in results if case.name in result.runs]
    runs = {result.name: result.runs[case.name] for result in own if not result.trivial}
    named = Counter(raised.channel for run in runs.values() for raised in run.raised)
    channels = sorted(case.rows.channels, key=lambda name: (-named[name], name not in case.causes))
    chart = next(result for result in own if result.trivial)
    timeline = Timeline(case)
    details = tag(
        "details",
        tag("summary", tag("span.stream", case.name), tag("span.verdict", _verdict(case, own[0]))),
        _legend(case),
        tag(
            "div.lanes",
            *(lane for name, run in runs.items() for lane in timeline.score(name, run)),
            timeline.alerts(f"{chart.name}: alerts", chart.runs[case.name]),
            *map(timeline.signal, channels[:MOST_CHANNELS]),
            timeline.axis(),
        ),
        *_more(len(channels) - MOST_CHANNELS, "more channel", "those that alerts name come first"),
        *(part for name, run in runs.items() for part in window_histogram(name, case, run)),
        *(part for result in own if not result.trivial for part in _alerts(case, result)),
    )
    if opened:
        details.set("open", "")
    return details


def _verdict(case: Case, result: Result) -> str:
    figures = result.streams[case.name]
    if figures.events is None:
        return f"{result.name}: {counted(figures.alerts, 'alert')}, {percent(figures.alerting or 0)} of rows"
    caught = round(figures.events * (figures.caught or 0))
    faults = f"caught {caught:,} of {figures.events:,}" if figures.events else "no faults"
    return f"{result.name}: {faults}, {counted(figures.false_alerts or 0, 'false alert')}"


def _legend(case: Case) -> Element:
    keys = {"warmup": "warm-up"} if case.first else {}
    keys |= {"threshold": "threshold", "alert": "alert"}
    if case.faulty is not None:
        keys |= {"alert": "alert on a fault", "false": "false alert", "fault": "labelled fault"}
    return tag("p.legend", *(tag("span", tag(f"i.{key}"), text) for key, text in keys.items()))


def _alerts(case: Case, result: Result) -> list[Element]:
    alerts = list({(it.row, it.kind): it for it in result.runs[case.name].raised}.values())
    lines = []
    for alert in alerts[:MOST_ALERTS]:
        when = moment(case.rows.times[alert.row], case.rows.timed)
        lines.append(
            tag(
                "li",
                tag("time", f"row {when:,}" if isinstance(when, int) else when[:19].replace("T", " ")),
                alert.summary,
            )
        )
    rest = _more(len(alerts) - MOST_ALERTS, "later alert", "edgeagent detect prints all")
    return [tag("h3", f"Alerts of {result.name}"), tag("ul.alerts", *lines), *rest] if alerts else []
