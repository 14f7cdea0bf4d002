"""Turns a bundle into a detector that the engine can use."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import NDArray

from edgeagent.api import Detector
from edgeagent.errors import InputError
from edgeagent.models.archive import Archive
from edgeagent.models.origin import require_same_plugin
from edgeagent.models.session import open_session
from edgeagent.registry import detector_named, options_of


class ServedModel:
    def __init__(self, bundle: Archive, device: str) -> None:
        self.arrays, self.device = bundle.arrays.get("model", {}), device
        self._sessions = {}
        for name, graph in bundle.graphs.items():
            try:
                _refuse_external_data(graph)
                self._sessions[name] = open_session(graph, device)
            except InputError:
                raise
            except Exception as error:  # neither protobuf's errors nor onnxruntime's share a base class
                raise InputError(f"the bundle's graph {name} cannot be loaded: {error}") from None

    def run(self, graph: str, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._sessions[graph].run(None, inputs)
        return outputs

    def providers(self) -> set[str]:
        """Each session's first provider. It lists the CPU after CUDA, for what only the CPU can do."""
        return {session.get_providers()[0] for session in self._sessions.values()}


def provider_of(detectors: Iterable[Detector]) -> str | None:
    """The execution provider that onnxruntime says it runs their graphs on, if they have any."""
    models = (getattr(detector, "model", None) for detector in detectors)  # a plugin need not keep it
    found = {name for model in models if isinstance(model, ServedModel) for name in model.providers()}
    return ", ".join(sorted(found)) or None


def serve(bundle: Archive, overrides: Mapping[str, Any], device: str) -> Detector:
    manifest = bundle.manifest
    kind = detector_named(manifest.detector)
    require_same_plugin(manifest, kind)
    options = options_of(kind, manifest.options | dict(overrides))
    trained = options_of(kind, manifest.options)
    for key in overrides.keys() - kind.options_type.tunable:
        if getattr(options, key) != getattr(trained, key):
            raise InputError(f"{kind.name}.{key} was fixed in training; give it to `edgeagent train`")
    return kind(options, ServedModel(bundle, device))


def _refuse_external_data(graph: bytes) -> None:
    """A graph can name any file as its weights, and onnxruntime would read it."""
    import onnx

    pending: list[Any] = [onnx.load_model_from_string(graph)]
    while pending:
        message = pending.pop()
        if isinstance(message, onnx.TensorProto) and message.data_location == onnx.TensorProto.EXTERNAL:
            raise ValueError("it refers to data outside the bundle")
        for field, value in message.ListFields():
            if field.message_type is not None:
                pending.extend([value] if hasattr(value, "ListFields") else value)
