"""Holds back a silence while its stream is muted, or while it is no longer than one that was accepted."""

from collections.abc import Iterator
from math import inf

from edgeagent.engine.notebook import Notebook
from edgeagent.engine.patterns import MARGIN
from edgeagent.ingest import Liveness

LEAST_SECONDS = 60.0


class Hush:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self.held: dict[str, Liveness] = {}

    def filter(self, changes: list[Liveness], wall: float) -> Iterator[Liveness]:
        """The changes that may be announced now, with the held ones whose time has come."""
        for change in changes:
            self.held.pop(change.stream, None)
            if change.silent and self._is_excused(change, wall):
                self.held[change.stream] = change
            else:
                yield change
        for change in [held for held in self.held.values() if not self._is_excused(held, wall)]:
            yield self.held.pop(change.stream)._replace(time=wall)

    def _is_excused(self, silence: Liveness, wall: float) -> bool:
        accepted = self._notebook.accepted.get(silence.stream, {}).values()
        longest = max((inf if one.pause is None else one.pause for one in accepted), default=0)
        is_usual = longest > 0 and wall - silence.time < max((1 + MARGIN) * longest, LEAST_SECONDS)
        return is_usual or silence.stream in self._notebook.muted
