"""The public data as suites: each a list of cases, whose warm-up is the publisher's training part."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import common
from edgeagent.evaluation.cases import Case
from edgeagent.rows import Rows

START = 1_767_225_600  # for data that was published with only its step
DEFAULT_WARMUP = 300
PLANTED_ROWS = 60
NAB_WARMUP_SHARE = 0.15  # the probation period of NAB's own rules


def entities(folder: Path, step: int | None = None) -> list[Case]:
    cases = []
    for path in sorted(folder.glob("*.npz")):
        arrays = np.load(path)
        first = len(arrays["train"])
        rows = common.series(path.stem, np.vstack([arrays["train"], arrays["test"]])).rows
        if step:
            rows = rows._replace(times=START + step * rows.times, timed=True)
        causes = np.pad(arrays["cause"] > 0, [(first, 0), (0, 0)]).T if "cause" in arrays else []
        faulty = np.pad(arrays["label"] > 0, (first, 0))
        cases.append(Case(rows, faulty, dict(zip(rows.channels, causes, strict=False)), first))
    return cases


def skab(data: Path) -> list[Case]:
    return [Case(run.rows, run.faulty, {}, common.SKAB_TRAINING_ROWS) for run in common.load_skab(data)]


def nab(data: Path) -> list[Case]:
    cases = []
    for name, windows in json.loads((data / "nab/windows.json").read_text()).items():
        table = pd.read_csv(data / "nab" / name, parse_dates=["timestamp"])
        faulty = np.any([table.timestamp.between(*window) for window in windows], axis=0)
        cases.append(Case(_rows(name, table), faulty, {}, int(NAB_WARMUP_SHARE * len(table))))
    return cases


def office(data: Path) -> list[Case]:
    names = ("datatest.txt", "datatraining.txt", "datatest2.txt")
    return _planted("office", pd.concat(pd.read_csv(data / "occupancy" / name) for name in names))


def pump(data: Path) -> list[Case]:
    return _planted("pump", pd.read_csv(data / "skab/anomaly-free/anomaly-free.csv", sep=";"))


def _planted(name: str, table: pd.DataFrame) -> list[Case]:
    """A healthy log whose first channel ends two of its ranges too high, so that silence cannot win."""
    rows = _rows(name, table)
    faulty = np.arange(len(table)) >= len(table) - PLANTED_ROWS
    rows.values[faulty, 0] += 2 * np.ptp(rows.values[:, 0])
    return [Case(rows, faulty, {}, DEFAULT_WARMUP)]


def _rows(name: str, table: pd.DataFrame) -> Rows:
    """The table's first column is the time."""
    times = (pd.to_datetime(table.iloc[:, 0]) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return Rows(name, tuple(table.columns[1:]), times, table.iloc[:, 1:].to_numpy(float, copy=True))


SUITES: dict[str, Callable[[Path], list[Case]]] = {
    "skab": skab,
    "smd": lambda data: entities(data / "smd", step=60),
    "smap": lambda data: entities(data / "smap"),
    "msl": lambda data: entities(data / "msl"),
    "office": office,
    "pump": pump,
    "smd-tuned": lambda data: entities(data / "smd", step=60)[::2],
    "smd-held-out": lambda data: entities(data / "smd", step=60)[1::2],
    "boiler": lambda data: entities(data / "boiler", step=900),
    "nab": nab,
}
