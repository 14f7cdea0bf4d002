"""The daemon's one loop: read what has arrived, score it, publish what follows."""

import logging
import signal
import time
from threading import Event

from edgeagent.daemon.pipeline import Pipeline
from edgeagent.mqtt.link import Link
from edgeagent.settings import Settings

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.25  # longer is cheaper per message, and delays alerts by as much
STATUS_SECONDS = 2.0
FAREWELL_SECONDS = 3.0


def serve(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    daemon = Daemon(settings)
    while not stop.is_set():
        daemon.turn()
    daemon.close()


class Daemon:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pipeline = Pipeline(settings)
        self._link = Link(settings.broker, settings.topics, will=self._pipeline.status(online=False))
        self._connections, self._trouble = 0, self._link.trouble
        self._status, self._status_due = b"", 0.0

    def turn(self) -> None:
        link = self._link
        messages = link.poll(BATCH_SECONDS)
        now = time.monotonic()
        step = self._pipeline.step(messages, now, time.time() - now, link.ready)
        for alert in step.alerts:
            log.info("%s", alert.to_line())
        for publication in step.publications:
            link.publish(publication)
        self._follow_link()
        if (
            link.ready
            and now >= self._status_due
            and (status := self._pipeline.status()).payload != self._status
        ):
            link.publish(status)
            self._status, self._status_due = status.payload, now + STATUS_SECONDS

    def close(self) -> None:
        # A clean disconnect sends no last will.
        if self._link.ready:
            self._link.publish(self._pipeline.status(online=False))
            self._link.flush(FAREWELL_SECONDS)
        self._link.close()
        log.info("stopped")

    def _follow_link(self) -> None:
        link = self._link
        if link.trouble and link.trouble != self._trouble:
            log.error("%s: %s; trying again", link.address, link.trouble)
        self._trouble = link.trouble
        if link.connections != self._connections:
            log.info(
                "%s is reading %s at %s", self._settings.name, ", ".join(self._settings.topics), link.address
            )
            self._connections, self._status, self._status_due = link.connections, b"", 0.0
            for publication in self._pipeline.stream_states():
                link.publish(publication)
