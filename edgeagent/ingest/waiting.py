"""Where new streams wait in a crowd, at the cost of their few samples, until they prove to be real."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from edgeagent.ingest.shape import Shape

Held = tuple[Shape, Sequence[float], float | None, float, bool]  # the arguments of `Stream.add`

# A passing car sends a few bursts within a minute or two. A real device sends more, or comes back.
PROOF_ROWS = 20
PROOF_BEATS, PROOF_SECONDS = 3, 600.0
STREAMS = 10_000
VALUES = 500_000
SAMPLES_EACH = 2000


@dataclass(slots=True)
class Candidate:
    held: list[Held]
    rows: int = 1  # at least
    beats: int = 1

    def is_proven(self) -> bool:
        has_lasted = self.beats >= PROOF_BEATS and self.held[-1][3] - self.held[0][3] >= PROOF_SECONDS
        return has_lasted or self.rows >= PROOF_ROWS or len(self.held) >= SAMPLES_EACH


class WaitingRoom:
    def __init__(self) -> None:
        self._candidates: OrderedDict[str, Candidate] = OrderedDict()
        self._values = 0

    def hold(self, name: str, sample: Held) -> bool:
        """Keep a sample. True once its stream is proven."""
        self._values += len(sample[1])
        if (candidate := self._candidates.get(name)) is None:
            candidate = self._candidates[name] = Candidate([sample])
        else:
            last = candidate.held[-1]
            shape, *_, whole = sample
            candidate.rows += whole or shape.names in (candidate.held[0][0].names, last[0].names)
            candidate.beats += sample[3] - last[3] >= 1
            candidate.held.append(sample)
            self._candidates.move_to_end(name)
        while len(self._candidates) > 1 and (len(self._candidates) > STREAMS or self._values > VALUES):
            self.release(next(iter(self._candidates)))
        return candidate.is_proven()

    def held(self, name: str) -> list[Held]:
        candidate = self._candidates.get(name)
        return candidate.held if candidate else []

    def release(self, name: str) -> list[Held]:
        held = self.held(name)
        self._candidates.pop(name, None)
        self._values -= sum(len(sample[1]) for sample in held)
        return held
