"""The one place that makes onnxruntime sessions."""

from importlib.metadata import packages_distributions
from typing import Any

from edgeagent.errors import InputError

CUDA = "CUDAExecutionProvider"
GPU_INSTALL = "pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'"


def open_session(graph: bytes, device: str) -> Any:
    """A session on the device that was asked for, or an error. Never a silent fall back to the CPU."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Our graphs are small: more threads only spin, and an arena would keep the largest batch's memory.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 4  # failures reach us as exceptions
    if device == "cpu":
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    _require_gpu_package(onnxruntime)
    onnxruntime.preload_dlls()
    # TF32 would round scores to three digits, and so move alerts.
    providers = [(CUDA, {"use_tf32": 0})]
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=0)
    except Exception as error:
        raise InputError(f"CUDA was asked for, but onnxruntime could not start it: {error}") from None
    if CUDA not in session.get_providers():
        raise InputError("CUDA was asked for, but onnxruntime found no GPU, driver or CUDA libraries to use")
    return session


def _require_gpu_package(onnxruntime: Any) -> None:
    if {"onnxruntime", "onnxruntime-gpu"} <= set(packages_distributions().get("onnxruntime", ())):
        raise InputError(f"onnxruntime and onnxruntime-gpu overwrite each other's files; run: {GPU_INSTALL}")
    if CUDA not in onnxruntime.get_available_providers():
        raise InputError(f"CUDA was asked for, but the installed onnxruntime is CPU-only; run: {GPU_INSTALL}")
