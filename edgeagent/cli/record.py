import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgeagent.cli.options import Config, Overrides, Topics
from edgeagent.text import counted

log = logging.getLogger(__name__)


def record(
    file: Annotated[Path, Argument(metavar="FILE", help="The recording to create, such as plant.jsonl.")],
    *,
    connection: Overrides,
    topics: Topics = None,
    seconds: Annotated[float, Option(min=0, help="How long to record; 0 for until Ctrl-C.")] = 0,
    config: Config = None,
) -> None:
    """Save a broker's traffic to a file that inspect, replay, train and detect read.

    \b
    edgeagent record plant.jsonl --broker mqtt://plant --seconds 3600
    """
    from edgeagent.ingest import recording
    from edgeagent.mqtt.listen import listen
    from edgeagent.settings import load_settings

    batches = listen(load_settings(config, topics=topics or None, **connection), seconds)
    count = 0
    with recording.create(file) as output:
        for batch in batches:
            output.writelines(map(recording.encode, batch))
            output.flush()
            count += len(batch)
    log.info("wrote %s to %s", counted(count, "message"), file)
