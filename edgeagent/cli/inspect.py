from pathlib import Path
from typing import Annotated

from typer import Option

from edgeagent.cli.options import AsJson, Config, Overrides, Topics
from edgeagent.errors import InputError


def inspect(
    *,
    connection: Overrides,
    topics: Topics = None,
    source: Annotated[
        Path | None, Option("--input", metavar="MESSAGES.jsonl", help="Read a recording, not a broker.")
    ] = None,
    seconds: Annotated[float, Option(min=0, help="How long to listen; 0 for until Ctrl-C.")] = 15,
    everything: Annotated[bool, Option("--all", help="Shorten no list.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show the streams and channels in a broker's traffic, and what is left out and why.

    \b
    edgeagent inspect --broker mqtt://plant --seconds 60
    """
    import json
    from itertools import chain

    from edgeagent.ingest.recording import read_messages
    from edgeagent.ingest.report import report
    from edgeagent.ingest.survey import Survey
    from edgeagent.settings import load_settings

    if source and "url" in connection["broker"]:
        raise InputError("give --input or --broker, not both")
    settings = load_settings(config, topics=topics or None, **connection)
    survey = Survey(settings)
    if source:
        messages = read_messages(source, settings.topics, spacing=0)
    else:
        from edgeagent.mqtt.listen import listen

        messages = chain.from_iterable(listen(settings, seconds))
    for message in messages:
        readings = survey.take(message)
        if as_json and readings:
            print("\n".join(json.dumps(reading._asdict()) for reading in readings), flush=not source)
    if not as_json:
        print("\n".join(report(survey, everything)))
