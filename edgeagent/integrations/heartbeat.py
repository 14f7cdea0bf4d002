"""When the status is published: soon after a change, and regularly without one, so that a hang shows."""

from math import inf
from typing import Any

LOOK_SECONDS = 2.0


class Heartbeat:
    def __init__(self, status: dict[str, Any], now: float, wall: float) -> None:
        self._started, self._looked = now, now
        self._sent: dict[str, Any] | None = None
        self._sent_at = -inf
        self.latest = self.stamped(status, now, wall)  # replaced whole, so any thread may read it

    def stamped(self, status: dict[str, Any], now: float, wall: float) -> dict[str, Any]:
        return status | {"time": round(wall), "uptime": round(now - self._started)}

    def is_due(self, now: float) -> bool:
        return now - self._looked >= LOOK_SECONDS

    def hurry(self) -> None:
        """The broker may have lost the last one."""
        self._sent, self._looked = None, -inf

    def take(self, status: dict[str, Any], now: float, wall: float, period: float) -> bool:
        """Returns whether `latest` is to be published."""
        self._looked, self.latest = now, self.stamped(status, now, wall)
        if status == self._sent and now - self._sent_at < period:
            return False
        self._sent, self._sent_at = status, now
        return True
