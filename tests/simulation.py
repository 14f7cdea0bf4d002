"""Simulated rows, and short ways to put them through the engine."""

import numpy as np

from edgeagent.alerts.message import Alert, alert_id, moment
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.training import train
from edgeagent.plan import build_engine
from edgeagent.rows import Rows
from edgeagent.settings import Settings

START = 1_767_225_600.0
CHANNELS = ("flow", "current", "vibration")


def calm(count, seed=0, stream="pump", step=1.0):
    """A pump whose noise has a deviation of 0.2, 0.1 and 0.01."""
    values = [32, 11, 0.2] + np.random.default_rng(seed).normal(size=(count, 3)) * [0.2, 0.1, 0.01]
    return Rows(stream, CHANNELS, START + step * np.arange(count), values)


def with_fault(rows, start, stop, channel=2, size=0.3):
    values = rows.values.copy()
    values[start:stop, channel] += size
    return rows._replace(values=values)


def cut(rows, start, stop=None):
    return rows._replace(times=rows.times[start:stop], values=rows.values[start:stop])


def detect(*runs, **settings):
    return build_engine(Settings(name="test", **settings)).feed(runs, keep_scores=True)


def story(outcome):
    """Each alert's kind, and its severity or the reason that it ended."""
    return [(alert.kind, alert.severity if alert.ended is None else alert.reason) for alert in outcome.alerts]


def write_csv(path, rows):
    table = np.column_stack([rows.times, rows.values])
    np.savetxt(path, table, "%.17g", ",", header=",".join(["time", *rows.channels]), comments="")
    return path


def payloads(rows):
    for time, values in zip(rows.times.tolist(), rows.values.tolist(), strict=True):
        yield {"time": time} | dict(zip(rows.channels, values, strict=True))


def tta_bundle(path, rows=None, **options):
    checkpoint = train("tta", [Series(rows or calm(500, seed=99))], {"epochs": 4, "batch": 16} | options)
    export(checkpoint).write(path)
    return str(path)


def made_alert(stream="pump", second=0, **fields):
    """A firing alert that started this many seconds after START."""
    kind, started = fields.pop("kind", "anomaly"), moment(START + second)
    own = {"id": alert_id("test", stream, kind, started), "stream": stream, "kind": kind, "started": started}
    usual = {"agent": "test", "score": 2, "detector": "auto", "summary": "flow is 3, expected 1 to 2"}
    return Alert(**own | usual | fields)
