"""The daemon's one loop: read what has arrived, score it, store it, publish what follows."""

import logging
import time
from collections.abc import Callable
from typing import Any

import msgspec

from edgeagent.daemon.control import Control
from edgeagent.daemon.crew import Crew, clock
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.leftovers import Leftovers
from edgeagent.daemon.overload import Overload
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.daemon.supervisor import Supervisor, set_aside_culprits
from edgeagent.engine import Engine
from edgeagent.errors import InputError
from edgeagent.ingest import Message
from edgeagent.integrations import health
from edgeagent.integrations.heartbeat import Heartbeat
from edgeagent.integrations.home_assistant import Discovery, filters_of, own_topics
from edgeagent.mqtt.link import Link, Session
from edgeagent.mqtt.topics import Publication
from edgeagent.notify.notifier import Notifier
from edgeagent.notify.outlet import outlets_of
from edgeagent.priming import handover
from edgeagent.settings import Settings
from edgeagent.store.backup import swap_in
from edgeagent.store.folder import claim, state_folder
from edgeagent.store.store import Store
from edgeagent.web.server import Web

log = logging.getLogger(__name__)

BATCH_SECONDS = 0.2  # longer is cheaper per message, and delays alerts by as much
GROUPS_PER_DOUBLING = 16
FAREWELL_SECONDS = 3.0


def batch_seconds(engine: Engine) -> float:
    """Up to twice as long where many kinds of stream are busy, since each kind is scored by itself."""
    return BATCH_SECONDS * (1 + min(max(engine.groups_fed - 1, 0) / GROUPS_PER_DOUBLING, 1))


class Daemon:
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
        self._overload = Overload()
        self._crew = self._new_crew(pipeline)
        self._discovery = Discovery(settings, self.store, pipeline.states)
        self._refusal: str | None = None  # of the last reload, which systemctl reports as a success
        self.heartbeat = Heartbeat(self.status(), time.monotonic(), time.time())
        self._link_seen: tuple[Link, int, str | None] | None = None
        self._control.commands |= {"status": self.status, "commit": self.commit, "restore": self.restore}
        self._control.commands["health"] = lambda: health.answer(self)
        self._control.commands |= web.commands
        web.start()
        self._supervisor.notify("READY=1")

    @property
    def keeper(self) -> Keeper:
        return self._crew.keeper

    @property
    def pipeline(self) -> Pipeline:
        return self.keeper.pipeline

    def turn(self) -> None:
        link, overload = self.link, self._overload
        seconds = batch_seconds(self.pipeline.engine)
        messages = self._crew.without_feedback(link.poll(seconds, overload.appetite))
        self._follow_link()
        admitted = overload.admit(messages, link.behind, link.assured, time.monotonic())
        self.pipeline.received += len(messages) - len(admitted)
        self._crew.step(admitted)
        self._control.answer()
        self._crew.rollout.turn()
        self._crew.coach.turn(time.monotonic())
        self._notifier.turn(*clock())
        self._keep_discovery(messages)
        now = time.monotonic()
        heartbeat, period = self.heartbeat, self.settings.heartbeat_seconds
        if heartbeat.is_due(now) and heartbeat.take(self.status(), now, time.time(), period):
            link.publish(_status_message(self.pipeline, heartbeat.latest))
        self._supervisor.progress(now)

    def status(self) -> dict[str, Any]:
        store, link = self.store, self.link
        problems = [link.trouble, link.refusal, store.trouble, store.notice, *self._set_aside.values()]
        problems += [link.twin, self._refusal, self._crew.coach.problem, *self._crew.rollout.problems()]
        return self.pipeline.status() | {
            "connected": link.ready,
            "protocol": link.protocol,
            "unsent": store.read(store.outbox.count),
            "unsent_dropped": store.outbox.dropped,
            "overloaded": self._overload.shedding,
            "shed": self._overload.shed,
            "sinks": self._notifier.status(),
            **self._crew.rollout.status(),
            **self._crew.coach.status(),
            "problems": [problem for problem in problems if problem] + self._notifier.troubles(),
        }

    def commit(self) -> None:
        if not self.keeper.commit(*clock()):
            raise InputError(str(self.store.trouble or self.store.notice))

    def restore(self) -> str | None:
        """Go over to the backup that is staged in the folder. Returns where the present state is kept."""
        pipeline = Pipeline(self.settings, self._set_aside)
        self._crew.coach.close()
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
            self._go_over_to(pipeline)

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
        self._crew.coach.close()
        self._leave_broker()
        self._notifier.settle(FAREWELL_SECONDS, *clock())
        self.keeper.close(*clock())
        self.store.close()
        self._supervisor.close()
        self._lock.close()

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

    def _new_crew(self, pipeline: Pipeline) -> Crew:
        handover.take_up(self.store)
        crew = Crew(self.settings, pipeline, self.store, lambda: self.link, self._overload)
        self._control.commands |= crew.commands
        self._control.commands |= handover.commands(crew.desk, lambda: self._change(self.settings))
        return crew

    def _go_over_to(self, pipeline: Pipeline) -> None:
        earlier = self.pipeline
        self._crew.coach.close()
        self._crew = self._new_crew(pipeline)
        pipeline.count_on(earlier)
        self.store.gone |= earlier.states.keys() - pipeline.states.keys()
        self._publish_states()

    def _publish_states(self) -> None:
        for publication in self.pipeline.stream_states():
            self.link.publish(publication)

    def _change(self, settings: Settings) -> None:
        if (settings.name, state_folder(settings)) != (self.settings.name, self.folder):
            raise InputError("a new name or state_dir needs a restart")
        if settings.web != self.settings.web:
            raise InputError("a new web address needs a restart")
        pipeline = Pipeline(settings, self._set_aside)
        self._crew.rollout.fit.require(pipeline.engine.profile_of)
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
        self._go_over_to(pipeline)

    def _new_link(self, settings: Settings, pipeline: Pipeline) -> Link:
        # Without filters the link ends the session. A lost database is no reason to lose the broker's queue.
        assumed = filters_of(settings) if self.store.notice else ()
        session = Session(
            settings.broker.client_id or pipeline.topics.client_id,
            lambda messages: self.store.spool.write(messages, clock()[1]),
            msgspec.json.decode(self.store.fact("filters") or b"[]") or assumed,
            (*pipeline.topics.published, own_topics(settings)),
            pipeline.topics.feedback,
        )
        will = _status_message(pipeline, pipeline.status() | {"state": "offline"})
        return Link(settings.broker, filters_of(settings), will, session)

    def _settle(self) -> None:
        """Wait for the broker's answers, and take in what came meanwhile."""
        if self.link.ready:
            self.link.flush(FAREWELL_SECONDS)
        self._crew.step(self._crew.without_feedback(self.link.take()))

    def _leave_broker(self) -> None:
        self._settle()
        # A clean disconnect sends no last will.
        status = self.heartbeat.stamped(self.status(), time.monotonic(), time.time())
        self.link.publish(_status_message(self.pipeline, status | {"state": "offline", "connected": False}))
        self._settle()
        self.link.close()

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
            self._publish_states()


def _status_message(pipeline: Pipeline, status: dict[str, Any]) -> Publication:
    return Publication(pipeline.topics.status, msgspec.json.encode(status), qos=1, retain=True)
