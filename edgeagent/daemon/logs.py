"""Fits the log to months of running: repeats are summarised, and the journal is told each line's priority."""

import logging
import os
import sys
import time
from collections import Counter

SUMMARY_SECONDS = 600.0
LINES_OF_A_KIND = 20  # with the same wording but other names in it, between summaries
PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4}


class Summariser(logging.Filter):
    """Lets a warning or an error through once, and counts it from then until the next summary."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[tuple[str, int], set[str]] = {}  # by the place in the code
        self._held: Counter[tuple[int, str]] = Counter()
        self._since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING or record.name == __name__:
            return True
        shown, text = self._shown.setdefault((record.pathname, record.lineno), set()), record.getMessage()
        if text not in shown and len(shown) < LINES_OF_A_KIND:
            shown.add(text)
            return True
        self._held[record.levelno, text if text in shown else f"others like: {min(shown)}"] += 1
        return False

    def summarise(self, now: float) -> None:
        if now - self._since >= SUMMARY_SECONDS:
            held, self._held, self._shown, self._since = self._held, Counter(), {}, now
            for (level, text), count in held.items():
                logging.getLogger(__name__).log(level, "%d more times: %s", count, text)


class Prioritised(logging.Formatter):
    def __init__(self, plain: logging.Formatter | None) -> None:
        self._plain = plain or logging.Formatter()

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{PRIORITIES.get(record.levelno, 6)}>"
        return prefix + self._plain.format(record).replace("\n", f"\n{prefix}")


def fit_for_service() -> Summariser:
    summariser, stream = Summariser(), os.fstat(sys.stderr.fileno())
    for handler in logging.getLogger().handlers:
        handler.addFilter(summariser)
        if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
            handler.setFormatter(Prioritised(handler.formatter))
    return summariser
