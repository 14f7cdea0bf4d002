"""The standard load's readings in other shapes: CPU from payload to disk, which leaves paho's own out."""

import json
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.common import markdown
from benchmarks.load import CHANNELS, RATE, START, STREAMS, Load
from benchmarks.subscriber import WARM_ROWS
from edgeagent.daemon.keeper import Keeper
from edgeagent.daemon.loop import BATCH_SECONDS
from edgeagent.daemon.pipeline import Pipeline
from edgeagent.ingest.decoders.sparkplug_wire import Payload
from edgeagent.settings import Settings
from edgeagent.store.store import Store

MEASURED_ROWS = 300
ROWS_PER_SECOND = RATE // STREAMS
FLOAT = 9


def named(values):
    return {f"sensor_{index}": value for index, value in enumerate(values)}


def nested_json(stream, stamp, values):
    body = {"time": datetime.fromtimestamp(stamp, UTC).isoformat(), "data": named(values)}
    return [(f"plant/machine-{stream}", json.dumps(body).encode())]


def one_per_topic(stream, stamp, values):
    return [(f"plant/machine-{stream}/{name}", str(value).encode()) for name, value in named(values).items()]


def sparkplug(stream, stamp, values):
    birth, payload = stamp == START, Payload(timestamp=round(stamp * 1000))
    for alias, (name, value) in enumerate(named(values).items()):
        declared = {"name": name, "datatype": FLOAT} if birth else {}
        payload.metrics.add(alias=alias, timestamp=payload.timestamp, float_value=value, **declared)
    return [(f"spBv1.0/plant/{'NBIRTH' if birth else 'NDATA'}/machine-{stream}", payload.SerializeToString())]


SHAPES = {
    "Standard load": Load(),
    "Nested JSON, ISO times": Load(encode=nested_json),
    "One value per topic": Load(encode=one_per_topic),
    "Sparkplug B": Load(encode=sparkplug),
    "20 channel counts, 1 to 20": Load(widths=tuple(range(1, 21))),
}


def microseconds_per_reading(load: Load, settings: Settings | None = None) -> float:
    settings, rows = settings or Settings(), WARM_ROWS + MEASURED_ROWS
    messages = load.messages(0, rows)
    per_second = len(messages) / rows * ROWS_PER_SECOND
    arrived = [(*message, False, number / per_second) for number, message in enumerate(messages)]
    size, warm, spent = round(per_second * BATCH_SECONDS) + 7, len(messages) * WARM_ROWS // rows, 0.0
    with tempfile.TemporaryDirectory() as folder:
        keeper = Keeper(Pipeline(settings), Store(Path(folder)), settings.storage, 0, START)
        for part in (arrived[:warm], arrived[warm:]):
            spent = -time.process_time()
            for first in range(0, len(part), size):
                batch = part[first : first + size]
                keeper.step(batch, batch[-1][3], START)
            keeper.commit(part[-1][3], START)
            spent += time.process_time()
        if (scored := keeper.pipeline.status()["scored"]) < load.streams * MEASURED_ROWS:
            raise RuntimeError(f"only {scored} rows were scored")
    return 1e6 * spent / (MEASURED_ROWS * load.streams * sum(load.widths) / len(load.widths))


def main() -> None:
    costs = {name: microseconds_per_reading(load) for name, load in SHAPES.items()}
    lines = [[name, f"{cost:.2f}", f"{cost / costs['Standard load']:.2f}"] for name, cost in costs.items()]
    print(
        markdown(
            [f"Shape ({CHANNELS} channels unless stated)", "µs per reading", "Times the standard"], lines
        )
    )


if __name__ == "__main__":
    main()
