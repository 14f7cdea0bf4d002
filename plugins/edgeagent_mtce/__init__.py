"""The `mtce` detector: an autoencoder with multiple temporal context embedding (Li et al., ICASSP 2022)."""

from edgeagent.api import Detector, hookimpl
from edgeagent_mtce.detector import Mtce


@hookimpl
def edgeagent_detectors() -> list[type[Detector]]:
    return [Mtce]
