"""A pipeline and all that works on it. A reload or a restore replaces them together."""

import logging
import time
from collections.abc import Callable
from typing import Any

from edgeagent.coaching.coach import Coach
from edgeagent.daemon.courier import Courier
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.overload import Overload
from edgeagent.daemon.pipeline import Pipeline, Step
from edgeagent.feedback.desk import Desk
from edgeagent.feedback.orders import Orders
from edgeagent.ingest import Message
from edgeagent.integrations.scores import Scores
from edgeagent.mqtt.link import Link
from edgeagent.rollout.rollout import Rollout
from edgeagent.settings import Settings
from edgeagent.store.store import Store

log = logging.getLogger(__name__)


def clock() -> tuple[float, float]:
    """The monotonic time, and what turns it into wall time."""
    now = time.monotonic()
    return now, time.time() - now


class Crew:
    def __init__(
        self,
        settings: Settings,
        pipeline: Pipeline,
        store: Store,
        link: Callable[[], Link],
        overload: Overload,
    ) -> None:
        """Recovers the stored state. `link` gives the connection that is in use."""
        self._store, self._link, self._overload = store, link, overload
        self.keeper = Keeper(pipeline, store, settings.storage, *clock())
        self._courier = Courier(store, pipeline.topics)
        seconds = settings.score_seconds
        self._scores = Scores(pipeline.topics, seconds) if seconds else None
        self.desk = Desk(self.keeper, clock, self._announce)
        self._orders, self.rollout = Orders(self.desk), Rollout(pipeline.lineup, self.desk)
        self.coach = Coach(pipeline.course, self.desk, settings.training)
        self.commands: dict[str, Callable[..., Any]] = self._orders.commands | self.rollout.commands

    def step(self, messages: list[Message]) -> None:
        link, (now, offset), writing = self._link(), clock(), self._store.seconds
        self._courier.collect(link, now)
        step = self.keeper.step(messages, now, offset, link.ready)
        self._overload.measure(len(messages), time.monotonic() - now - (self._store.seconds - writing))
        self._announce(step)
        self._orders.follow(step.rows)
        self.rollout.follow(step)

    def without_feedback(self, messages: list[Message]) -> list[Message]:
        """Obeys it first, so that overload cannot shed it."""
        topic = self.keeper.pipeline.topics.feedback
        orders = [message for message in messages if message[0] == topic]
        for message in orders:
            self._orders.hear(message)
        return [message for message in messages if message[0] != topic] if orders else messages

    def _announce(self, step: Step) -> None:
        link, now = self._link(), time.monotonic()
        for alert in step.alerts:
            log.info("%s", alert.to_line())
        self._courier.send(link, now)
        scores = self._scores.take(step.rows, step.scores, now) if self._scores else []
        for publication in (*step.publications, *scores):
            link.publish(publication)
