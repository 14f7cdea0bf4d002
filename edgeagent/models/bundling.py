"""From a checkpoint to a bundle: graphs checked against PyTorch, and a threshold from the rows held back."""

from contextlib import suppress
from dataclasses import replace
from importlib.metadata import entry_points

import msgspec
import numpy as np

from edgeagent.api import Arrays, Exported, Graph, require_torch
from edgeagent.engine import Engine, Profile, calibration
from edgeagent.engine.profile import LEAST_CALIBRATION_ROWS
from edgeagent.errors import InputError
from edgeagent.models.archive import Archive
from edgeagent.models.origin import require_same_plugin
from edgeagent.models.served import serve
from edgeagent.models.session import open_session
from edgeagent.registry import detector_named, options_of
from edgeagent.rows import Rows

ENDLESS_WARMUP = 2**40


class ExportError(Exception):
    """The exported model does not do what the trained one did."""


def export(checkpoint: Archive) -> Archive:
    exported = _rebuilt(checkpoint)
    bundle = Archive(
        msgspec.structs.replace(checkpoint.manifest, format="bundle"),
        {"model": exported.arrays, "calibration": checkpoint.arrays["calibration"]},
        {name: _verified(name, graph) for name, graph in exported.graphs.items()},
    )
    fitted = bundle.arrays["calibration"] | _calibrate(bundle, checkpoint.arrays["held_back"])
    return replace(bundle, arrays=bundle.arrays | {"calibration": fitted})


def require_enough_held_back(checkpoint: Archive) -> None:
    """Foresee `export`'s refusal, without the seconds that exporting the graphs takes."""
    held_back = checkpoint.arrays["held_back"]
    with suppress(KeyError):  # a detector that runs a graph as it starts is left to `export`
        context = serve(
            Archive(checkpoint.manifest, {"model": _rebuilt(checkpoint).arrays}), {}, "cpu"
        ).context
        if np.maximum(np.diff(held_back["ends"], prepend=0) - context, 0).sum() < LEAST_CALIBRATION_ROWS:
            raise _too_few(held_back, context)


def _rebuilt(checkpoint: Archive) -> Exported:
    manifest = checkpoint.manifest
    kind = detector_named(manifest.detector)
    require_same_plugin(manifest, kind)
    require_torch("Exporting")
    trainer = kind.trainer(options_of(kind, manifest.options))
    return trainer.export(checkpoint.arrays["weights"], len(manifest.channels))


def _verified(name: str, graph: Graph) -> bytes:
    export_graph = entry_points(group="edgeagent.export")["onnx"].load()
    try:
        content: bytes = export_graph(graph, lambda content: open_session(content, "cpu"))
    except Exception as error:
        raise ExportError(f"graph {name} was not exported: {error}") from error
    return content


def _calibrate(bundle: Archive, held_back: Arrays) -> Arrays:
    """Run the bundle over the held-back rows, in the engine, as a stream's warm-up would."""
    detector, channels = serve(bundle, {}, "cpu"), bundle.manifest.channels
    profile = Profile(
        detector.name, detector, channels, bundle.arrays["calibration"], ENDLESS_WARMUP, refit_scaling=False
    )
    engine = Engine("export", lambda _: profile)
    times, values = (np.split(held_back[name], held_back["ends"][:-1]) for name in ("times", "values"))
    timed = bool(held_back["timed"])
    runs = [
        Rows(str(number), channels, *run, timed) for number, run in enumerate(zip(times, values, strict=True))
    ]
    for cause in engine.feed(runs).failed.values():
        raise ExportError(cause)
    observed = [engine.group_of(stream).read(stream)["calibration"] for stream in engine.streams.values()]
    if sum(own["scores"] for own in observed) < LEAST_CALIBRATION_ROWS:
        raise _too_few(held_back, detector.context)
    return calibration.pooled(observed, detector.margin)


def _too_few(held_back: Arrays, context: int) -> InputError:
    return InputError(
        f"the {len(held_back['times'])} rows held back are too few to set a threshold for windows of "
        f"{context + 1} rows; train on more rows, or with a larger --holdout"
    )
