"""The `baseline` detector: no training, no model file, numpy only."""

from edgeagent.api import Detector, hookimpl
from edgeagent_baseline.detector import Baseline


@hookimpl
def edgeagent_detectors() -> list[type[Detector]]:
    return [Baseline]
