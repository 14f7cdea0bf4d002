"""The conformance suite: what the engine takes for granted of every detector, the built-in ones too."""

from collections.abc import Mapping
from typing import Any

from edgeagent.api import Detector
from edgeagent.testing.checks import CHECKS
from edgeagent.testing.subject import Subject

__all__ = ["check_detector"]


def check_detector(detector: type[Detector], options: Mapping[str, Any] | None = None) -> None:
    """Raise an AssertionError that names every check which the detector fails.

    A trained detector must be installed. It is first trained and exported, so give it quick `options`.
    """
    subject = Subject(detector, options or {})
    failures = []
    for name, check in CHECKS.items():
        try:
            check(subject)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise AssertionError("\n- ".join([f"{detector.name} does not conform", *failures]))
