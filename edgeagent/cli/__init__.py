"""The `edgeagent` command. Each command imports what it needs only when it runs, so `--help` stays quick."""

import logging
import sqlite3
import sys
from typing import Annotated

import typer

from edgeagent.cli import (
    alerts,
    bundle,
    demo,
    detect,
    evaluate,
    export,
    feedback,
    inspect,
    learn,
    plugins,
    record,
    replay,
    run,
    service,
    state,
    status,
    stream,
    train,
    web,
)
from edgeagent.cli.options import with_option_groups
from edgeagent.errors import InputError
from edgeagent.text import printable

app = typer.Typer(
    help="Learn what is normal for each device on an MQTT broker, and publish few, explained alerts.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    run.run,
    status.status,
    web.web,
    feedback.feedback,
    feedback.acknowledge,
    inspect.inspect,
    detect.detect,
    evaluate.evaluate,
    learn.learn,
    train.train,
    export.export,
    record.record,
    replay.replay,
    state.backup,
    state.restore,
    demo.demo,
):
    app.command()(with_option_groups(command))
app.add_typer(alerts.app, name="alerts")
app.add_typer(bundle.app, name="bundle")
app.add_typer(stream.app, name="stream")
app.add_typer(plugins.app, name="plugins")
app.add_typer(service.app, name="service")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("edgeagent", version("edgeagent"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


class LogFormat(logging.Formatter):
    """One line each, without a time: the journal adds its own."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return level + printable(record.message)


def main() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormat())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("edgeagent").setLevel(logging.INFO)
    try:
        app(prog_name="edgeagent")
    except InputError as error:
        logging.error("%s", error)
        sys.exit(2)
    except sqlite3.DatabaseError as error:
        from edgeagent.store.database import is_damage

        if not is_damage(error):
            raise
        logging.error("the state is damaged (%s); restore a backup, or start the agent to salvage it", error)
        sys.exit(1)
    except OSError as error:
        logging.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2 if error.filename else 1)
