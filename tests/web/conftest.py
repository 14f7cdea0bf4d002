import http.client
import json
from functools import cached_property
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from edgeagent.daemon.control import ask
from tests.simulation import CHANNELS, START, calm
from tests.support import PATIENCE_SECONDS, eventually, free_port, program

expect.set_options(timeout=1000 * PATIENCE_SECONDS)


class Gateway:
    """The installed command with its page, and devices that publish to it."""

    def __init__(self, start_agent, broker, listener, folder):
        self.listener, self.folder, self.port = listener, folder, free_port()
        self._start = lambda *more: start_agent(
            broker.url, "--state-dir", folder, "--web", f"127.0.0.1:{self.port}", *more
        )
        self._rows = 0

    def start(self, *arguments):
        self.listener.messages.clear()
        self.agent, self._sent = self._start(*arguments), 0
        self.listener.await_status(state="online")

    @cached_property
    def link(self):
        return ask(self.folder, "web")["links"][0]

    def send(self, count, stream="pump", channels=CHANNELS, **shifts):
        """Returns when the agent has judged the rows."""
        values = calm(count, self._rows).values + np.array([shifts.get(name, 0) for name in CHANNELS])
        for row in values.tolist():
            self._rows += 1
            self.listener.publish(
                stream, {"time": START + self._rows} | dict(zip(channels, row, strict=True))
            )
        self._sent += count
        eventually(lambda: ask(self.folder, "status")["received"] >= self._sent)

    def alerts(self):
        return self.request("/api/stream?name=pump")[1]["alerts"]

    def request(self, path, body=None, **headers):
        """Signed in, unless a header says otherwise. Returns the status, the content and the headers."""
        token = urlsplit(self.link).fragment.removeprefix("token=")
        given = {"Authorization": f"Bearer {token}"} | headers
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        text = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("POST" if text else "GET", path, text, {k: v for k, v in given.items() if v})
        with connection.getresponse() as response:
            content = response.read()
        connection.close()
        is_json = response.headers["Content-Type"] == "application/json"
        return response.status, json.loads(content) if is_json else content.decode(), response.headers


@pytest.fixture
def gateway(start_agent, broker, listener, tmp_path):
    return Gateway(start_agent, broker, listener, tmp_path / "state")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A phone-sized page. A script error or a breach of the content policy fails the test."""
    page, errors = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.set_default_timeout(1000 * PATIENCE_SECONDS)
    page.on("pageerror", errors.append)
    page.on("console", lambda line: errors.append(line.text) if "Policy" in line.text else None)
    yield page
    page.close()
    assert errors == []
