"""Takes alerts from the outbox to the broker. One leaves the outbox only when the broker has accepted it."""

import logging
from collections import Counter

import msgspec

from edgeagent.mqtt.link import Link
from edgeagent.mqtt.topics import Publication, Topics
from edgeagent.store.alerts import MQTT, Letter
from edgeagent.store.store import Store

log = logging.getLogger(__name__)

MOST_IN_FLIGHT = 200
HOLD_SECONDS = 30.0  # after a refusal. A whole stream waits, so that its messages stay in order.
STRIKES = 3  # connections lost with the same letter first in line, before it is taken for the cause


class Courier:
    def __init__(self, store: Store, topics: Topics) -> None:
        self._store, self._topics = store, topics
        self._in_flight: dict[int, Letter] = {}
        self._held: dict[str, float] = {}  # stream to until when
        self._strikes: Counter[int] = Counter()
        self._late: set[str] = set()
        self._connection: tuple[Link, int] | None = None

    def collect(self, link: Link, now: float) -> None:
        """Take the broker's answers."""
        receipts, link.receipts = link.receipts, []
        for letter, refusal in receipts:
            self._in_flight.pop(letter.id, None)
            if refusal:
                self._held[letter.alert.stream] = now + HOLD_SECONDS
            elif letter.alert.stream not in self._held:
                self._store.outbox.accept(letter)
                self._strikes.pop(letter.id, None)
                if letter.alert.state == "resolved":
                    self._late.discard(letter.alert.id)
        if self._connection != (connection := (link, link.connections) if link.ready else None):
            self._connection = connection
            self._blame(now)

    def send(self, link: Link, now: float) -> None:
        if not link.ready or len(self._in_flight) >= MOST_IN_FLIGHT:
            return
        self._held = {stream: until for stream, until in self._held.items() if until > now}
        store = self._store
        for letter in store.read(lambda db: store.outbox.waiting(db, MQTT, MOST_IN_FLIGHT, self._held)):
            if letter.id not in self._in_flight:
                self._in_flight[letter.id] = letter
                link.publish(
                    Publication(self._topics.alerts(letter.alert.stream), self._text(letter), 1), letter
                )

    def _text(self, letter: Letter) -> bytes:
        alert, store = letter.alert, self._store
        if alert.state == "firing" and store.read(lambda db: store.outbox.is_over(db, alert)):
            self._late.add(alert.id)
        return (msgspec.structs.replace(alert, late=True) if alert.id in self._late else alert).to_json()

    def _blame(self, now: float) -> None:
        """A broker may answer a message that it will not take by hanging up, which would block all others."""
        if first := next(iter(self._in_flight.values()), None):
            self._strikes[first.id] += 1
            if self._strikes[first.id] >= STRIKES:
                self._held[first.alert.stream] = now + HOLD_SECONDS
                log.error("the broker hangs up on an alert of %s; check its size limit", first.alert.stream)
        self._in_flight = {}
