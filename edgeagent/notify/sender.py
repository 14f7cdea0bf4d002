"""Works off one sink's docket, a notice at a time. The sink runs on a thread of its own."""

import logging
from math import inf
from threading import Thread
from typing import Any

from edgeagent.api import Alert, Event, Notice
from edgeagent.notify.case import Case
from edgeagent.notify.docket import Docket
from edgeagent.notify.outlet import Outlet
from edgeagent.notify.wording import compose

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 1.0, 60.0
HANG_SECONDS = 120


class Delivery(Thread):
    def __init__(self, outlet: Outlet, notice: Notice | None, alerts: list[Alert], began: float) -> None:
        super().__init__(name=f"notify.{outlet.name}", daemon=True)
        self.outlet, self.notice, self.alerts, self.began = outlet, notice, alerts, began
        self.failure: str | None = "the sink was interrupted"
        self.start()

    def run(self) -> None:
        self.failure = self.outlet.deliver(self.notice)


class Sender:
    def __init__(self, outlet: Outlet, docket: Docket) -> None:
        self.docket = docket
        self.delivery: Delivery | None = None
        self.trouble: str | None = None
        self._sent = 0
        self.use(outlet)

    def use(self, outlet: Outlet) -> None:
        """Go on under new settings."""
        self.outlet, self._is_checked = outlet, False
        self._retry_at, self._retry_seconds = -inf, FIRST_RETRY_SECONDS

    def status(self) -> dict[str, Any]:
        waiting = sum(case.is_over or case.news_since is not None for case in self.docket.cases.values())
        counts = {"sent": self._sent, "waiting": waiting, "dropped": self.docket.dropped}
        return counts | {"failing": bool(self.trouble)}

    def collect(self, now: float, wall: float) -> None:
        if (delivery := self.delivery) is None:
            return
        if delivery.is_alive():
            if now - delivery.began > HANG_SECONDS:
                self._report(f"no answer for over {HANG_SECONDS} s")
            return
        self.delivery, notice = None, delivery.notice
        self._report(delivery.failure)
        if delivery.failure:
            self._retry_at = now + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, LAST_RETRY_SECONDS)
            if notice and (case := self.docket.cases.get(notice.incident)):
                case.tried = now
        elif notice:
            self.docket.sent(notice.event, delivery.alerts, now, wall)
            self._sent, self._retry_seconds = self._sent + 1, FIRST_RETRY_SECONDS
            log.info("notify.%s: sent: %s", self.outlet.name, notice.title)

    def send(self, now: float) -> None:
        if self.delivery or now < self._retry_at:
            return
        if due := self._next(now):
            event, case = due
            alerts = list(case.alerts.values())
            self.delivery = Delivery(self.outlet, compose(event, alerts, case.told_wall), alerts, now)
        elif not self._is_checked:  # so that a bad URL shows now, and not with the first fault
            self.delivery = Delivery(self.outlet, None, [], now)
        self._is_checked = True

    def _next(self, now: float) -> tuple[Event, Case] | None:
        """What is still wrong goes first. A notice that has failed goes last, so that it blocks no other."""
        due = []
        for case in self.docket.cases.values():
            event = case.due(self.outlet.route, now)
            if event == "reminder" and self.docket.is_acknowledged(case):
                case.told_at = now
            elif event:
                due.append((event, case))
        return min(due, key=lambda pair: (pair[1].tried, pair[1].is_over), default=None)

    def _report(self, failure: str | None) -> None:
        trouble = failure and f"notify.{self.outlet.name}: {failure}"
        if trouble and trouble != self.trouble:
            log.error("%s", trouble)
        self.trouble = trouble
