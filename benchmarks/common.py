"""What the detection benchmarks share: the public data, and the product's own train, export and score."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from edgeagent.engine import Engine, Scored
from edgeagent.models.archive import Archive
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.training import train
from edgeagent.plan import profile_of
from edgeagent.rows import Rows
from edgeagent.settings import StreamSettings

SEEDS = (0, 1, 2)
SKAB_TRAINING_ROWS = 400


class Split(NamedTuple):
    train: Series
    test: Series  # labelled


def parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="folder of the data sets")
    return parser


def series(name: str, values: np.ndarray, faulty: np.ndarray | None = None) -> Series:
    """Evenly spaced rows without times."""
    channels = tuple(f"sensor_{index}" for index in range(values.shape[1]))
    times = np.arange(len(values), dtype=float)
    return Series(Rows(name, channels, times, np.ascontiguousarray(values, float), timed=False), faulty)


def load_npz(path: Path) -> Split:
    """An SMD, SMAP, MSL or Boiler entity."""
    arrays = np.load(path)
    return Split(series(path.stem, arrays["train"]), series(path.stem, arrays["test"], arrays["label"] > 0))


def load_skab(data: Path) -> list[Series]:
    """The 34 labelled runs, whole and with their own times."""
    runs = []
    for path in sorted(data.glob("skab/*/[0-9]*.csv")):
        table = pd.read_csv(path, sep=";")
        times = (pd.to_datetime(table.datetime) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        sensors = table.iloc[:, 1:9]
        rows = Rows(f"{path.parent.name}/{path.stem}", tuple(sensors), times, sensors.to_numpy(float))
        runs.append(Series(rows, table.anomaly.to_numpy() > 0))
    return runs


def make_bundle(detector: str, normal: Series, options: Mapping[str, Any], **training: Any) -> Archive:
    """`edgeagent train` and `edgeagent export`, without the labels. `training` takes seed and the like."""
    return export(train(detector, [Series(normal.rows)], options, **training))


def score(bundle: Archive | None, runs: Sequence[Rows], **settings: Any) -> list[Scored]:
    """`edgeagent detect`. `settings` takes detector, warmup, adopt, options..."""
    profile = profile_of(StreamSettings(**settings), bundle, "cpu")
    outcome = Engine("benchmark", lambda _: profile).feed(runs, keep_scores=True)
    if trouble := outcome.failed | outcome.refused:
        raise RuntimeError(trouble)
    return outcome.scored


def markdown(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
