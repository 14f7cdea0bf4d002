"""A year of 40 machines at a reading a minute through `edgeagent learn`: CPU time and peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.load import CHANNELS, START

MACHINES, DAY_ROWS = 40, 1440
NAMES = [f"sensor_{index}" for index in range(CHANNELS)]


def week_of(machine: int, first_day: int, days: int) -> np.ndarray:
    """A machine that works by day, rests at night and at weekends, and has a fault every 90 days."""
    minutes = np.arange(first_day * DAY_ROWS, (first_day + days) * DAY_ROWS)
    day, hour = minutes // DAY_ROWS, minutes % DAY_ROWS // 60
    working = (day % 7 < 5) & (hour >= 2) & (hour < 20)
    noise = np.random.default_rng([machine, first_day]).normal(0, 0.3, (len(minutes), CHANNELS))
    values = 10 * np.arange(1, CHANNELS + 1) + 3 * working[:, None] + noise
    values[(day % 90 == 45 + machine) & (hour == 10), 3] += 25
    return values.round(3)


def write_export(folder: Path, days: int, wide: bool) -> list[str]:
    """Returns the arguments for `learn`."""
    for first in range(0, days, 7):
        tables = [week_of(machine, first, min(7, days - first)) for machine in range(MACHINES)]
        stamps = (START + 60 * (first * DAY_ROWS + np.arange(len(tables[0])))).astype("datetime64[s]")
        tags = [f"M{machine}.{name}" for machine in range(MACHINES) for name in NAMES]
        each = {f"machine-{machine}": (table, NAMES) for machine, table in enumerate(tables)}
        for name, (table, columns) in ({"plant": (np.hstack(tables), tags)} if wide else each).items():
            frame = pl.DataFrame(table, columns).insert_column(0, pl.Series("time", stamps.astype(str)))
            with (folder / f"{name}.csv").open("ab") as file:
                frame.write_csv(file, include_header=not first)
    files = [path.name for path in folder.glob("*.csv")]
    lines = [
        f"M{machine}.{name},plant/machine-{machine},{name}" for machine in range(MACHINES) for name in NAMES
    ]
    (folder / "map.txt").write_text("\n".join(["tag,stream,channel", *lines]))
    return [*files, *(["--map", "map.txt"] if wide else ["--stream", "plant/{file}"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--layout", choices=["files", "wide"], nargs="+", default=["files", "wide"])
    chosen = parser.parse_args()
    for layout in chosen.layout:
        with tempfile.TemporaryDirectory() as name:
            arguments = write_export(folder := Path(name), chosen.days, layout == "wide")
            size = sum(path.stat().st_size for path in folder.glob("*.csv"))
            command = [sys.executable, "-m", "edgeagent", "learn", *arguments, "--state-dir", "state"]
            with (folder / "alerts").open("w") as alerts, (folder / "log").open("w") as log:
                process = subprocess.Popen(command, cwd=folder, stdout=alerts, stderr=log)
                _, status, usage = os.wait4(process.pid, 0)
            peak = usage.ru_maxrss * 1024
            if status:
                raise RuntimeError((folder / "log").read_text())
            print(
                f"{layout}: {MACHINES * chosen.days * DAY_ROWS:,} rows in {size / 1e6:,.0f} MB; "
                f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {peak / 1e6:.0f} MB; "
                f"{(folder / 'alerts').read_text().count('resolved')} alerts",
                flush=True,
            )


if __name__ == "__main__":
    main()
