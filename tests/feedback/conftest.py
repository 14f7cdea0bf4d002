import json

import numpy as np
import pytest

from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.feedback.desk import Desk
from edgeagent.feedback.orders import Orders
from edgeagent.settings import Settings, convert
from edgeagent.store.store import Store
from tests.simulation import CHANNELS, START, calm


class Site:
    """An agent without its broker, on a real database and a clock that moves a second for each row."""

    def __init__(self, folder, **settings):
        self.folder, self.now, self.seed = folder, 0.0, 0
        self.alerts, self.retained = [], {}
        self._start(settings)

    def _start(self, settings):
        self.settings = settings
        chosen = convert({"name": "test"} | settings, Settings)
        self.store = Store(self.folder)
        self.keeper = Keeper(Pipeline(chosen), self.store, chosen.storage, self.now, START)
        self.orders = Orders(Desk(self.keeper, lambda: (self.now, START), self._hear))

    def restart(self, crash=False, **settings):
        (self.keeper.commit if crash else self.keeper.close)(self.now, START)
        self.store.close()
        self._start(self.settings | settings)

    def order(self, command, **arguments):
        return self.orders.commands[command](origin="a test", **arguments)

    def say(self, verdict, alert=None):
        return self.order("feedback", id=(alert or self.alerts[-1]).id, verdict=verdict)

    def run(self, count, stream="pump", batch=20, **shifts):
        """Publish calm rows with these channels shifted. Returns the story of the alerts that came of it."""
        self.seed += 1
        values = calm(count, self.seed).values + np.array([shifts.get(name, 0) for name in CHANNELS])
        return self.publish([dict(zip(CHANNELS, row, strict=True)) for row in values.tolist()], stream, batch)

    def fault(self, count=40, stream="pump", **shifts):
        """A fault, and calm after it. Returns the alerts that it fired, by id."""
        before = len(self.alerts)
        self.run(count, stream, **shifts)
        self.run(100, stream)
        return list({alert.id: alert for alert in self.alerts[before:]}.values())

    def publish(self, rows, stream="pump", batch=20):
        before = len(self.alerts)
        for start in range(0, len(rows), batch):
            messages = []
            for row in rows[start : start + batch]:
                self.now += 1
                messages.append(
                    (stream, json.dumps({"time": START + self.now} | row).encode(), False, self.now)
                )
            self._step(messages)
        return self._story(before)

    def wait(self, seconds):
        before = len(self.alerts)
        for _ in range(seconds // 10):
            self.now += 10
            self._step([])
        return self._story(before)

    def _story(self, first):
        """A rise in severity is left out."""
        told = {(one.id, one.state): one for one in self.alerts[first:]}.values()
        return [(one.kind, one.reason or "firing") for one in told]

    def _step(self, messages):
        self._hear(step := self.keeper.step(messages, self.now, START))
        self.orders.follow(step.rows)

    def _hear(self, step):
        self.alerts += step.alerts
        self.retained |= {topic.split("/", 3)[3]: payload for topic, payload, *_ in step.publications}

    def state(self, stream="pump"):
        return json.loads(self.retained[stream])

    def query(self, text, *values):
        return self.store.db.execute(text, values).fetchall()


@pytest.fixture
def start_site(tmp_path_factory):
    """Starts a site whose pump has been learned."""
    sites = []

    def start(**settings):
        sites.append(site := Site(tmp_path_factory.mktemp("site"), **settings))
        assert site.run(600) == []
        return site

    yield start
    for site in sites:
        site.store.close()


@pytest.fixture
def site(start_site):
    return start_site()
