from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from edgeagent.cli.feedback import order
from edgeagent.cli.options import with_option_groups
from edgeagent.errors import InputError
from edgeagent.text import seconds_in

Name = Annotated[str, Argument(metavar="STREAM")]
Names = Annotated[str, Argument(metavar="STREAM", help="A name, or a topic filter such as 'line1/#'.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]

HELP = "Mute, relearn, forget or carry over a stream.\n\n\b\nedgeagent stream relearn plant/pump-3"

app = Typer(help=HELP, no_args_is_help=True)


@app.command()
@with_option_groups
def mute(
    stream: Names,
    span: Annotated[str, Option("--for", metavar="SPAN", help="Such as 45m, 1h30m or 2d.")] = "1h",
    *,
    folder: Path,
) -> None:
    """Raise no alerts during maintenance, and learn nothing from its odd readings.

    \b
    edgeagent stream mute 'line1/#' --for 2h
    """
    if (seconds := seconds_in(span)) is None:
        raise InputError(f"--for {span}: expected a span with its unit, such as 45m, 1h30m or 2d")
    order(folder, "mute", stream=stream, seconds=seconds)


@app.command()
@with_option_groups
def unmute(stream: Names, *, folder: Path) -> None:
    """End a mute early.

    \b
    edgeagent stream unmute 'line1/#'
    """
    order(folder, "unmute", stream=stream)


@app.command()
@with_option_groups
def relearn(stream: Name, *, folder: Path) -> None:
    """Drop what was learned of a stream, as after an overhaul. Its history stays.

    \b
    edgeagent stream relearn plant/pump-3
    """
    order(folder, "relearn", stream=stream)


@app.command()
@with_option_groups
def forget(stream: Name, yes: Yes = False, *, folder: Path) -> None:
    """Delete a stream: what was learned, its history, plots and labels, and its retained topics.

    \b
    edgeagent stream forget plant/old-pump --yes
    """
    if yes or confirm(f"Delete {stream!r} with its history?", abort=True):
        order(folder, "forget", stream=stream)


@app.command()
@with_option_groups
def rename(stream: Name, to: Annotated[str, Argument(metavar="NEW")], *, folder: Path) -> None:
    """Carry a stream's model, history and verdicts over to the device that has replaced it.

    \b
    edgeagent stream rename zigbee2mqtt/0x00158d0001 zigbee2mqtt/0x00158d0002
    """
    order(folder, "rename", stream=stream, to=to)
