import os
import pwd
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from edgeagent.text import printable

AlertId = Annotated[str, Argument(metavar="ID", help="From the alert's message, or from `alerts`.")]


def feedback(
    id: AlertId,
    verdict: Annotated[Literal["normal", "fault", "undo"], Argument(case_sensitive=False)],
    *,
    folder: Path,
) -> None:
    """Tell the running agent whether an alert was right.

    "normal" resolves it and keeps its pattern quiet. "fault" keeps its rows out of learning, as a label.
    "undo" takes either back.

    \b
    edgeagent feedback 5f0c2e1a9b7d4c36 normal
    """
    order(folder, "feedback", id=id, verdict=verdict)


def acknowledge(id: AlertId, *, folder: Path) -> None:
    """Say that someone has seen an alert, which stops its reminders.

    \b
    edgeagent acknowledge 5f0c2e1a9b7d4c36
    """
    order(folder, "acknowledge", id=id)


def order(folder: Path, command: str, **arguments: object) -> None:
    from edgeagent.daemon.control import ask

    user = os.environ.get("SUDO_USER") or str(os.getuid())
    with suppress(KeyError, ValueError):  # a container's user may have no name
        user = pwd.getpwuid(int(user)).pw_name
    print(printable(ask(folder, command, origin=f"{user} on the command line", **arguments)))
