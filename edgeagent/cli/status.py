from pathlib import Path

from typer import Exit

from edgeagent.cli.options import AsJson


def status(*, folder: Path, as_json: AsJson = False) -> None:
    """Show how a running agent is doing. Exit status 0 means that it is watching, and 1 that it needs help.

    \b
    sudo edgeagent status --config /etc/edgeagent/agent.toml
    edgeagent status --json | jq .received
    """
    import msgspec

    from edgeagent.integrations.health import examine, report

    health = examine(folder)
    print(msgspec.json.encode(health).decode() if as_json else "\n".join(report(health)))
    raise Exit(0 if health["healthy"] else 1)
