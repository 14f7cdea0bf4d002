"""The standard load's readings in other shapes: CPU from payload to disk, which leaves paho's own out."""

import json
import tempfile
import time
import tracemalloc
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks.common import markdown
from benchmarks.load import CHANNELS, RATE, START, STREAMS, Load
from benchmarks.subscriber import WARM_ROWS
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.loop import batch_seconds
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.ingest import Ingest
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.settings import Settings
from edgeagent.store.store import Store

MEASURED_ROWS = 300
ROWS_PER_SECOND = RATE // STREAMS
FLOAT, DOUBLE, INT32 = (9, "float_value"), (10, "double_value"), (3, "int_value")
CHANGED = 5  # of a row's readings, where only changes are sent


def named(values):
    return {f"sensor_{index}": value for index, value in enumerate(values)}


def nested_json(stream, stamp, values):
    body = {"time": datetime.fromtimestamp(stamp, UTC).isoformat(), "data": named(values)}
    return [(f"plant/machine-{stream}", json.dumps(body).encode())]


def one_per_topic(stream, stamp, values):
    return [(f"plant/machine-{stream}/{name}", str(value).encode()) for name, value in named(values).items()]


def telegraf(stream, stamp, values):
    body = {"name": "machine", "tags": {}, "fields": named(values), "timestamp": stamp}
    return [(f"plant/machine-{stream}", json.dumps(body).encode())]


def sparkplug(stream, stamp, values, types=(FLOAT,), aliases=True, on_change=False):
    """With `on_change`, a message holds a few of the metrics, which were polled a moment apart."""
    birth, row = stamp == START, round((stamp - START) * ROWS_PER_SECOND)
    payload = Payload(timestamp=round(stamp * 1000), seq=row % 256)
    for index, (name, value) in enumerate(named(values).items()):
        if on_change and not birth and (index + row) % len(values) >= CHANGED:
            continue
        datatype, field = kind = types[index % len(types)]
        metric = {field: round(-1000 * value) % 2**32 if kind == INT32 else value}
        metric |= {"alias": index} if aliases else {}
        metric |= {"name": name, "datatype": datatype} if birth or not aliases else {}
        payload.metrics.add(timestamp=payload.timestamp + on_change * (index // 3), **metric)
    return [(f"spBv1.0/plant/{'NBIRTH' if birth else 'NDATA'}/machine-{stream}", payload.SerializeToString())]


mixed_sparkplug = partial(sparkplug, types=(FLOAT, DOUBLE, INT32))
ON_CHANGE = Load(encode=partial(mixed_sparkplug, on_change=True))
SHAPES = {
    "Standard load": Load(),
    "Nested JSON, ISO times": Load(encode=nested_json),
    "One value per topic": Load(encode=one_per_topic),
    "Sparkplug B": Load(encode=sparkplug),
    "Sparkplug B, names and mixed types": Load(encode=partial(mixed_sparkplug, aliases=False)),
    f"Sparkplug B, {CHANGED} changed metrics with their own times": ON_CHANGE,
    "Telegraf JSON": Load(encode=telegraf),
    "20 channel counts, 1 to 20": Load(widths=tuple(range(1, 21))),
}


def microseconds_per_reading(load: Load, settings: Settings | None = None) -> float:
    settings, rows = settings or Settings(), WARM_ROWS + MEASURED_ROWS
    messages = load.messages(0, rows)
    per_second = len(messages) / rows * ROWS_PER_SECOND
    arrived = [(*message, False, number / per_second) for number, message in enumerate(messages)]
    warm, spent = len(messages) * WARM_ROWS // rows, 0.0
    with tempfile.TemporaryDirectory() as folder:
        keeper = Keeper(Pipeline(settings), Store(Path(folder)), settings.storage, 0, START)
        for part in (arrived[:warm], arrived[warm:]):
            spent, first = -time.process_time(), 0
            while first < len(part):
                size = round(per_second * batch_seconds(keeper.pipeline.engine)) + 7
                batch, first = part[first : first + size], first + size
                keeper.step(batch, batch[-1][3], START)
            keeper.commit(part[-1][3], START)
            spent += time.process_time()
        # Readings sent on change may share a row with the next message's.
        if (scored := keeper.pipeline.status()["scored"]) < 0.9 * load.streams * MEASURED_ROWS:
            raise RuntimeError(f"only {scored} rows were scored")
    readings_per_row = CHANGED if load is ON_CHANGE else sum(load.widths) / len(load.widths)
    return 1e6 * spent / (MEASURED_ROWS * load.streams * readings_per_row)


def megabytes_after_one_off_ids(count: int) -> float:
    """What ingest holds after that many passing cars' tyre sensors."""
    ingest = Ingest(Settings())
    tracemalloc.start()
    for car in range(count):
        tyre = json.dumps({"model": "Tyre", "id": car, "pressure_kPa": 220}).encode()
        ingest.read([("rtl_433/road/events", tyre, False, car)], car, START, True)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / 1e6


def main() -> None:
    costs = {name: microseconds_per_reading(load) for name, load in SHAPES.items()}
    lines = [[name, f"{cost:.2f}", f"{cost / costs['Standard load']:.2f}"] for name, cost in costs.items()]
    print(
        markdown(
            [f"Shape ({CHANNELS} channels unless stated)", "µs per reading", "Times the standard"], lines
        )
    )
    lines = [[f"{count:,}", f"{megabytes_after_one_off_ids(count):.1f}"] for count in (10_000, 20_000)]
    print(markdown(["One-off ids", "MB held by ingest"], lines))


if __name__ == "__main__":
    main()
