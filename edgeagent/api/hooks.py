"""The pluggy hooks. They only hand over classes; the work is done by plain method calls."""

from collections.abc import Iterable

import pluggy

from edgeagent.api.decoder import Decoder
from edgeagent.api.detector import Detector
from edgeagent.api.sink import Sink

hookspec = pluggy.HookspecMarker("edgeagent")
hookimpl = pluggy.HookimplMarker("edgeagent")


@hookspec
def edgeagent_detectors() -> Iterable[type[Detector]]:
    """Return the detector classes that this plugin provides."""
    raise NotImplementedError


@hookspec
def edgeagent_sinks() -> Iterable[type[Sink]]:
    """Return the classes of the notification sinks that this plugin provides."""
    raise NotImplementedError


@hookspec
def edgeagent_decoders() -> Iterable[type[Decoder]]:
    """Return the payload decoder classes that this plugin provides. They go before the built-in ones."""
    raise NotImplementedError
