"""What the running agent costs: under the standard load, idle, and at a restart."""

import time
from pathlib import Path

import psutil

from benchmarks.endurance_site import Site, running_site
from benchmarks.load import START, STREAMS, Load
from benchmarks.subscriber import WARM_ROWS, agent, rig
from edgeagent.daemon.keeper import SWEEP_ROWS, Keeper
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.settings import Settings
from edgeagent.store.store import Store
from tests.support import eventually

ROWS_AT_ONCE = 20  # of each stream


def load(folder: Path, qos: int = 0, rows: int = SWEEP_ROWS // STREAMS) -> dict[str, float]:
    """The standard load. The default number of rows takes in one sweep of snapshots."""
    standard = Load(qos=qos)
    messages = standard.messages(WARM_ROWS, rows)
    with rig(agent(), folder) as own:
        own.send(standard.messages(0, WARM_ROWS), standard)
        cpu, written = own.cpu_seconds(), own.process.io_counters().write_bytes
        lost = own.send(messages, standard)
        each = (own.process.io_counters().write_bytes - written) / (len(messages) - lost)
        return {
            "lost": lost,
            "cpu_us_per_message": round(1e6 * (own.cpu_seconds() - cpu) / (len(messages) - lost), 1),
            "written_bytes_per_message": round(each),
            "written_gb_per_day": round(each * standard.rate * 86_400 / 1e9),
            "memory_mb": round(own.megabytes()),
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


def _start_learned(site: Site, streams: int) -> psutil.Process:
    _learn(site.state, streams)
    process = psutil.Process(site.start_agent().process.pid)
    eventually(lambda: [one["state"] for one in site.heard("streams/")].count("ok") == streams)
    return process


def _learn(state: Path, streams: int, unfiled_rows: int = 0) -> None:
    state.mkdir()
    settings, store, standard = Settings(name="test"), Store(state), Load(streams)
    keeper, period = Keeper(Pipeline(settings), store, settings.storage, 0, START), streams / standard.rate
    for first in range(0, WARM_ROWS + unfiled_rows, ROWS_AT_ONCE):
        now, messages = first * period, standard.messages(first, ROWS_AT_ONCE)
        keeper.step([(*message, False, now) for message in messages], now, START)
        (keeper.save if first + ROWS_AT_ONCE == WARM_ROWS else keeper.commit)(now, START)
    store.close()


def _cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:4])
