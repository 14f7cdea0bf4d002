"""Counts what was not read, and logs it without flooding the log."""

import logging
from collections import Counter

log = logging.getLogger(__name__)

CAUSES = 64
LOGGED = 5000  # pairs of topic and problem; past it, only new kinds of problem are logged
LINES_PER_MINUTE = 20
UNREADABLE = 1000
REBIRTH_PAUSE = 60.0  # seconds between requests to one node


class Ledger:
    def __init__(self) -> None:
        self.ignored = 0
        self.rejected = 0
        self.causes: Counter[str] = Counter()
        self.unreadable: dict[str, str] = {}  # source to why
        self._logged: set[int] = set()
        self._asked: dict[str, float] = {}
        self._minute = 0.0
        self._lines = 0

    def ignore(self, cause: str) -> None:
        self.ignored += 1
        self.count(cause)

    def reject(self, topic: str, cause: str, now: float, error: BaseException | None = None) -> None:
        self.rejected += 1
        self.problem(topic, cause, now, error)

    def count(self, cause: str, times: int = 1) -> None:
        causes = self.causes
        causes[cause if cause in causes or len(causes) < CAUSES else "other"] += times

    def problem(self, topic: str, cause: str, now: float, error: BaseException | None = None) -> None:
        is_new_kind = cause not in self.causes and len(self.causes) < CAUSES
        self.count(cause)
        key = hash((topic, cause))
        if key in self._logged or (len(self._logged) >= LOGGED and not is_new_kind):
            return
        if now - self._minute >= 60:
            self._minute, self._lines = now, 0
        if self._lines < LINES_PER_MINUTE or is_new_kind:
            self._lines += 1
            self._logged.add(key)
            log.warning("%.200r: %s%s", topic, cause, f" ({error!r:.200})" if error else "")

    def mark(self, source: str, why: str | None, now: float) -> None:
        """List a source as unreadable, or take it off the list."""
        if why is None:
            self.unreadable.pop(source, None)
        elif source not in self.unreadable and len(self.unreadable) < UNREADABLE:
            self.unreadable[source] = why
            self.problem(source, why, now)

    def may_ask(self, topic: str, now: float) -> bool:
        if len(self._asked) >= UNREADABLE:
            self._asked = {old: when for old, when in self._asked.items() if now - when < REBIRTH_PAUSE}
        if len(self._asked) >= UNREADABLE or now - self._asked.get(topic, -1e18) < REBIRTH_PAUSE:
            return False
        self._asked[topic] = now
        return True
