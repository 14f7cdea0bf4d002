import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edgeagent.cli import options
from edgeagent.cli.options import Assignments, Config, Device, Name, StateDir, check_output, detector_options
from edgeagent.errors import InputError

if TYPE_CHECKING:
    from edgeagent.files import ReadOptions

log = logging.getLogger(__name__)


def train(
    detector: Annotated[str, Argument(metavar="DETECTOR", help="One that `plugins` lists as trained.")],
    files: Annotated[
        list[str] | None, Argument(metavar="FILE...", help="The machine's normal history.")
    ] = None,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="CHECKPOINT", help="The file to write.")],
    sources: Annotated[
        list[str] | None, Option("--source", metavar="FILE", help="Another machine's labelled history.")
    ] = None,
    streams: Annotated[
        list[str] | None,
        Option("--stream", metavar="FILTER", help="Use the agent's history of these streams."),
    ] = None,
    source_streams: Annotated[
        list[str] | None,
        Option(
            "--source-stream", metavar="FILTER", help="A source: the agent's streams with a confirmed fault."
        ),
    ] = None,
    only: Annotated[
        str | None, Option(metavar="FILTER", help="Which machines of a recording or table to train on.")
    ] = None,
    assignments: Assignments = None,
    holdout: Annotated[
        float, Option(min=0, max=0.9, help="Share of rows kept back to set the threshold.")
    ] = 0.2,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    device: Device = None,
    reading: "ReadOptions",
    config: Config = None,
    name: Name = None,
    state_dir: StateDir = None,
) -> None:
    """Train a detector, and write a checkpoint for `export`.

    \b
    edgeagent train tta pump.csv -o pump.checkpoint
    edgeagent train contextda --stream plant/pump-2 --source-stream plant/pump-1 -o pump-2.checkpoint
    """
    from rich.console import Console
    from rich.progress import track

    from edgeagent.models import bundling, training
    from edgeagent.models.stored import stored_series
    from edgeagent.offline.series import read_chosen
    from edgeagent.settings import load_settings

    if not (files or streams):
        raise InputError("give the files to train on, or a stream of the agent's with --stream")
    check_output(output, *(files or ()), *(sources or ()), config)
    training.trainable(detector, chosen := detector_options(assignments))
    settings, folder = load_settings(config), options.folder(config, name, state_dir)
    # With a source, --label names the source's column; the new machine need not have one.
    own = (
        replace(reading, label=None, ignore=(*reading.ignore, reading.label), optional=(reading.label,))
        if sources and reading.label
        else reading
    )
    series = read_chosen(files or (), settings, own, only)
    if not only and len(series) > len(files or ()):
        log.warning("%d streams are taken as one machine; choose among them with --only", len(series))
    series += stored_series(folder, streams or (), own, sources=False)
    if faulty := sum(int(one.faulty.sum()) for one in series if one.faulty is not None):
        log.info("left out %d rows of faults%s", faulty, ", alerts and mutes" * bool(streams))
    checkpoint = training.train(
        detector,
        series,
        chosen,
        sources=read_chosen(sources or (), settings, reading)
        + stored_series(folder, source_streams or (), reading, sources=True),
        holdout=holdout,
        seed=seed,
        device=device or settings.device,
        progress=lambda steps: track(steps, f"training {detector}", console=Console(stderr=True)),
    )
    bundling.require_enough_held_back(checkpoint)
    checkpoint.write(output)
    log.info("wrote %s; next: edgeagent export %s -o %s", output, output, output.with_suffix(".bundle"))
