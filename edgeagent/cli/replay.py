import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edgeagent.cli.options import Config, Overrides
from edgeagent.errors import InputError
from edgeagent.text import counted

if TYPE_CHECKING:
    from edgeagent.files import ReadOptions

log = logging.getLogger(__name__)


def replay(
    file: Annotated[str, Argument(metavar="FILE", help="A table or a recording.")],
    *,
    topic: Annotated[
        str | None, Option(help="Where to publish. [default: replay/ and the file's name]")
    ] = None,
    speed: Annotated[
        float, Option(min=0, help="Times faster than the file's own pace; 0 for no pauses.")
    ] = 1,
    qos: Annotated[int, Option(min=0, max=1, help="MQTT quality of service.")] = 1,
    connection: Overrides,
    config: Config = None,
    reading: "ReadOptions",
) -> None:
    """Publish a file to a broker, with the file's own times.

    A recording's sensor messages go to their own topics, or below --topic. Its commands are not sent.

    \b
    edgeagent replay pump.csv --topic plant/pump --speed 100
    """
    from edgeagent.ingest.recording import is_recording
    from edgeagent.mqtt.link import Link
    from edgeagent.offline.replay import publish_paced, recorded_messages, table_messages
    from edgeagent.offline.settings import reading_for
    from edgeagent.settings import load_settings

    if topic is not None and not (topic and topic.isprintable() and set(topic).isdisjoint("+#")):
        raise InputError(
            f'--topic "{topic}" cannot be published to: it is empty, or holds +, # or a control code'
        )
    settings = load_settings(config, **connection)
    link = Link(settings.broker)
    link.require()
    if is_recording(Path(file)):
        messages = recorded_messages(file, topic, qos)
    else:
        messages = table_messages(file, topic, reading_for(file, settings, reading), qos)
    sent = publish_paced(link, messages, speed)
    link.close()
    log.info("published %s to %s", counted(sent, "message"), link.address)
