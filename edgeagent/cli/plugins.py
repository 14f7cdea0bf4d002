import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Typer

from edgeagent.cli.options import as_assignments

app = Typer(rich_markup_mode=None)


@app.command()
def new(
    folder: Annotated[Path, Argument(metavar="NAME", help="The detector's name, and its folder.")],
) -> None:
    """Write an installable package with a working detector and its tests.

    \b
    edgeagent plugins new zscore
    """
    from edgeagent.scaffold import write_plugin

    write_plugin(folder)
    python = shlex.quote(sys.executable)
    print(f"wrote {folder}; next:\n  cd {shlex.quote(str(folder))}")
    print(f"  {python} -m pip install --editable '.[test]'\n  {python} -m pytest")


@app.callback(invoke_without_command=True)
def plugins(context: Context) -> None:
    """List the installed detectors, or start one of your own.

    \b
    edgeagent plugins
    edgeagent plugins new zscore
    """
    if context.invoked_subcommand:
        return
    import inspect

    import msgspec

    from edgeagent.api import torch_installed
    from edgeagent.notify.outlet import sinks
    from edgeagent.registry import DEFAULT_DETECTOR, detectors

    torch = "installed" if torch_installed() else "not installed"
    print(f"auto\n  The default; it uses {DEFAULT_DETECTOR}.")
    for name, detector in sorted(detectors().items()):
        summary = inspect.cleandoc(detector.__doc__ or "No description.").partition("\n")[0]
        model = f"a model (--model); making one takes the `train` extra ({torch})"
        print(f"{name}\n  {summary}\n  needs: {model if detector.trained else 'nothing'}")
        if options := msgspec.structs.fields(detector.options_type):
            print("  options:", as_assignments({option.name: option.default for option in options}))
    print(f"\nSinks for notifications: {', '.join(sinks())}")
