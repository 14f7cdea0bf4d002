"""When to dial again, and whether the way that connections end points to another client with our id."""

from math import inf

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 10.0
TWIN_SECONDS = 120.0  # for which a twin is still reported, since each of the two is connected half the time
BRIEF_SECONDS, BRIEF_CONNECTIONS = 15.0, 3  # so many brief ones in a row point to a twin


class Retries:
    def __init__(self) -> None:
        self.due = 0.0
        self.twin_until = -inf
        self._seconds, self._brief = FIRST_RETRY_SECONDS, 0

    @property
    def keeps_dropping(self) -> bool:
        return self._brief >= BRIEF_CONNECTIONS

    def back_off(self, now: float) -> None:
        self.due, self._seconds = now + self._seconds, min(2 * self._seconds, LAST_RETRY_SECONDS)

    def note_unreachable(self) -> None:
        self._brief = 0

    def note_ready(self) -> None:
        if not self.keeps_dropping:
            self._seconds = FIRST_RETRY_SECONDS

    def note_lost(self, lasted: float) -> None:
        self._brief = self._brief + 1 if lasted < BRIEF_SECONDS else 0

    def note_twin(self, now: float) -> None:
        self.twin_until = now + TWIN_SECONDS
