"""The daemon's one loop: read what has arrived, score it, store it, publish what follows."""

import logging
import signal
import time
from collections.abc import Callable
from math import inf
from threading import Event
from typing import Any

import msgspec

from edgeagent.coaching.coach import Coach
from edgeagent.daemon.control import Control
from edgeagent.daemon.courier import Courier
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.leftovers import Leftovers
from edgeagent.daemon.logs import fit_for_service
from edgeagent.daemon.overload import Overload
from edgeagent.daemon.pipeline import Pipeline, Step
from edgeagent.daemon.supervisor import Supervisor, set_aside_culprits
from edgeagent.errors import InputError
from edgeagent.feedback.desk import Desk
from edgeagent.feedback.orders import Orders
from edgeagent.ingest import Message
from edgeagent.integrations import health
from edgeagent.integrations.heartbeat import Heartbeat
from edgeagent.integrations.home_assistant import Discovery, filters_of, own_topics
from edgeagent.integrations.scores import Scores
from edgeagent.mqtt.link import Link, Session
from edgeagent.mqtt.topics import Publication
from edgeagent.notify.notifier import Notifier
from edgeagent.notify.outlet import outlets_of
from edgeagent.priming import handover
from edgeagent.rollout.rollout import Rollout
from edgeagent.settings import Settings
from edgeagent.store.backup import swap_in
from edgeagent.store.folder import claim, state_folder
from edgeagent.store.store import Store
from edgeagent.web.server import Web

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.25  # longer is cheaper per message, and delays alerts by as much
FAREWELL_SECONDS = 3.0


