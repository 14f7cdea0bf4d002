import json

import pytest

from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.feedback.desk import Desk
from edgeagent.feedback.orders import Orders
from edgeagent.notify.notifier import Notifier
from edgeagent.notify.outlet import outlets_of
from edgeagent.settings import Settings, convert
from edgeagent.store.store import Store
from tests.simulation import START


class Gateway:
    """An agent without its broker, on a real database and a clock of its own. A level over 10 is a fault."""

    def __init__(self, folder, notify):
        self.folder, self.notify, self.now, self.alerts = folder, notify, 0.0, []
        self._start()

    def _start(self):
        table = {"name": "test", "limits": {"level": {"high": 10}}, "notify": self.notify}
        settings = convert(table, Settings)
        self.store = Store(self.folder)
        self.notifier = Notifier(self.store)
        self.notifier.use(outlets_of(settings), self.now, START)
        self.keeper = Keeper(Pipeline(settings), self.store, settings.storage, self.now, START)
        self.orders = Orders(Desk(self.keeper, lambda: (self.now, START), lambda step: None))

    def crash(self):
        self.store.close()
        self._start()

    def run(self, seconds, periods=None, level=1, step=5):
        """Each stream in `periods` reports that often, and they take turns."""
        for _ in range(seconds // step):
            moments = [self.now + second for second in range(1, step + 1)]
            messages = [
                (name, json.dumps({"level": level + time % 7 / 100}).encode(), False, time)
                for time in moments
                for turn, (name, period) in enumerate((periods or {}).items())
                if (time + turn) % period == 0
            ]
            self.now += step
            self.alerts += self.keeper.step(messages, self.now, START).alerts
            self.notifier.turn(self.now, START)
            self.notifier.settle(30, self.now, START)

    def tell(self, *alerts, then=30):
        self.store.outbox.add(alerts, START + self.now)
        self.run(then)

    def stored(self):
        return self.store.db.execute("SELECT count(*) FROM notices").fetchone()[0]


@pytest.fixture
def start_gateway(tmp_path_factory, receiver):
    started = []

    def start(others=None, **route):
        notify = {"hook": {"url": receiver.url} | route} | (others or {})
        started.append(Gateway(tmp_path_factory.mktemp("gateway"), notify))
        return started[-1]

    yield start
    for gateway in started:
        gateway.store.close()
