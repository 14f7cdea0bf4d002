"""Which release of a plugin made a model, and whether the installed one can serve it."""

import re
from functools import cache
from importlib.metadata import entry_points

from edgeagent.api import Detector
from edgeagent.errors import InputError
from edgeagent.models.archive import Manifest, Plugin


@cache
def plugin_of(kind: type[Detector]) -> Plugin:
    home = kind.__module__.partition(".")[0]
    for entry in entry_points(group="edgeagent"):
        if entry.dist and entry.module.partition(".")[0] == home:
            return Plugin(entry.dist.name, entry.dist.version, kind.state_version)
    return Plugin(home, "", kind.state_version)


def require_same_plugin(manifest: Manifest, kind: type[Detector]) -> None:
    """A later release within one major version will do, unless it has raised its `state_version`."""
    made, here = manifest.plugin, plugin_of(kind)
    then, now = ([int(number) for number in re.findall(r"\d+", one.version)[:2]] for one in (made, here))
    if made.state_version != here.state_version or (then and now and (then[0] != now[0] or then > now)):
        raise InputError(
            f"this {kind.name} model was made by {made}, and {here} is installed; "
            "install that release, or train and export the model again"
        )
