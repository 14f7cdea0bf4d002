"""Takes alerts from the outbox to every sink's docket. Both change in one commit, so none is lost between."""

import time
from typing import Any

from edgeagent.notify.docket import Docket
from edgeagent.notify.outlet import Outlet
from edgeagent.notify.sender import Sender
from edgeagent.store.alerts import MQTT
from edgeagent.store.store import Store

SINKS = "sinks"  # their destination in the outbox
LETTERS_PER_TURN = 500


class Notifier:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.senders: dict[str, Sender] = {}

    def use(self, outlets: dict[str, Outlet], now: float, offset: float) -> None:
        """Call it before the store gets alerts. A sink that keeps its name keeps its open incidents."""
        store, earlier, self.senders = self._store, self.senders, {}
        for name, outlet in outlets.items():
            if name in earlier:
                self.senders[name] = earlier[name]
                earlier[name].use(outlet)
            else:
                self.senders[name] = Sender(outlet, Docket(store, name, now, offset))
        store.outbox.destinations = [MQTT, SINKS] if outlets else [MQTT]
        for (name,) in store.read(lambda db: db.execute("SELECT DISTINCT sink FROM notices").fetchall()):
            if name not in outlets:
                store.queue("DELETE FROM notices WHERE sink = ?", name)
        if not outlets and store.read(lambda db: store.outbox.waiting(db, SINKS, 1)):
            store.queue("DELETE FROM outbox WHERE destination = ?", SINKS)

    def turn(self, now: float, offset: float) -> None:
        if not self.senders:
            return
        store = self._store
        letters = store.read(lambda db: store.outbox.waiting(db, SINKS, LETTERS_PER_TURN))
        for sender in self.senders.values():
            if letters:
                sender.docket.take([letter.alert for letter in letters], sender.outlet.wants, now)
            sender.collect(now, now + offset)
            if len(letters) < LETTERS_PER_TURN:
                sender.send(now)
        for letter in letters:
            store.outbox.accept(letter)

    def settle(self, seconds: float, now: float, offset: float) -> None:
        """Give the deliveries under way a moment, or the next run would repeat them."""
        deadline = time.monotonic() + seconds
        for sender in self.senders.values():
            if sender.delivery:
                sender.delivery.join(max(deadline - time.monotonic(), 0))
            sender.collect(now, now + offset)

    def status(self) -> dict[str, Any]:
        return {name: sender.status() for name, sender in self.senders.items()}

    def troubles(self) -> list[str]:
        return [sender.trouble for sender in self.senders.values() if sender.trouble]
