import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.store.packing import FEWEST_ROWS, pack, row_type, unpack

READINGS = [
    st.floats(),
    st.floats(width=32),
    st.integers(-(2**63), 2**63).map(float),
    st.integers(-(10**7), 10**7).map(lambda number: number / 1000) | st.just(np.nan),
    st.just(np.nan),
]
COLUMNS = st.sampled_from(READINGS).flatmap(lambda kind: st.lists(kind, min_size=1, max_size=6))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(COLUMNS, min_size=1, max_size=4), st.sampled_from([1, FEWEST_ROWS, 45]))
def test_every_number_comes_back(columns, rows):
    table = np.empty(rows, row_type(len(columns)))
    table["time"], table["score"] = 1.8e9 + np.arange(rows) / 7, np.resize([np.nan, 0.3, np.inf], rows)
    table["values"] = np.column_stack([np.resize(column, rows) for column in columns])
    again = np.frombuffer(unpack(pack(table), len(columns)), table.dtype)
    for name in table.dtype.names:
        np.testing.assert_array_equal(again[name], table[name])


def test_readings_with_few_digits_take_a_third_of_the_room():
    random, table = np.random.default_rng(0), np.empty(100, row_type(8))
    table["time"], table["score"] = (1.8e9 + np.arange(100) / 20).round(3), random.random(100)
    table["values"] = random.normal(50, 1, (100, 8)).round(3)
    table["values"][3, 2] = np.nan
    assert len(pack(table)) < table.nbytes / 3
