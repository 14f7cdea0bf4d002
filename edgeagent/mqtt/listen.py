"""Listens to a broker for a person at a terminal."""

import logging
import signal
import time
from collections.abc import Iterator
from math import inf
from threading import Event

from edgeagent.ingest.harvest import Message
from edgeagent.mqtt.link import Link
from edgeagent.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25


def listen(settings: Settings, seconds: float) -> Iterator[list[Message]]:
    """Connect now, then yield batches of messages whose arrival is in epoch seconds.

    It ends after `seconds`, unless that is 0, or on SIGINT or SIGTERM.
    """
    link = Link(settings.broker, settings.topics)
    link.require()
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    span = f"for {seconds:g} s" if seconds else "until Ctrl-C"
    log.info("listening to %s at %s %s", ", ".join(settings.topics), link.address, span)
    return _batches(link, stop, time.monotonic() + (seconds or inf))


def _batches(link: Link, stop: Event, end: float) -> Iterator[list[Message]]:
    offset = time.time() - time.monotonic()  # taken once, so that setting the clock leaves no jump
    trouble = None
    try:
        while not stop.is_set() and (left := end - time.monotonic()) > 0:
            yield [(*message[:3], message[3] + offset) for message in link.poll(min(POLL_SECONDS, left))]
            if link.trouble and link.trouble != trouble:
                log.warning("%s: %s; messages are being missed", link.address, link.trouble)
            trouble = link.trouble
    finally:
        link.close()
