"""What a gateway has to provide: alert latency, memory per stream, the highest rate, and a quiet site."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import markdown
from benchmarks.load import CHANNELS, START, Load, readings
from benchmarks.subscriber import WARM_ROWS, agent, rig

FAULT_ROWS, LATENCY_ROWS = 20, 400
RATES = (20_000, 30_000, 40_000, 50_000, 60_000, 80_000)
RATE_SECONDS = 8
QUIET_SECONDS = 60


def latencies() -> np.ndarray:
    """From the publication of each fault's first reading to its alert's arrival. Every stream gets one."""
    load, random = Load(), np.random.default_rng(0)
    messages, first = load.messages(WARM_ROWS, LATENCY_ROWS), {}
    for stream in range(load.streams):
        row = int(random.integers(LATENCY_ROWS - FAULT_ROWS))
        numbers = range(row * load.streams + stream, (row + FAULT_ROWS) * load.streams, load.streams)
        for number in numbers:
            topic, payload = messages[number][0], json.loads(messages[number][1])
            messages[number] = topic, json.dumps(payload | {"sensor_0": payload["sensor_0"] + 20}).encode()
        first[topic] = numbers[0]
    with rig(agent()) as own:
        own.send(load.messages(0, WARM_ROWS), load)
        own.send(messages, load)
        arrivals = {alert["stream"]: arrival for arrival, alert in reversed(own.alerts)}
        sent = {topic: own.publisher.started + number / load.rate for topic, number in first.items()}
    return np.array([arrivals.get(topic, np.inf) - at for topic, at in sent.items()])


def highest_rate() -> int:
    """Messages a second that the agent, held to one core, scores in full without falling behind."""
    sustained = 0
    for rate in RATES:
        load = Load(rate=rate)
        rows = WARM_ROWS + rate * RATE_SECONDS // load.streams
        messages = load.messages(0, rows)
        with rig(agent()) as own:
            own.process.cpu_affinity(own.process.cpu_affinity()[-1:])
            cpu = own.cpu_seconds()
            lost = own.send(messages, load)
            busy = (own.cpu_seconds() - cpu) * rate / len(messages)
            if lost or own.statuses[-1]["shed"] or busy > 1:
                break
        sustained = rate
    return sustained


def quiet_site() -> tuple[float, float]:
    """Percent of a core, and megabytes, for 20 streams with a message every 10 s."""
    load = Load(streams=20, rate=2)
    with rig(agent()) as own:
        own.publisher.send(load.messages(0, WARM_ROWS), 2000, 0)
        time.sleep(3)
        cpu, began = own.cpu_seconds(), time.monotonic()
        own.send(load.messages(WARM_ROWS, QUIET_SECONDS // 10), load)
        return 100 * (own.cpu_seconds() - cpu) / (time.monotonic() - began), own.megabytes()


def seconds_until_subscribed() -> float:
    with rig(agent()) as own:
        return time.monotonic() - own.launched


def kilobytes_per_stream(model: str = "") -> float:
    """In a process of its own, whose heap holds nothing that was freed before."""
    return float(subprocess.check_output([sys.executable, "-m", "benchmarks.sizing", model]))


def _growth(model: str, few: int = 1000, many: int = 10_000) -> float:
    from edgeagent.daemon.keeper import Keeper
    from edgeagent.daemon.pipeline import Pipeline
    from edgeagent.settings import Settings
    from edgeagent.store.store import Store

    settings, sizes = Settings(model=model or None), {}
    rows = [
        Load().encode(0, START + row, values)[0][1]
        for row, values in enumerate(readings(40, CHANNELS, 0).tolist())
    ]
    with tempfile.TemporaryDirectory() as folder:
        keeper = Keeper(Pipeline(settings), Store(Path(folder)), settings.storage, 0, START)
        for first in range(0, many, 100):
            batch = [(f"plant/m{first + n}", row, False, first / 1000) for row in rows for n in range(100)]
            keeper.step(batch, first / 1000, START)
            sizes[len(keeper.pipeline.engine.streams)] = psutil.Process().memory_info().rss
    return (sizes[many] - sizes[few]) / (many - few) / 1000


def main(model: Path) -> None:
    delays, (percent, megabytes) = latencies(), quiet_site()
    lines = [
        [
            "Fault to alert: median, 99%",
            "{:.0f} ms, {:.0f} ms".format(*1000 * np.percentile(delays, [50, 99], method="higher")),
        ],
        ["Each further stream, `baseline`", f"{kilobytes_per_stream():.0f} kB"],
        ["Each further stream, `tta`", f"{kilobytes_per_stream(str(model)):.0f} kB"],
        ["`run` until subscribed", f"{seconds_until_subscribed():.2f} s"],
        ["Quiet site", f"{percent:.2f}% of a core, {megabytes:.0f} MB"],
        ["Highest rate on one core", f"{highest_rate():,} messages a second"],
    ]
    print(markdown(["Figure", "Measured"], lines))


if __name__ == "__main__":
    print(_growth(sys.argv[1]))
