import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from edgeagent.cli.options import AsJson, Assignments, as_assignments, detector_options, with_option_groups
from edgeagent.text import printable

log = logging.getLogger(__name__)

HELP = "Change a running agent's model, without a restart.\n\n\b\nedgeagent bundle deploy pump.bundle"

app = typer.Typer(help=HELP, no_args_is_help=True)

Bundle = Annotated[Path, Argument(metavar="BUNDLE", help="Written by `export`.")]
Force = Annotated[bool, Option("--force", help="Go live even if most quiet streams would alert at once.")]


@app.command()
def show(bundle: Bundle, as_json: AsJson = False) -> None:
    """Print a bundle's hash, and what it needs.

    \b
    edgeagent bundle show pump.bundle
    """
    import msgspec

    from edgeagent.rollout.client import describe

    facts = describe(bundle)
    if as_json:
        print(msgspec.json.encode(facts).decode())
        return
    facts["period"] = f"{facts['period']:g} s" if facts["period"] else "any"
    facts["channels"] = ", ".join(facts["channels"])
    facts["options"] = as_assignments(facts["options"])
    for key, value in facts.items():
        print(printable(f"{key:<9} {value}"))


@app.command()
@with_option_groups
def deploy(
    bundle: Bundle,
    *,
    streams: Annotated[str, Option(metavar="FILTER", help="The streams that it is for.")] = "#",
    shadow: Annotated[bool, Option("--shadow", help="Only score and compare, until `promote`.")] = False,
    warmup: Annotated[
        int | None, Option(metavar="ROWS", min=0, help="Fit it to each stream, on this many stored rows.")
    ] = None,
    assignments: Assignments = None,
    force: Force = False,
    folder: Path,
) -> None:
    """Put a bundle to work. One that does not fit is refused, and the old model carries on.

    \b
    edgeagent bundle deploy pump.bundle --streams 'plant/pumps/#' --warmup 400 --shadow
    """
    from edgeagent.rollout import client

    options = detector_options(assignments)
    log.info("%s", client.deploy(folder, bundle, streams, warmup, options, shadow, force))


@app.command()
@with_option_groups
def promote(*, force: Force = False, folder: Path) -> None:
    """Make the bundle in shadow the live one.

    \b
    edgeagent bundle promote --state-dir /var/lib/edgeagent
    """
    from edgeagent.rollout.client import order

    log.info("%s", order(folder, "promote", force=force))


@app.command()
@with_option_groups
def rollback(*, folder: Path) -> None:
    """End the shadow if there is one, or else undo the latest deployment.

    \b
    edgeagent bundle rollback --state-dir /var/lib/edgeagent
    """
    from edgeagent.rollout.client import order

    log.info("%s", order(folder, "roll back"))


@app.command()
@with_option_groups
def status(*, folder: Path, as_json: AsJson = False) -> None:
    """Show the live bundles, and how the one in shadow compares.

    \b
    edgeagent bundle status --json | jq .shadow
    """
    import msgspec

    from edgeagent.daemon.control import ask
    from edgeagent.rollout.client import report

    state = ask(folder, "bundles")
    print(msgspec.json.encode(state).decode() if as_json else "\n".join(map(printable, report(state))))
