"""The standard load and its variants: a broker on loopback, and a publisher."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

STREAMS, CHANNELS, RATE = 200, 8, 4000
START = 1_767_225_600
TICK_SECONDS = 0.001


def readings(rows: int, channels: int, seed: int) -> np.ndarray:
    """One machine: noisy channels that follow a common load."""
    random = np.random.default_rng(seed)
    load = np.sin(np.arange(rows) / 15 + seed)[:, None]
    return (10 * np.arange(1, channels + 1) + load + random.normal(0, 0.3, (rows, channels))).round(4)


def flat_json(stream: int, stamp: float, values: list[float]) -> list[tuple[str, bytes]]:
    payload = {"timestamp": stamp} | {f"sensor_{index}": value for index, value in enumerate(values)}
    return [(f"plant/machine-{stream}", json.dumps(payload).encode())]


@dataclass(frozen=True)
class Load:
    streams: int = STREAMS
    rate: float = RATE  # messages a second
    qos: int = 0
    widths: tuple[int, ...] = (CHANNELS,)  # channel counts, dealt out to the streams in turn
    encode: Callable[[int, float, list[float]], list[tuple[str, bytes]]] = flat_json

    def messages(self, first_row: int, rows: int) -> list[tuple[str, bytes]]:
        tables = [
            readings(first_row + rows, self.widths[stream % len(self.widths)], stream)[first_row:].tolist()
            for stream in range(self.streams)
        ]
        period = self.streams / self.rate
        return [
            message
            for row in range(rows)
            for stream, table in enumerate(tables)
            for message in self.encode(stream, round(START + (first_row + row) * period, 3), table[row])
        ]


class Publisher:
    """Writes prepared MQTT packets, so that it leaves the cores to the broker and the subscriber."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.sendall(_packet(0x10, _text("MQTT") + bytes([4, 2, 0, 0]) + _text("load")))
        self._socket.recv(4)

    def send(self, messages: list[tuple[str, bytes]], rate: float, qos: int) -> None:
        packets = [
            _packet(0x30 | qos << 1, _text(topic) + (number % 65535 + 1).to_bytes(2) * qos + payload)
            for number, (topic, payload) in enumerate(messages)
        ]
        self.started, sent = time.monotonic(), 0
        while sent < len(packets):
            due = int((time.monotonic() - self.started) * rate) + 1
            self._socket.sendall(b"".join(packets[sent:due]))
            sent = due
            self._discard_acknowledgements()
            time.sleep(TICK_SECONDS)

    def _discard_acknowledgements(self) -> None:
        try:
            self._socket.recv(1 << 20, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return


@contextmanager
def mosquitto(folder: Path) -> Iterator[int]:
    """Yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    config = folder / "mosquitto.conf"
    config.write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\nallow_anonymous true\n")
    program = os.environ.get("MOSQUITTO") or shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    with running([program or "mosquitto", "-c", config], folder / "mosquitto.log"):
        time.sleep(0.3)
        yield port


@contextmanager
def running(command: list, log: Path) -> Iterator[subprocess.Popen]:
    with log.open("w") as file, subprocess.Popen(list(map(str, command)), stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


def _text(text: str) -> bytes:
    return len(text.encode()).to_bytes(2) + text.encode()


def _packet(kind: int, body: bytes) -> bytes:
    header, left = [kind], len(body)
    while left > 127:
        left, low = divmod(left, 128)
        header.append(low | 128)
    return bytes([*header, left]) + body
