import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from edgeagent.cli.options import AsJson, Assignments, Config, Device, check_output, detector_options
from edgeagent.errors import InputError

if TYPE_CHECKING:
    from edgeagent.files import ReadOptions

log = logging.getLogger(__name__)


def evaluate(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Tables, with a label column or without.")],
    *,
    detectors: Annotated[
        list[str] | None, Option("--detector", metavar="NAME", help="Repeatable. [default: auto]")
    ] = None,
    models: Annotated[list[str] | None, Option("--model", metavar="BUNDLE", help="Repeatable.")] = None,
    warmup: Annotated[
        int | None, Option(metavar="ROWS", min=0, help="Learn or train on these rows, and measure the rest.")
    ] = None,
    sensitivity: Annotated[float | None, Option(help="As for `detect`. [default: 1]")] = None,
    adopt: Annotated[
        bool | None, Option(help="As for `detect`. [default: adopt]", show_default=False)
    ] = None,
    assignments: Assignments = None,
    sources: Annotated[
        list[str] | None, Option("--source", metavar="FILE", help="Labelled history to train contextda with.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the detectors that are trained.")] = 0,
    causes: Annotated[
        str | None, Option(metavar="PREFIX", help="The column PREFIX + CHANNEL is 1 where that is at fault.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Write a page with plots here.")] = None,
    as_json: AsJson = False,
    device: Device = None,
    config: Config = None,
    reading: "ReadOptions",
) -> None:
    """Measure detectors on files, beside an EWMA chart and always alerting.

    \b
    edgeagent evaluate pump.csv --warmup 400 --detector baseline --detector tta --report pump.html
    """
    from dataclasses import replace
    from functools import partial

    from rich.console import Console
    from rich.progress import track

    from edgeagent.evaluation import results
    from edgeagent.evaluation.cases import read_cases
    from edgeagent.evaluation.contenders import Lessons, contenders
    from edgeagent.evaluation.report import page
    from edgeagent.evaluation.table import as_text
    from edgeagent.offline.series import read_series
    from edgeagent.offline.settings import for_files
    from edgeagent.settings import load_settings

    sources, models = sources or [], models or []
    if report:
        check_output(report, *files, *sources, *models, config)
    if both := {Path(name).resolve() for name in files} & {Path(name).resolve() for name in sources}:
        raise InputError(f"{min(both)} is a --source too, so training would see the labels it is measured on")
    settings = load_settings(config, warmup=warmup, sensitivity=sensitivity, adopt=adopt, device=device)
    settings = for_files(settings, files)
    chosen = contenders(settings, detectors or [], models, detector_options(assignments))
    cases, unread = read_cases(files, settings, reading, causes)
    if not cases:
        raise Exit(2)
    sensors_only = replace(reading, ignore=(*reading.ignore, f"{causes}*")) if causes else reading
    lessons = Lessons(read_series(sources, sensors_only), seed, partial(track, console=Console(stderr=True)))
    evaluation = results.evaluate(chosen, cases, unread, lessons)
    print(evaluation.to_json().decode() if as_json else as_text(evaluation))
    if report:
        report.write_text(page(evaluation), encoding="utf-8")
        log.info("wrote %s", report)
    raise Exit(evaluation.exit_status)
