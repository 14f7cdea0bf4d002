"""CPU time per message from payload to rows, and memory under one-off ids: python -m benchmarks.ingest"""

import json
import random
import time
import tracemalloc
from collections.abc import Callable
from datetime import UTC, datetime

from edgeagent.ingest import Ingest, Message
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.settings import Settings

EPOCH = 1.8e9
STREAMS, CHANNELS, ROWS_PER_SECOND, SECONDS, PER_READ = 200, 8, 20, 10, 1000

Sender = Callable[[int, float], list[tuple[str, bytes]]]


def channels() -> dict[str, float]:
    return {f"c{number}": round(random.gauss(50, 2), 3) for number in range(CHANNELS)}


def as_json(body: Callable[[float], object]) -> Sender:
    return lambda stream, at: [(f"plant/m{stream}", json.dumps(body(EPOCH + at)).encode())]


def one_per_topic(stream: int, at: float) -> list[tuple[str, bytes]]:
    return [(f"plant/m{stream}/{name}", str(value).encode()) for name, value in channels().items()]


def sparkplug(stream: int, at: float) -> list[tuple[str, bytes]]:
    payload = Payload(timestamp=int((EPOCH + at) * 1000))
    for alias, (name, value) in enumerate(channels().items()):
        payload.metrics.add(alias=alias, float_value=value, **({} if at else {"name": name, "datatype": 9}))
    return [(f"spBv1.0/plant/{'NDATA' if at else 'NBIRTH'}/m{stream}", payload.SerializeToString())]


SENDERS: dict[str, Sender] = {
    "JSON, epoch": as_json(lambda at: {"ts": at, **channels()}),
    "JSON, ISO time": as_json(lambda at: {"time": datetime.fromtimestamp(at, UTC).isoformat(), **channels()}),
    "nested JSON": as_json(lambda at: {"ts": at, "data": channels()}),
    "one value per topic": one_per_topic,
    "Sparkplug B": sparkplug,
    "Telegraf JSON": as_json(lambda at: {"name": "m", "tags": {}, "fields": channels(), "timestamp": at}),
}


def microseconds_per_message(sender: Sender) -> float:
    moments = [row / ROWS_PER_SECOND for row in range(ROWS_PER_SECOND * SECONDS)]
    sent = [(*pair, False, at) for at in moments for stream in range(STREAMS) for pair in sender(stream, at)]
    ingest, costs = Ingest(Settings()), []
    for start in range(0, len(sent), PER_READ):
        batch = sent[start : start + PER_READ]
        began = time.process_time()
        ingest.read(batch, batch[-1][3], EPOCH, True)
        costs.append((time.process_time() - began) / len(batch))
    assert not ingest.ignored and not ingest.rejected
    warm = costs[len(costs) // 4 :]
    return 1e6 * sum(warm) / len(warm)


def passing_ids() -> None:
    ingest = Ingest(Settings())
    tracemalloc.start()
    for first in range(0, 40_000, PER_READ):
        tyres = [{"model": "Tyre", "id": first + car, "pressure_kPa": 220} for car in range(PER_READ)]
        batch: list[Message] = [
            ("rtl_433/road/events", json.dumps(tyre).encode(), False, first) for tyre in tyres
        ]
        ingest.read(batch, first, EPOCH, True)
        if (first + PER_READ) % 10_000 == 0:
            print(f"{first + PER_READ} one-off ids: {tracemalloc.get_traced_memory()[0] / 1e6:.1f} MB")


if __name__ == "__main__":
    for label, sender in SENDERS.items():
        print(f"{label}: {min(microseconds_per_message(sender) for _ in range(3)):.1f} µs per message")
    passing_ids()
