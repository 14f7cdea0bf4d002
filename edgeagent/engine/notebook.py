"""What operators have told a running engine, and what it notes for them. A file's engine has none."""

from dataclasses import dataclass, field

from edgeagent.engine.patterns import Pattern


@dataclass(slots=True)
class Notebook:
    accepted: dict[str, dict[str, Pattern]] = field(default_factory=dict)  # by stream, then by alert
    condemned: dict[str, dict[str, Pattern]] = field(default_factory=dict)  # the same, for faults
    faults: set[str] = field(default_factory=set)  # open alerts from which nothing may be learned
    muted: dict[str, float] = field(default_factory=dict)  # stream to until when
    patterns: dict[str, Pattern] = field(default_factory=dict)  # of alerts, as far as they have come

    def forget(self, stream: str) -> None:
        for by_stream in (self.accepted, self.condemned, self.muted):
            by_stream.pop(stream, None)
