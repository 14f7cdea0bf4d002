from pathlib import Path
from typing import Annotated

from typer import Option, Typer

Root = Annotated[
    Path, Option(metavar="DIR", help="Work on the files under DIR, and leave this system alone.")
]

HELP = "Set the agent up as a systemd service.\n\n\b\nsudo /opt/edgeagent/bin/edgeagent service install"

app = Typer(help=HELP, no_args_is_help=True)


@app.command()
def install(root: Root = Path("/")) -> None:
    """Write the unit, a settings file and the service's user, and print what is left to do.

    \b
    sudo /opt/edgeagent/bin/edgeagent service install
    """
    from edgeagent.service.install import install

    print("\n".join(install(root)))


@app.command()
def uninstall(root: Root = Path("/")) -> None:
    """Stop the service and remove its unit. Settings and state stay.

    \b
    sudo /opt/edgeagent/bin/edgeagent service uninstall
    """
    from edgeagent.service.install import uninstall

    print("\n".join(uninstall(root)))
