"""Removes the retained topics of streams that are gone, however long the broker is away."""

from edgeagent.daemon.pipeline import Pipeline
from edgeagent.integrations.home_assistant import Discovery
from edgeagent.mqtt.link import Link
from edgeagent.mqtt.topics import Publication
from edgeagent.store.store import Store


class Leftovers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sent: set[str] = set()
        self._connection: tuple[Link, int] | None = None

    def turn(self, link: Link, pipeline: Pipeline, discovery: Discovery) -> None:
        """Call it only while the broker can be reached."""
        if self._connection != (connection := (link, link.connections)):
            self._connection, self._sent = connection, set()
        if self._sent and link.flush(0):
            self._store.mark_removed(self._sent)
            self._sent = set()
        unsent = self._store.gone - self._sent
        self._sent |= unsent
        for name in unsent - pipeline.states.keys():
            link.publish(Publication(pipeline.topics.stream(name), b"", qos=1, retain=True))
            for publication in discovery.removal(name):
                link.publish(publication)
