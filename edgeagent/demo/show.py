"""Runs the demo through the same commands that a user would type, and narrates it."""

import csv
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import numpy as np

from edgeagent.api import torch_installed
from edgeagent.daemon.control import ask
from edgeagent.demo.broker import embedded_broker, free_port
from edgeagent.demo.plant import COMPRESSOR, MACHINES, PUMP, Machine
from edgeagent.mqtt.link import Link
from edgeagent.mqtt.topics import Publication
from edgeagent.settings import Broker

EDGEAGENT = (sys.executable, "-m", "edgeagent")
ROWS_PER_SECOND = 40
HISTORY_ROWS = 1000
CALM_ROWS = 520  # before the first fault: the warm-up, and a quiet spell
FAULT_ROWS, FAULT_EVERY_ROWS = 160, 400
FAULTS = (PUMP, COMPRESSOR)


def show(faults: int | None) -> None:
    """Stops after this many faults have come and gone, or on Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as name, embedded_broker() as url:
        folder = Path(name)
        (folder / "agent.toml").write_text(f'broker.protocol = "3.1.1"\n{_prepare_model(folder)}')
        link = Link(Broker(url=url, protocol="3.1.1"), ["edgeagent/demo/#"])
        link.require()
        _say(f"A broker is listening at {url}. Starting the agent.")
        with _agent(url, folder) as agent:
            while not link.poll(0.1):
                _check_running(agent)
            _say(f"Open the page, which this link signs in to: {ask(folder / 'state', 'web')['links'][0]}")
            _say(f"{len(MACHINES)} machines start to publish, {ROWS_PER_SECOND} readings a second each.")
            _run_plant(link, agent, faults)
        link.close()


def _prepare_model(folder: Path) -> str:
    """Returns the agent's settings."""
    if not torch_installed():
        _say("Without the `train` extra, every machine uses the default detector.")
        return ""
    _say(f"Training a tta model on the history of {PUMP.topic}. The other machines need no model.")
    random = np.random.default_rng(0)
    with (folder / "pump.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(PUMP.sensors))
        writer.writeheader()
        writer.writerows(PUMP.row(number, False, random) for number in range(-HISTORY_ROWS, 0))
    for command in ("train tta pump.csv -o pump.checkpoint", "export pump.checkpoint -o pump.bundle"):
        _say(f"$ edgeagent {command}")
        subprocess.run([*EDGEAGENT, *command.split()], cwd=folder, check=True)
    return f'[streams."{PUMP.topic}"]\nmodel = "pump.bundle"\noptions.update = true\n'


@contextmanager
def _agent(url: str, folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    command = (
        f"run --broker {url} --name demo --config agent.toml --state-dir state --web 127.0.0.1:{free_port()}"
    )
    _say(f"$ edgeagent {command}")
    with subprocess.Popen([*EDGEAGENT, *command.split()], cwd=folder) as agent:
        try:
            yield agent
        finally:
            agent.terminate()


def _run_plant(link: Link, agent: "subprocess.Popen[bytes]", faults: int | None) -> None:
    random, start, clock = np.random.default_rng(1), time.monotonic(), time.time()
    states: dict[str, str] = {}
    for number in count() if faults is None else range(CALM_ROWS + faults * FAULT_EVERY_ROWS):
        faulty, before = _faulty_at(number), _faulty_at(number - 1)
        if faulty is not before:
            _say(f"FAULT in {faulty.topic}: {faulty.fault}." if faulty else "The fault is repaired.")
        for machine in MACHINES:
            row = {"time": round(clock + number / ROWS_PER_SECOND, 3)} | machine.row(
                number, machine is faulty, random
            )
            link.publish(Publication(machine.topic, json.dumps(row).encode()))
        for topic, payload, *_ in link.poll(start + number / ROWS_PER_SECOND - time.monotonic()):
            _narrate(topic, payload, states)
        _check_running(agent)


def _faulty_at(number: int) -> Machine | None:
    turn, phase = divmod(number - CALM_ROWS, FAULT_EVERY_ROWS)
    return FAULTS[turn % len(FAULTS)] if turn >= 0 and phase < FAULT_ROWS else None


def _narrate(topic: str, payload: bytes, states: dict[str, str]) -> None:
    if "/alerts/" in topic and json.loads(payload)["state"] == "firing":
        _say(f"ALERT on {topic}\n{payload.decode()}")
    elif "/streams/" in topic and (state := json.loads(payload))["state"] != states.get(topic):
        states[topic] = state["state"]
        print(f"{topic.partition('/streams/')[2]}: {state['state']} ({state['detector']})", flush=True)


def _check_running(agent: "subprocess.Popen[bytes]") -> None:
    if agent.poll() is not None:
        raise ChildProcessError(f"the agent stopped with status {agent.returncode}")


def _say(text: str) -> None:
    print(f"\n{text}", flush=True)
