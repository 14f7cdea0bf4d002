import numpy as np

from edgeagent.models.dataset import Series
from tests.simulation import calm


def new_pump(rows=500):
    return Series(calm(rows, seed=99, stream="new"))


def labelled_pump(rows=2000, seed=7):
    """Its fault is slight: the flow sinks as the current rises, each by two deviations."""
    pump, faulty = calm(rows, seed=seed, stream="old"), np.arange(rows) % 400 >= 320
    pump.values[faulty] += [-0.4, 0.2, 0]
    return Series(pump, faulty)


def labelled_fan():
    pump = labelled_pump(600)
    rows = pump.rows._replace(stream="fan", channels=("speed", "power"), values=pump.rows.values[:, :2])
    return Series(rows, pump.faulty)
