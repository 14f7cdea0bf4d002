"""The `contextda` detector, after Lai et al., "Context-aware Domain Adaptation for Time Series Anomaly
Detection" (SDM 2023)."""

from edgeagent.api import Detector, hookimpl
from edgeagent_contextda.detector import ContexTDA


@hookimpl
def edgeagent_detectors() -> list[type[Detector]]:
    return [ContexTDA]
