import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def pump():
    """Makes a table whose flow is far too low in the labelled rows."""

    def make(rows=900, fault=slice(600, 700), seed=0):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal([32, 11, 0.2], [0.2, 0.1, 0.01], (rows, 3)).round(4))
        table.columns = ["flow", "current", "vibration"]
        table.insert(0, "time", pd.date_range("2027-01-04", periods=rows, freq="min"))
        table["anomaly"] = np.isin(np.arange(rows), np.arange(rows)[fault]).astype(int)
        table["flow"] -= 8 * table.anomaly
        return table

    return make


@pytest.fixture
def save(tmp_path):
    def write(table, name="pump.csv"):
        table.to_csv(tmp_path / name, index=False)
        return str(tmp_path / name)

    return write
