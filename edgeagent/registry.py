"""Finds plugins by entry point. One that is broken is reported and costs the others nothing."""

import logging
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from edgeagent.api import Detector, Options, hooks
from edgeagent.errors import InputError
from edgeagent.settings import convert, suggestion

log = logging.getLogger(__name__)

DEFAULT_DETECTOR = "baseline"


@cache
def plugin_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("edgeagent")
    manager.add_hookspecs(hooks)
    owners: dict[str, str] = {}
    # Ours go first, so that an outside package cannot displace a built-in by taking its name.
    found = [(entry.dist.name if entry.dist else "?", entry) for entry in entry_points(group="edgeagent")]
    for package, entry in sorted(found, key=lambda pair: (pair[0] != "edgeagent", pair[0], pair[1].name)):
        if entry.name in owners:
            log.error("plugin %s of %s is skipped: %s has that name", entry.name, package, owners[entry.name])
            continue
        owners[entry.name] = package
        try:
            manager.register(entry.load(), entry.name)
        except Exception as error:
            log.error("plugin %s of %s cannot be loaded: %r", entry.name, package, error)
    return manager


@cache
def detectors() -> dict[str, type[Detector]]:
    return provided("detector")


def provided(kind: str, *built_in: Any) -> dict[str, Any]:
    """The classes that plugins return from the hook for this kind, by name."""
    found = {own.name: own for own in built_in}
    for hook in getattr(plugin_manager().hook, f"edgeagent_{kind}s").get_hookimpls():
        try:
            for offer in hook.function():
                if found.setdefault(offer.name, offer) is not offer:
                    log.error("%s %s of plugin %s is skipped: name taken", kind, offer.name, hook.plugin_name)
        except Exception as error:
            log.error("plugin %s cannot list its %ss: %r", hook.plugin_name, kind, error)
    return found


def detector_named(name: str) -> type[Detector]:
    detector = detectors().get(DEFAULT_DETECTOR if name == "auto" else name)
    if detector is None:
        raise InputError(f'no detector "{name}" is installed; {suggestion(name, ["auto", *detectors()])}')
    return detector


def options_of(kind: type[Detector], table: Mapping[str, Any]) -> Options:
    return convert(table, kind.options_type, f"{kind.name}.")
