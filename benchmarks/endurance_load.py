"""What the running agent costs: under the standard load, idle, and at a restart."""

import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.endurance_site import Site, readings, running_site
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.settings import Settings
from edgeagent.store.store import Store
from tests.support import eventually

STREAMS, PER_SECOND, LEARNED_ROWS = 200, 4000, 400


def load(folder: Path, qos: int = 0, protocol: int = 5, seconds: int = 120) -> dict[str, float]:
    """200 streams of 8 channels, 4,000 messages a second. 120 seconds take in one sweep of snapshots."""
    (folder / "agent.toml").write_text(f"broker.protocol = '{'5' if protocol == 5 else '3.1.1'}'")
    with running_site(folder) as site:
        process, random = _start_learned(site, STREAMS, "--config", "agent.toml"), np.random.default_rng(1)
        cpu, written, began = _cpu(process), process.io_counters().write_bytes, time.monotonic()
        slices = seconds * PER_SECOND // 20
        for number in range(slices):
            first = number * 20 % STREAMS
            for topic, payload in readings(range(first, first + 20), time.time(), random):
                sent = site.send(topic, payload, qos)
            if number % 200 == 0:  # or a slow broker would let the queue grow without bound
                sent.wait_for_publish()
            time.sleep(max(began + number * 20 / PER_SECOND - time.monotonic(), 0))
        took = time.monotonic() - began
        status = site.await_status(received=slices * 20)
        return {
            "messages_per_second": round(slices * 20 / took),
            "scored": status["scored"],
            "cpu_us_per_message": round((_cpu(process) - cpu) / slices / 20 * 1e6, 1),
            "written_bytes_per_message": (process.io_counters().write_bytes - written) // (slices * 20),
            "memory_mb": round(process.memory_info().rss / 1e6),
        }


def idle(folder: Path, seconds: int = 30) -> dict[str, object]:
    with running_site(folder) as site:
        process = _start_learned(site, STREAMS)
        time.sleep(2)
        cpu, written, peers = _cpu(process), process.io_counters().write_bytes, set()
        for _ in range(seconds):
            time.sleep(1)
            for member in (process, *process.children(recursive=True)):
                peers |= {link.raddr.port for link in member.net_connections("inet") if link.raddr}
        return {
            "percent_of_a_core": round(100 * (_cpu(process) - cpu) / seconds, 2),
            "written_bytes": process.io_counters().write_bytes - written,
            "connected_to": sorted("the broker" if port == site.broker.port else str(port) for port in peers),
        }


def restart(folder: Path, streams: int = 2000, unfiled_rows: int = 0) -> dict[str, float]:
    """With `unfiled_rows`, as after a crash that left so many rows of each stream to replay."""
    with running_site(folder) as site:
        _learn(site.state, streams, unfiled_rows)
        began = time.monotonic()
        process = psutil.Process(site.start_agent().process.pid)
        site.await_status(state="online", streams=streams)
        return {
            "seconds_until_subscribed": round(time.monotonic() - began, 2),
            "cpu_seconds": round(_cpu(process), 2),
            "memory_mb": round(process.memory_info().rss / 1e6),
        }


def _start_learned(site: Site, streams: int, *arguments: str) -> psutil.Process:
    _learn(site.state, streams)
    process = psutil.Process(site.start_agent(*arguments).process.pid)
    eventually(lambda: [one["state"] for one in site.heard("streams/")].count("ok") == streams)
    return process


def _learn(state: Path, streams: int, unfiled_rows: int = 0) -> None:
    state.mkdir()
    settings, random, store = Settings(name="test"), np.random.default_rng(0), Store(state)
    offset = time.time() - (LEARNED_ROWS + unfiled_rows) / 20
    keeper = Keeper(Pipeline(settings), store, settings.storage, 0, offset)
    messages = []
    for row in range(1, LEARNED_ROWS + unfiled_rows + 1):
        now = row / 20
        messages += [(*one, False, now) for one in readings(range(streams), offset + now, random)]
        if row % 20 == 0 or row > LEARNED_ROWS:
            keeper.step(messages, now, offset)
            (keeper.save if row == LEARNED_ROWS else keeper.commit)(now, offset)
            messages = []
    store.close()


def _cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])
