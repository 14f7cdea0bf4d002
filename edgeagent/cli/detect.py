import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from edgeagent.cli.options import AsJson, Config, Overrides

if TYPE_CHECKING:
    from edgeagent.files import ReadOptions

log = logging.getLogger(__name__)


def detect(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Tables or recordings, a stream each.")],
    *,
    judging: Overrides,
    scores: Annotated[Path | None, Option(metavar="OUT.csv", help="Write every row's score here.")] = None,
    as_json: AsJson = False,
    config: Config = None,
    reading: "ReadOptions",
) -> None:
    """Run the engine over files, and print the alerts.

    \b
    edgeagent detect pump.csv --warmup 400 --scores scores.csv
    """
    from edgeagent.offline.detect import FileRun
    from edgeagent.offline.scores import scores_file
    from edgeagent.settings import load_settings

    run = FileRun(files, load_settings(config, **judging), reading)
    inputs = [*files, *(str(path) for path in (config, judging["model"]) if path)]
    with scores_file(scores, inputs) as write_scores:
        for chunk in run.score():
            for alert in chunk.alerts:
                print(alert.to_json().decode() if as_json else alert.to_line())
            write_scores(chunk)
    if not as_json and run.rows:
        log.info("%d rows read, %d scored; alerts: %d", run.rows, run.rows_scored, len(run.alert_ids))
    raise Exit(run.exit_status)
