"""The commands that a person waits for: `detect` beside River, `--help`, `train` and `export`."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import markdown
from benchmarks.load import START, readings
from benchmarks.peer import river_model

EDGEAGENT = Path(sys.executable).with_name("edgeagent")
RIVER_ROWS = 20_000  # its cost per row is steady, so it gets only the start of the input
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def eventful(rows: int, channels: int, seed: int) -> np.ndarray:
    """Drift and heavy-tailed noise, which leave `baseline` few lessons to skip."""
    random = np.random.default_rng(seed)
    drift = random.normal(0, 0.01, (rows, channels)).cumsum(axis=0)
    return (readings(rows, channels, seed) + drift + 0.2 * random.standard_t(3, (rows, channels))).round(4)


FILES = {  # how many, their rows and channels, the seconds between rows, and the values
    "A million rows by 8 channels, a minute apart": (1, 1_000_000, 8, 60, readings),
    "The same, a second apart": (1, 1_000_000, 8, 1, readings),
    "The same, with drift and spikes": (1, 1_000_000, 8, 1, eventful),
    "200 files of 1,000 rows by 8": (200, 1000, 8, 60, readings),
    "20,000 rows by 500 channels": (1, 20_000, 500, 60, readings),
}


def write(path: Path, values: np.ndarray, step: int = 60, **columns: np.ndarray) -> Path:
    table = pd.DataFrame(values).add_prefix("sensor_").assign(**columns)
    table.insert(0, "time", pd.to_datetime(START + step * np.arange(len(table)), unit="s"))
    table.to_csv(path, index=False)
    return path


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds on the clock, and peak megabytes. The small launcher keeps our own memory out of that peak."""
    command = [sys.executable, "-c", LAUNCHER, EDGEAGENT, *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(command).split()
    return float(seconds), int(kilobytes) / 1000


def river_rows_per_second(paths: list[Path]) -> float:
    river_model()
    began, rows = time.perf_counter(), 0
    for path in paths:
        model = river_model()
        with path.open() as file:
            for line in csv.DictReader(file):
                row = {name: float(text) for name, text in line.items() if name != "time"}
                model.score_one(row)
                model.learn_one(row)
                if (rows := rows + 1) == RIVER_ROWS:
                    return rows / (time.perf_counter() - began)
    return rows / (time.perf_counter() - began)


def detect() -> None:
    lines = []
    for name, (files, rows, channels, step, values) in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [
                write(Path(folder, f"{seed}.csv"), values(rows, channels, seed), step)
                for seed in range(files)
            ]
            seconds, megabytes = timed("detect", "--detector", "baseline", *paths)
            ours, river = files * rows / seconds, river_rows_per_second(paths)
        lines.append([name, f"{ours:,.0f}", f"{river:,.0f}", f"{ours / river:.1f}", f"{megabytes:.0f}"])
    print(markdown(["`detect`", "Rows a second", "River", "Times River", "Peak MB"], lines))


def train() -> None:
    lines = [["--help", f"{min(timed('--help')[0] for _ in range(5)):.2f}"]]
    with tempfile.TemporaryDirectory() as name:
        folder, other = Path(name), readings(25_000, 38, 1)
        faulty = np.arange(len(other)) % 2500 < 100
        other[faulty, :3] += 5
        normal = write(folder / "normal.csv", readings(25_000, 38, 0))
        source = write(folder / "source.csv", other, fault=faulty.astype(int))
        for detector, extra in (
            ("tta", []),
            ("mtce", []),
            ("contextda", ["--source", source, "--label", "fault"]),
        ):
            seconds = timed("train", detector, normal, "-o", folder / "checkpoint", *extra)[0]
            seconds += timed("export", folder / "checkpoint", "-o", folder / "bundle")[0]
            lines.append([f"train and export {detector}, 25,000 rows by 38 channels", f"{seconds:.0f}"])
    print(markdown(["Command", "Seconds"], lines))
