"""Measures one subscriber under one load: CPU time per message, children included, once warmed up."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.load import Load, Publisher, mosquitto, running

WARM_ROWS = 320
QUIET_SECONDS = 6  # a status that has not moved for this long is final

Command = Callable[[int, Path], list[Any]]  # given the broker's port and a scratch folder


class Cost(NamedTuple):
    microseconds: float  # of CPU per message
    megabytes: float
    lost: int  # messages sent and not received
    scored: int


def agent(*options: Any) -> Command:
    def command(port: int, folder: Path) -> list[Any]:
        broker = f"mqtt://127.0.0.1:{port}"
        return [
            sys.executable,
            "-m",
            "edgeagent",
            "run",
            "--broker",
            broker,
            "--name",
            "bench",
            "--state-dir",
            folder / "state",
            *options,
        ]

    return command


def peer(kind: str, qos: int) -> Command:
    return lambda port, _: [sys.executable, "-m", "benchmarks.peer", kind, port, qos]


@dataclass
class Rig:
    folder: Path
    launched: float
    process: psutil.Process
    publisher: Publisher
    statuses: list[dict[str, Any]]
    alerts: list[tuple[float, dict[str, Any]]]  # with their arrival on the monotonic clock

    def cpu_seconds(self) -> float:
        return sum(sum(one.cpu_times()[:4]) for one in (self.process, *self.process.children(recursive=True)))

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def send(self, messages: list[tuple[str, bytes]], load: Load) -> int:
        """Publish, and wait for the subscriber to catch up. Returns how many messages it missed."""
        wanted = self.statuses[-1]["received"] + len(messages)
        self.publisher.send(messages, load.rate, load.qos)
        received, moved = -1, 0.0
        while received < wanted and (received < 0 or time.monotonic() < moved + QUIET_SECONDS):
            time.sleep(0.05)
            if self.statuses[-1]["received"] != received:
                received, moved = self.statuses[-1]["received"], time.monotonic()
        return wanted - received


@contextmanager
def rig(command: Command, disk: Path | None = None) -> Iterator[Rig]:
    statuses: list[dict[str, Any]] = []
    alerts: list[tuple[float, dict[str, Any]]] = []

    def hear(client: Client, userdata: Any, message: Any) -> None:
        if message.topic.endswith("/status"):
            statuses.append(json.loads(message.payload))
        else:
            alerts.append((time.monotonic(), json.loads(message.payload)))

    with tempfile.TemporaryDirectory(dir=disk) as name, mosquitto(folder := Path(name)) as port:
        listener = Client(CallbackAPIVersion.VERSION2)
        listener.on_message = hear
        listener.connect("127.0.0.1", port)
        listener.subscribe([("edgeagent/bench/status", 0), ("edgeagent/bench/alerts/#", 0)])
        listener.loop_start()
        launched = time.monotonic()
        with running(command(port, folder), folder / "log") as process:
            while not statuses:
                if process.poll() is not None:
                    raise RuntimeError((folder / "log").read_text())
                time.sleep(0.01)
            yield Rig(folder, launched, psutil.Process(process.pid), Publisher(port), statuses, alerts)
        listener.disconnect()


def measure(command: Command, load: Load, seconds: float, during: Callable[[Rig], Any] = nullcontext) -> Cost:
    """`during` makes a context that is held while the cost is measured."""
    warming = load.messages(0, WARM_ROWS)
    messages = load.messages(WARM_ROWS, round(seconds * load.rate * WARM_ROWS / len(warming)))
    with rig(command) as own:
        own.send(warming, load)
        with during(own):
            cpu, scored = own.cpu_seconds(), own.statuses[-1]["scored"]
            lost = own.send(messages, load)
            spent = own.cpu_seconds() - cpu
        return Cost(
            1e6 * spent / (len(messages) - lost), own.megabytes(), lost, own.statuses[-1]["scored"] - scored
        )
