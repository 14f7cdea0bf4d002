"""The real daemon on mosquitto, turned by the test itself, so that torch is imported only once."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edgeagent.cli import app
from edgeagent.daemon import loop
from edgeagent.models.archive import read_archive
from edgeagent.rollout import client
from edgeagent.settings import load_settings
from tests.simulation import calm, payloads, tta_bundle
from tests.support import eventually


class Gateway:
    def __init__(self, folder, broker, listener):
        self.folder, self._broker, self.listener, self.daemon = folder, broker, listener, None

    def start(self, **settings):
        """Also a restart."""
        self.stop()
        place = {"name": "test", "web": "off", "state_dir": str(self.folder), "topics": ["plant/#"]}
        self.load = lambda: load_settings(broker={"url": self._broker.url}, **place, **settings)
        self.daemon = loop.Daemon(self.load())
        self.until(lambda: self.daemon.link.ready)

    def stop(self):
        if self.daemon:
            self.daemon.close()
            self.daemon = None

    def until(self, condition):
        return eventually(lambda: self.daemon.turn() or condition())

    def feed(self, *runs):
        wanted = self.daemon.pipeline.received + sum(len(rows.times) for rows in runs)
        for rows in runs:
            for payload in payloads(rows):
                self.listener.publish(rows.stream, payload)
        self.until(lambda: self.daemon.pipeline.received == wanted)

    def during(self, function, *arguments, **options):
        with ThreadPoolExecutor(1) as pool:
            self.until((call := pool.submit(function, *arguments, **options)).done)
        return call.result()

    def command(self, *words):
        self.during(app, [*map(str, words), "--state-dir", str(self.folder)], standalone_mode=False)

    def deploy(self, bundle, streams="#", **options):
        return self.during(client.deploy, self.folder, Path(bundle), streams, **options)

    def order(self, command, **arguments):
        return self.during(client.order, self.folder, command, **arguments)

    @property
    def bundles(self):
        return self.daemon.status()["bundles"]

    def alerts(self):
        """All that were raised so far, as a subscriber got them."""
        self.until(lambda: self.daemon.status()["unsent"] == 0)
        marks = len(self.listener.heard("mark"))
        self.listener.publish("edgeagent/test/mark", {})
        eventually(lambda: len(self.listener.heard("mark")) > marks)
        return self.listener.alerts()


@pytest.fixture
def gateway(tmp_path, broker, listener, monkeypatch):
    monkeypatch.setattr(loop, "BATCH_SECONDS", 0.01)
    yield (gateway := Gateway(tmp_path / "state", broker, listener))
    gateway.stop()


@pytest.fixture(scope="session")
def second_bundle(tmp_path_factory):
    return tta_bundle(tmp_path_factory.mktemp("model") / "second.bundle", calm(500, seed=7))


@pytest.fixture
def hashes(pump_bundle, second_bundle):
    return [read_archive(Path(path), "bundle").hash for path in (pump_bundle, second_bundle)]
