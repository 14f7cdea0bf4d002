import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from edgeagent.cli.options import check_output

log = logging.getLogger(__name__)


def export(
    checkpoint: Annotated[Path, Argument(metavar="CHECKPOINT", help="Written by `train`.")],
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="BUNDLE", help="The file to write.")],
    deploy: Annotated[
        str | None,
        Option(metavar="FILTER", help="Also put it to work on these streams of the running agent."),
    ] = None,
    folder: Path,
) -> None:
    """Turn a checkpoint into a one-file ONNX bundle, checked against PyTorch.

    \b
    edgeagent export pump.checkpoint -o pump.bundle
    """
    from edgeagent.models import bundling
    from edgeagent.models.archive import read_archive
    from edgeagent.rollout import client
    from edgeagent.settings import check_filter

    check_output(output, checkpoint)
    if deploy:
        check_filter(deploy)
    try:
        bundle = bundling.export(read_archive(checkpoint, "checkpoint"))
    except bundling.ExportError as error:
        log.error("%s; nothing was written", error)
        raise Exit(1) from None
    bundle.write(output)
    log.info("wrote %s, which matches PyTorch; channels: %s", output, ", ".join(bundle.manifest.channels))
    if deploy:
        log.info("%s", client.deploy(folder, output, deploy))
