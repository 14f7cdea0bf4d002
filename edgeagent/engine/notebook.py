"""What operators have told a running engine, and what it notes for them. A file's engine has none."""

from dataclasses import dataclass, field

from edgeagent.engine.patterns import Pattern


@dataclass(slots=True)
class Notebook:
    accepted: dict[str, dict[str, Pattern]] = field(default_factory=dict)  # by stream, then by alert
    faults: set[str] = field(default_factory=set)  # open alerts that may never be adopted
    muted: dict[str, float] = field(default_factory=dict)  # stream to until when
    patterns: dict[str, Pattern] = field(default_factory=dict)  # of alerts, as far as they have come
