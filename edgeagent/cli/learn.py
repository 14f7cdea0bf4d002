from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edgeagent.cli import options
from edgeagent.cli.options import AsJson, Config, Name, Overrides, StateDir
from edgeagent.errors import InputError

if TYPE_CHECKING:
    from edgeagent.files import ReadOptions


def learn(
    files: Annotated[list[str], Argument(metavar="FILE...", help="A historian's export, in any order.")],
    *,
    tag_map: Annotated[
        Path | None, Option("--map", metavar="MAP.csv", help="Lines of tag,stream,channel.")
    ] = None,
    stream: Annotated[
        str | None, Option(metavar="NAME", help="Every column's stream. May hold {file} or {machine}.")
    ] = None,
    skip: Annotated[
        list[str] | None, Option(metavar="[FILTER=]FROM..TO", help="A period to leave out; repeatable.")
    ] = None,
    preview: Annotated[bool, Option("--preview", help="Print the alerts, and change nothing.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    name: Name = None,
    state_dir: StateDir = None,
    judging: Overrides,
    reading: "ReadOptions",
) -> None:
    """Prime an agent's streams from history, and print the alerts that it would have raised.

    \b
    edgeagent learn 2026.csv --map tags.csv --skip 2026-03-01..2026-03-05
    edgeagent learn pump-1.csv pump-2.csv --stream 'plant/{file}' --preview
    """
    from edgeagent.priming.learn import learn
    from edgeagent.priming.periods import parse_period
    from edgeagent.priming.tags import EVERY_TAG, Entry, TagMap, read_map
    from edgeagent.settings import load_settings

    if bool(tag_map) == bool(stream):
        raise InputError("say which live streams the files are, with either --map or --stream")
    tags = read_map(tag_map) if tag_map else TagMap([Entry(EVERY_TAG, str(stream))])
    folder = options.folder(config, name, state_dir)
    settings = load_settings(config, name=name, state_dir=str(folder), **judging)
    reading = replace(reading, timezone=reading.timezone or settings.timezone)
    periods = [parse_period(text, reading.timezone) for text in skip or ()]
    for alert in learn(files, tags, periods, reading, settings, preview):
        print(alert.to_json().decode() if as_json else alert.to_line())
