import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Typer

from edgeagent.cli.options import as_assignments

if TYPE_CHECKING:
    from edgeagent.api import Options

app = Typer()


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

    from edgeagent.api import torch_installed
    from edgeagent.notify.outlet import sinks
    from edgeagent.registry import DEFAULT_DETECTOR, detectors

    torch = "installed" if torch_installed() else "not installed"
    print(f"auto\n  The default; it uses {DEFAULT_DETECTOR}.")
    for name, detector in sorted(detectors().items()):
        summary = inspect.cleandoc(detector.__doc__ or "No description.").partition("\n")[0]
        source = "" if detector.needs_source else ", or else trains its own on the device"
        model = f"a model (--model){source}; training takes the `train` extra ({torch})"
        print(f"{name}\n  {summary}\n  needs: {model if detector.trained else 'nothing'}")
        if defaults := _defaults(detector.options_type):
            print("  options:", as_assignments(defaults))
    print(f"\nSinks for notifications: {', '.join(sinks())}")


def _defaults(options: "type[Options]") -> dict[str, object]:
    from msgspec import NODEFAULT, structs

    return {
        field.name: "REQUIRED"
        if field.required
        else (field.default_factory() if field.default is NODEFAULT else field.default)
        for field in structs.fields(options)
    }
