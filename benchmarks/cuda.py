"""The GPU checks: each detector trains on CUDA and scores as on the CPU. Also when CUDA is faster."""

import sys
import time

import numpy as np

from benchmarks.common import make_bundle, markdown, series
from benchmarks.load import CHANNELS, readings
from edgeagent.engine import Engine
from edgeagent.plan import profile_of
from edgeagent.settings import StreamSettings

TOLERANCE = 1e-3
ROWS_PER_BATCH, BATCHES = 5, 8  # of each stream
STREAM_COUNTS = (1, 10, 50, 200, 1000, 4000)
VARIANTS = {
    "tta": ("tta", {"update": True, "epochs": 3}),
    "mtce": ("mtce", {}),
    "mtce, MTAD-GAT": ("mtce", {"backbone": "gat", "steps": 50}),
    "contextda": ("contextda", {}),
}


def trained(detector, options):
    other = readings(3000, CHANNELS, 1)
    other[1000:1100, 0] += 5
    sources = [series("source", other, other[:, 0] > 13)] if detector == "contextda" else []
    return make_bundle(
        detector, series("normal", readings(2000, CHANNELS, 0)), options, sources=sources, device="cuda"
    )


def feed(profile, engine, runs):
    outcome = (engine or Engine("cuda", lambda _: profile)).feed(runs, keep_scores=True)
    if outcome.failed:
        raise RuntimeError(next(iter(outcome.failed.values())))
    return outcome


def largest_gap(profiles):
    """Relative, over rows that include a fault."""
    values = readings(600, CHANNELS, 2)
    values[400:450, 1] += 6
    cpu, cuda = (feed(profile, None, [series("pump", values).rows]).scored[0].score for profile in profiles)
    return np.nanmax(np.abs(cuda - cpu) / np.maximum(cpu, 1e-3))


def microseconds_per_row(profile, streams):
    engine, rows = Engine("cuda", lambda _: profile), series("", readings(ROWS_PER_BATCH, CHANNELS, 3)).rows
    runs, spent = [rows._replace(stream=str(number)) for number in range(streams)], []
    for _ in range(BATCHES):
        began = time.perf_counter()
        feed(profile, engine, runs)
        spent.append(time.perf_counter() - began)
    return 1e6 * np.median(spent[2:]) / (streams * ROWS_PER_BATCH)


def main():
    print(
        markdown(
            ["µs per row, CPU / CUDA", "Largest gap", *(f"{n * ROWS_PER_BATCH} rows" for n in STREAM_COUNTS)],
            [],
        )
    )
    gaps = []
    for name, (detector, options) in VARIANTS.items():
        bundle = trained(detector, options)
        profiles = [profile_of(StreamSettings(), bundle, device) for device in ("cpu", "cuda")]
        gaps.append(largest_gap(profiles))
        costs = [" / ".join(f"{microseconds_per_row(one, n):.0f}" for one in profiles) for n in STREAM_COUNTS]
        print("|", " | ".join([name, f"{gaps[-1]:.0e}", *costs]), "|", flush=True)
    if not max(gaps) <= TOLERANCE:
        sys.exit(f"scores on CUDA differ from the CPU's by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