def serve(load: Callable[[], Settings]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP loads the settings again."""
    stop, reload = Event(), Event()
    for number, event in ((signal.SIGTERM, stop), (signal.SIGINT, stop), (signal.SIGHUP, reload)):
        signal.signal(number, lambda *_, event=event: event.set())
    summariser, daemon = fit_for_service(), Daemon(load())
    try:
        while not stop.is_set():
            daemon.turn()
            summariser.summarise(time.monotonic())
            if reload.is_set():
                reload.clear()
                daemon.reload(load)
    except (InputError, OSError) as error:
        # These would end in status 2, after which systemd does not restart the agent.
        raise RuntimeError("the agent failed while running") from error
    daemon.close()
    summariser.summarise(inf)
    log.info("stopped")


def clock() -> tuple[float, float]:
    """The monotonic time, and what turns it into wall time."""
    now = time.monotonic()
    return now, time.time() - now


class Daemon:
    _coach: Coach

    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, state_folder(settings)
        self._lock = claim(self.folder)
        web = Web(self)
        self._supervisor = Supervisor(self.folder)
        self._set_aside = set_aside_culprits(self._supervisor.last_stack)
        for cause in self._set_aside.values():
            log.error("%s", cause)
        pipeline = Pipeline(settings, self._set_aside)
        self._outlets = outlets_of(settings)
        self._open_store()
        self.link = self._new_link(settings, pipeline)
        self._control = Control(self.folder)
        self._resume(pipeline)
        self._discovery = Discovery(settings, self.store, pipeline.states)
        self._overload = Overload()
        self._refusal: str | None = None  # of the last reload, which systemctl reports as a success
        self.heartbeat = Heartbeat(self.status(), time.monotonic(), time.time())
        self._link_seen: tuple[Link, int, str | None] | None = None
        self._control.commands |= {"status": self.status, "commit": self.commit, "restore": self.restore}
        self._control.commands["health"] = lambda: health.answer(self)
        self._control.commands |= web.commands
        web.start()
        self._supervisor.notify("READY=1")

    def turn(self) -> None:
        link, overload = self.link, self._overload
        messages = self._without_feedback(link.poll(BATCH_SECONDS, overload.appetite))
        self._follow_link()
        admitted = overload.admit(messages, link.behind, link.assured, time.monotonic())
        self.pipeline.received += len(messages) - len(admitted)
        self._step(admitted)
        self._control.answer()
        self._rollout.turn()
        self._coach.turn(time.monotonic())
        self._notifier.turn(*clock())
        self._keep_discovery(messages)
        now = time.monotonic()
        heartbeat, period = self.heartbeat, self.settings.heartbeat_seconds
        if heartbeat.is_due(now) and heartbeat.take(self.status(), now, time.time(), period):
            link.publish(self._status_message(heartbeat.latest))
        self._supervisor.progress(now)

    def status(self) -> dict[str, Any]:
        store, link = self.store, self.link
        problems = [link.trouble, link.refusal, store.trouble, store.notice, *self._set_aside.values()]
        problems += [link.twin, self._refusal, self._coach.problem, *self._rollout.problems()]
        return self.pipeline.status() | {
            "connected": link.ready,
            "protocol": link.protocol,
            "unsent": store.read(store.outbox.count),
            "unsent_dropped": store.outbox.dropped,
            "overloaded": self._overload.shedding,
            "shed": self._overload.shed,
            "sinks": self._notifier.status(),
            **self._rollout.status(),
            **self._coach.status(),
            "problems": [problem for problem in problems if problem] + self._notifier.troubles(),
        }

    def commit(self) -> None:
        if not self.keeper.commit(*clock()):
            raise InputError(str(self.store.trouble or self.store.notice))

    def restore(self) -> str | None:
        """Go over to the backup that is staged in the folder. Returns where the present state is kept."""
        pipeline = Pipeline(self.settings, self._set_aside)
        self._coach.close()
        self._settle()
        self._notifier.settle(FAREWELL_SECONDS, *clock())
        self.keeper.close(*clock())
        self.store.close()
        try:
            kept = swap_in(self.folder)
            pipeline = Pipeline(self.settings, self._set_aside)  # with the backup's bundles
            return kept
        finally:
            self._open_store()
            self._resume(pipeline, self.pipeline)

    def reload(self, load: Callable[[], Settings]) -> None:
        self._supervisor.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            self._change(load())
            self._refusal = None
            log.info("reloaded the settings")
        except (InputError, OSError) as error:
            self._refusal = f"the settings stay as they were: {error}"
            log.error("%s", self._refusal)
        self._supervisor.notify("READY=1")

    def close(self) -> None:
        self._supervisor.notify("STOPPING=1")
        self._control.close()
        self._coach.close()
        self._leave_broker()
        self._notifier.settle(FAREWELL_SECONDS, *clock())
        self.keeper.close(*clock())
        self.store.close()
        self._supervisor.close()
        self._lock.close()

    def _step(self, messages: list[Message]) -> None:
        link, (now, offset), writing = self.link, clock(), self.store.seconds
        self._courier.collect(link, now)
        step = self.keeper.step(messages, now, offset, link.ready)
        self._overload.measure(len(messages), time.monotonic() - now - (self.store.seconds - writing))
        self._announce(step)
        self._orders.follow(step.rows)
        self._rollout.follow(step)

    def _without_feedback(self, messages: list[Message]) -> list[Message]:
        """Obeys it first, so that overload cannot shed it."""
        topic = self.pipeline.topics.feedback
        orders = [message for message in messages if message[0] == topic]
        for message in orders:
            self._orders.hear(message)
        return [message for message in messages if message[0] != topic] if orders else messages

    def _announce(self, step: Step) -> None:
        link, now = self.link, time.monotonic()
        for alert in step.alerts:
            log.info("%s", alert.to_line())
        self._courier.send(link, now)
        scores = self._scores.take(step.rows, step.scores, now) if self._scores else []
        for publication in (*step.publications, *scores):
            link.publish(publication)

    def _keep_discovery(self, messages: list[Message]) -> None:
        if self.link.ready:
            self._leftovers.turn(self.link, self.pipeline, self._discovery)
            states = self.pipeline.stream_states() if self._discovery.hear(messages) else []
            for publication in (*self._discovery.changes(self.pipeline.states, self.store), *states):
                self.link.publish(publication)

    def _open_store(self) -> None:
        self.store = Store(self.folder)
        self._notifier, self._leftovers = Notifier(self.store), Leftovers(self.store)
        self._notifier.use(self._outlets, *clock())

    def _resume(self, pipeline: Pipeline, earlier: Pipeline | None = None) -> None:
        if earlier:
            self._coach.close()
        handover.take_up(self.store)
        self.keeper = Keeper(pipeline, self.store, self.settings.storage, *clock())
        self.pipeline, self._courier = pipeline, Courier(self.store, pipeline.topics)
        desk = Desk(self.keeper, clock, self._announce)
        self._orders, self._rollout = Orders(desk), Rollout(pipeline.lineup, desk)
        self._coach = Coach(pipeline.course, desk, self.settings.training)
        self._control.commands |= self._orders.commands | self._rollout.commands
        self._control.commands |= handover.commands(desk, lambda: self._change(self.settings))
        seconds = self.settings.score_seconds
        self._scores = Scores(pipeline.topics, seconds) if seconds else None
        if earlier:
            pipeline.count_on(earlier)
            self.store.gone |= earlier.states.keys() - pipeline.states.keys()
            for publication in pipeline.stream_states():
                self.link.publish(publication)

    def _change(self, settings: Settings) -> None:
        if (settings.name, state_folder(settings)) != (self.settings.name, self.folder):
            raise InputError("a new name or state_dir needs a restart")
        if settings.web != self.settings.web:
            raise InputError("a new web address needs a restart")
        pipeline = Pipeline(settings, self._set_aside)
        self._rollout.require_fit(pipeline.engine.profile_of)
        link, outlets = self._new_link(settings, pipeline), outlets_of(settings)
        if not self.keeper.save(*clock()):
            raise InputError(f"{self.store.trouble}, and a reload would lose what was learned")
        if (settings.broker, filters_of(settings)) == (self.settings.broker, filters_of(self.settings)):
            self._settle()
            self.link.dial_as(link)
        else:
            self._leave_broker()
            self.link = link
        self._notifier.use(outlets, *clock())
        self._discovery.use(settings)
        self.keeper.close(*clock())
        self.settings, self._outlets = settings, outlets
        self._resume(pipeline, self.pipeline)

    def _new_link(self, settings: Settings, pipeline: Pipeline) -> Link:
        session = Session(
            settings.broker.client_id or pipeline.topics.client_id,
            lambda messages: self.store.spool.write(messages, clock()[1]),
            msgspec.json.decode(self.store.fact("filters") or b"[]"),
            (*pipeline.topics.published, own_topics(settings)),
            pipeline.topics.feedback,
        )
        will = Publication(pipeline.topics.status, _offline(pipeline.status()), qos=1, retain=True)
        return Link(settings.broker, filters_of(settings), will, session)

    def _settle(self) -> None:
        """Wait for the broker's answers, and take in what came meanwhile."""
        if self.link.ready:
            self.link.flush(FAREWELL_SECONDS)
        self._step(self._without_feedback(self.link.take()))

    def _leave_broker(self) -> None:
        self._settle()
        # A clean disconnect sends no last will.
        status = self.heartbeat.stamped(self.status(), time.monotonic(), time.time())
        self.link.publish(self._status_message(status | {"state": "offline", "connected": False}))
        self._settle()
        self.link.close()

    def _status_message(self, status: dict[str, Any]) -> Publication:
        return Publication(self.pipeline.topics.status, msgspec.json.encode(status), qos=1, retain=True)

    def _follow_link(self) -> None:
        link, settings = self.link, self.settings
        if self._link_seen == (seen := (link, link.connections, link.trouble)):
            return
        self._link_seen = seen
        if link.trouble:
            log.error("%s: %s; trying again", link.address, link.trouble)
            self._supervisor.notify(f"STATUS={link.address}: {link.trouble}")
        elif link.ready:
            log.info("%s is reading %s at %s", settings.name, ", ".join(settings.topics), link.address)
            self._supervisor.notify(f"STATUS=reading {link.address}")
            if self.store.fact("filters") != (filters := msgspec.json.encode(filters_of(settings))):
                self.store.put_fact("filters", filters)
            self.heartbeat.hurry()
            self._discovery.repeat()
            for publication in self.pipeline.stream_states():
                link.publish(publication)


def _offline(status: dict[str, Any]) -> bytes:
    return msgspec.json.encode(status | {"state": "offline"})
