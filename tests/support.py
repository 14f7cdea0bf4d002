"""Runs the real parts for tests."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

EDGEAGENT = Path(sys.executable).with_name("edgeagent")
PATIENCE_SECONDS = 150


def edgeagent(*arguments, status=0, command=EDGEAGENT, **options):
    """Run the installed command, and insist on its exit status."""
    done = subprocess.run(
        [command, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == status, done.stderr
    return done


def program(name):
    """A system program's path. Without it the test is skipped, except under CI."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Mosquitto:
    def __init__(self, folder, lines):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        own = [f"user {getpass.getuser()}", "max_queued_messages 100000", f"listener {self.port} 127.0.0.1"]
        self.config.write_text("\n".join([*own, *lines, ""]))

    def start(self):
        binary = os.environ.get("MOSQUITTO") or program("mosquitto")
        self.process = subprocess.Popen([binary, "-c", self.config], stderr=subprocess.DEVNULL)
        eventually(self._listening)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _listening(self):
        assert self.process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Listener:
    def __init__(self, port):
        self.messages, subscribed = [], []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe("edgeagent/#", 1)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        self.client.reconnect_delay_set(0.1, 0.5)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        eventually(lambda: subscribed)

    def publish(self, topic, payload, retain=False):
        self.client.publish(
            topic, payload if isinstance(payload, str | bytes) else json.dumps(payload), 1, retain
        )

    def heard(self, prefix):
        start = f"edgeagent/test/{prefix}"
        return [
            json.loads(payload)
            for topic, payload in list(self.messages)
            if topic.startswith(start) and payload
        ]

    def alerts(self, stream=""):
        return self.heard(f"alerts/{stream}")

    def await_status(self, **wanted):
        def matching():
            return next(
                (status for status in self.heard("status")[-1:] if wanted.items() <= status.items()), None
            )

        return eventually(matching)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class Agent:
    def __init__(self, folder, url, arguments, command=EDGEAGENT, env=None):
        self._log = folder / "log"
        line = [command, "run", "--broker", url, "--name", "test", "--web", "off", *map(str, arguments)]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(line, stderr=log, cwd=folder, env=env)

    @property
    def log(self):
        return self._log.read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)
