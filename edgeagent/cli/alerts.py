import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option, Typer

from edgeagent.cli.options import AsJson, Config, Name, with_option_groups
from edgeagent.errors import InputError
from edgeagent.text import printable

log = logging.getLogger(__name__)

SHOWN = 50  # in a table, unless --limit says otherwise

app = Typer()


@app.callback(invoke_without_command=True)
@with_option_groups
def alerts(
    context: Context,
    *,
    streams: Annotated[
        list[str] | None, Option("--stream", metavar="FILTER", help="A name or a topic filter; repeatable.")
    ] = None,
    kind: Annotated[Literal["anomaly", "silent", "stuck"] | None, Option(help="Only this kind.")] = None,
    severity: Annotated[Literal["warning", "critical"] | None, Option(help="Only this severity.")] = None,
    incident: Annotated[str | None, Option(metavar="ID", help="Only this incident's.")] = None,
    only_open: Annotated[bool, Option("--open", help="Only those still firing.")] = False,
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Leave out those that ended before: 2h, 7d or 2027-01-04.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=0, max=10**9, help=f"The latest N. [default: {SHOWN} in a table]")
    ] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on printing changes until Ctrl-C.")] = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    as_json: AsJson = False,
    folder: Path,
) -> None:
    """List an agent's alerts, the latest change last, or try its notifications.

    \b
    edgeagent alerts --open --stream 'plant/#'
    edgeagent alerts --since 7d --csv > week.csv
    edgeagent alerts --follow --json
    """
    if command := context.invoked_subcommand:
        if context.params["config"] or context.params["name"]:
            raise InputError(f"options go after the word {command}: see `edgeagent alerts {command} -h`")
        return
    from datetime import UTC, datetime

    from edgeagent.alerts.listing import table, write_csv
    from edgeagent.settings import check_filter
    from edgeagent.store.search import Search, moment_from, watch_log

    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    start = moment_from(since, datetime.now(UTC)) if since else None
    search = Search(streams or (), kind, severity, incident, "firing" if only_open else None, start)
    count = SHOWN if limit is None and not (as_csv or as_json or only_open or since) else limit
    for turn, found in enumerate(watch_log(folder, search, count)):
        # A device's name may look like a faulty filter, but a faulty filter must not pass for "no alerts".
        for pattern in () if turn or found else search.streams:
            check_filter(pattern)
        if as_csv:
            write_csv(found, sys.stdout, headed=not turn)
        elif as_json:
            sys.stdout.writelines(f"{alert.to_json().decode()}\n" for alert in found)
        elif found or follow:
            sys.stdout.writelines(f"{line}\n" for line in table(found, headed=not turn))
        elif count != 0:
            log.info("no alerts%s", "" if search == Search() else " match")
        sys.stdout.flush()
        if not turn and limit is None and len(found) == count:
            log.info("these are the latest %d; --limit or --since shows more", count)
        if not follow:
            return


@app.command()
def test(
    sinks: Annotated[
        list[str] | None, Argument(metavar="[SINK]...", help="The NAME of [notify.NAME]. [default: all]")
    ] = None,
    config: Config = None,
    name: Name = None,
) -> None:
    """Send a test notice to each sink. No agent has to be running.

    \b
    edgeagent alerts test --config /etc/edgeagent/agent.toml
    """
    import time

    from edgeagent.notify.outlet import Outlet
    from edgeagent.notify.wording import trial_notice
    from edgeagent.settings import load_settings, suggestion

    settings = load_settings(config, name=name)
    if not settings.notify:
        raise InputError("no sink is set up; give a --config file that has a [notify.NAME] table")
    if unknown := [sink for sink in sinks or () if sink not in settings.notify]:
        raise InputError(f'no sink "{unknown[0]}" is set up; {suggestion(unknown[0], settings.notify)}')
    status = 0
    for sink in sinks or settings.notify:
        try:
            failure = Outlet(sink, settings.notify[sink]).deliver(trial_notice(settings.name, time.time()))
        except InputError as error:
            failure, status = str(error).removeprefix(f"notify.{sink}: "), 2
        print(printable(f"{sink}: FAILED: {failure}" if failure else f"{sink}: sent"), flush=True)
        status = status or int(bool(failure))
    raise Exit(status)


@app.command()
def schema() -> None:
    """Print the JSON Schema of the alert message.

    \b
    edgeagent alerts schema > alert.schema.json
    """
    from edgeagent.alerts.schema import alert_schema

    print(alert_schema())
