"""Swaps a bundle and rolls it back under the standard load, with alerts open. Counts what is lost."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from benchmarks.common import make_bundle, series
from benchmarks.load import CHANNELS, RATE, START, STREAMS, Load, flat_json, readings
from benchmarks.subscriber import WARM_ROWS, Rig, agent, rig
from edgeagent.models.dataset import Series

FAULTY_STREAMS = 20
PERIOD = STREAMS / RATE
ROWS_PER_SEND = 100
PLAIN = ("--set", "update=false")  # as on a gateway without PyTorch


def faulty_json(stream: int, stamp: float, values: list[float]) -> list[tuple[str, bytes]]:
    return flat_json(stream, stamp, [values[0] + 20 * (stream < FAULTY_STREAMS), *values[1:]])


def write_bundle(path: Path, seed: int) -> Path:
    rows = series("machine", readings(2000, CHANNELS, seed)).rows
    make_bundle(
        "tta", Series(rows._replace(times=START + PERIOD * rows.times, timed=True)), {"epochs": 10}
    ).write(path)
    return path


def give_orders(own: Rig, orders: list[list[object]], done: Event) -> None:
    try:
        for order in orders:
            time.sleep(2)
            began = time.monotonic()
            command = [
                sys.executable,
                "-m",
                "edgeagent",
                "bundle",
                *order,
                "--state-dir",
                own.folder / "state",
            ]
            subprocess.run(list(map(str, command)), check=True)
            print(f"{order[0]}: {time.monotonic() - began:.1f} s", flush=True)
        time.sleep(2)
    finally:
        done.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qos", type=int, choices=[0, 1], default=0)
    qos = parser.parse_args().qos
    calm, faulty = Load(qos=qos), Load(qos=qos, encode=faulty_json)
    messages, done, sent = faulty.messages(WARM_ROWS, 1500), Event(), 0
    with tempfile.TemporaryDirectory() as name:
        old, new = (write_bundle(Path(name, f"{seed}.bundle"), seed) for seed in (0, 1))
        with rig(agent("--model", old, "--web", "off", *PLAIN)) as own, ThreadPoolExecutor(1) as pool:
            own.send(calm.messages(0, WARM_ROWS), calm)
            before = own.statuses[-1]
            orders = pool.submit(give_orders, own, [["deploy", new, *PLAIN], ["rollback"]], done)
            while not done.is_set() and (part := messages[sent : sent + ROWS_PER_SEND * STREAMS]):
                own.publisher.send(part, RATE, qos)
                sent += len(part)
            assert done.is_set(), "the load ended before the orders did"
            orders.result()
            own.send([], faulty)
            time.sleep(5)
            after, alerts = own.statuses[-1], [alert for _, alert in own.alerts]
            live = list(dict.fromkeys(json.dumps(status["bundles"]) for status in own.statuses))
    counts = {key: after[key] - before[key] for key in ("received", "scored", "shed")}
    print(f"sent {sent}, {counts}; bundles in use: {', '.join(live)}")
    resolved = sum(alert["state"] == "resolved" for alert in alerts)
    print(f"{FAULTY_STREAMS} faults: {len({alert['id'] for alert in alerts})} alerts, {resolved} resolved")


if __name__ == "__main__":
    main()
