from typing import Annotated

from typer import Option

from edgeagent.cli.options import Config, Name, Overrides, StateDir, Topics


def run(
    *,
    connection: Overrides,
    topics: Topics = None,
    name: Name = None,
    state_dir: StateDir = None,
    config: Config = None,
    judging: Overrides,
    ignore: Annotated[
        list[str] | None, Option(metavar="CHANNEL", help="Leave a channel out; repeatable.")
    ] = None,
    web: Annotated[str | None, Option(metavar="HOST:PORT|off", help="Where the web page listens.")] = None,
    home_assistant: Annotated[
        bool, Option("--home-assistant", help="Announce each stream to Home Assistant.")
    ] = False,
) -> None:
    """Watch a broker and publish alerts.

    \b
    edgeagent run --broker mqtt://plant --topic 'line1/#'
    """
    from edgeagent.daemon.serve import serve
    from edgeagent.settings import load_settings

    serve(
        lambda: load_settings(
            config,
            topics=topics or None,
            name=name,
            state_dir=state_dir,
            ignore=ignore or None,
            web=web,
            home_assistant=home_assistant or None,
            **connection,
            **judging,
        )
    )
