"""Test-time adaptation, after Kim et al., "When Model Meets New Normals" (AAAI 2024)."""

from edgeagent.api import Detector, hookimpl
from edgeagent_tta.detector import Tta


@hookimpl
def edgeagent_detectors() -> list[type[Detector]]:
    return [Tta]
