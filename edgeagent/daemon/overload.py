"""Keeps each turn of the loop short, and thins the traffic when the agent cannot catch up."""

import logging
from collections import defaultdict

from edgeagent.ingest import Message
from edgeagent.mqtt.link import MOST_PER_POLL

log = logging.getLogger(__name__)

TURN_SECONDS = 0.5
LEAST_PER_TURN = 50
MOST_WHILE_SHEDDING = 100_000
# How long a backlog is worked off in full. One at QoS 1 may be what the broker kept during a restart.
PATIENCE_SECONDS, ASSURED_PATIENCE_SECONDS = 5.0, 60.0
CALM_SECONDS = 5.0


class Overload:
    def __init__(self) -> None:
        self.shedding, self.shed = False, 0
        self._capacity = 500  # messages a turn
        self._since: float | None = None  # when it fell behind, or while shedding when it last shed
        self._turns = 0

    @property
    def appetite(self) -> int:
        """How many messages to take from the broker this turn."""
        return MOST_WHILE_SHEDDING if self.shedding else self._capacity

    def measure(self, messages: int, seconds: float) -> None:
        if messages >= LEAST_PER_TURN:
            fitting = int(messages * TURN_SECONDS / max(seconds, 1e-6))
            self._capacity = max(min(fitting, 2 * self._capacity, MOST_PER_POLL), LEAST_PER_TURN)

    def admit(self, messages: list[Message], behind: bool, assured: bool, now: float) -> list[Message]:
        if not self.shedding:
            self._since = (now if self._since is None else self._since) if behind else None
            if self._since is not None and now - self._since > (
                ASSURED_PATIENCE_SECONDS if assured else PATIENCE_SECONDS
            ):
                self.shedding, self._since = True, now
                log.warning("overloaded: skipping readings of the busiest topics; narrow the topic filters")
        elif len(messages) > self._capacity:
            kept = self._thinned(messages)
            self.shed += len(messages) - len(kept)
            self._since = now
            return kept
        elif self._since is not None and now - self._since > CALM_SECONDS:
            self.shedding, self._since = False, None
            log.info("no longer overloaded; %d messages were skipped so far", self.shed)
        return messages

    def _thinned(self, messages: list[Message]) -> list[Message]:
        """Each topic gets an equal share, spread over its messages. Others get what a quiet one leaves."""
        places: dict[str, list[int]] = defaultdict(list)
        for place, message in enumerate(messages):
            places[message[0]].append(place)
        self._turns += 1
        topics = sorted(places, key=lambda topic: (len(places[topic]), hash((topic, self._turns))))
        kept: list[int] = []
        for done, topic in enumerate(topics):
            own = places[topic]
            share = min(len(own), -((len(kept) - self._capacity) // (len(topics) - done)))
            kept += (own[(number + 1) * len(own) // share - 1] for number in range(share))
        return [messages[place] for place in sorted(kept)]
