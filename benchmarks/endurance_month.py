"""Weeks of a reading a minute from each stream, through the real store, on a fake clock."""

import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.load import CHANNELS, flat_json
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.settings import Settings, Storage
from edgeagent.store.alerts import MQTT
from edgeagent.store.store import Store
from tests.simulation import START

STEP_SECONDS = 30  # the default time between commits


def month(
    folder: Path, days: int = 30, streams: int = 200, max_mb: int = 1000, step: int = STEP_SECONDS
) -> dict[str, object]:
    settings, random = Settings(name="month", storage=Storage(max_mb=max_mb)), np.random.default_rng(0)
    store, process = Store(folder), psutil.Process()
    keeper = Keeper(Pipeline(settings), store, settings.storage, 0, START)
    memory, written, largest, cpu, alerts = [], [], 0, 0.0, 0
    for day in range(days):
        before, spooled = process.io_counters().write_bytes, 0
        for now in range(day * 86_400, (day + 1) * 86_400, step):
            messages = [
                (*message, False, float(then))
                for then in range(now - step + 30, now + 30, 30)
                for stream in range(then // 30 % 2, streams, 2)
                for message in flat_json(
                    stream, START + then, random.normal(20, 1, CHANNELS).round(4).tolist()
                )
            ]
            began = time.process_time()
            store.spool.write(messages, START)
            # On a real clock the kernel would write these pages out, about once between commits.
            spooled += -(-store.spool.size // 4096) * 4096
            if keeper.step(messages, now, START).alerts:
                for letter in store.outbox.waiting(store.db, MQTT, 10_000):
                    store.outbox.accept(letter)
                    alerts += 1
            cpu += time.process_time() - began
            largest = max(largest, sum(path.stat().st_size for path in folder.iterdir()))
        memory.append(round(process.memory_info().rss / 1e6, 1))
        written.append(round((process.io_counters().write_bytes - before + spooled) / 1e6))
    keeper.close(days * 86_400, START)
    store.close()
    return {
        "memory_mb_by_day": " ".join(map(str, memory)),
        "written_mb_by_day": " ".join(map(str, written)),
        "largest_state_mb": round(largest / 1e6, 1),
        "cpu_seconds": round(cpu, 1),
        "alert_messages": alerts,
    }
