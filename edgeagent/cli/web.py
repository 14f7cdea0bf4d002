from pathlib import Path
from typing import Annotated

from typer import Option


def web(
    token: Annotated[bool, Option("--token", help="Print only the token, as for Prometheus.")] = False,
    renew: Annotated[bool, Option("--renew", help="Make a new token, which signs everyone out.")] = False,
    *,
    folder: Path,
) -> None:
    """Print a link that signs in to the running agent's page. Keep it as you would a password.

    \b
    sudo edgeagent web --config /etc/edgeagent/agent.toml
    """
    from edgeagent.daemon.control import ask

    access = ask(folder, "web", renew=renew)
    print(access["token"] if token else "\n".join(access["links"]))
