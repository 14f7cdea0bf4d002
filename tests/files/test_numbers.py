import pytest

from edgeagent.errors import InputError


def column(*cells, beside="1"):
    return "a;b\n" + "".join(f"{cell};{beside}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "2"], [1.234, 2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "998,5"], [1234, 998.5]),
        (["1.234,5", "1.234.567", "1.001"], [1234.5, 1234567, 1001]),
        (["1,234.5", "1,234,567", "1,001"], [1234.5, 1234567, 1001]),
        (["1\u202f234,5", "1 000", "2"], [1234.5, 1000, 2]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["0,25", "0.75"], [0.25, 0.75]),
        (["1,5E-03", "+2"], [0.0015, 2]),
        (["\u22121.5", "(2.5)", "3.5-", "\uff14"], [-1.5, -2.5, -3.5, 4]),
        (["21.5 °C", "22°C", "23"], [21.5, 22, 23]),
        (["45%", "46.5 %"], [45, 46.5]),
        (["TRUE", "false", "Open"], [1, 0, 1]),
        (["1", "NaN", "inf", "-", "unavailable", "1e999", "2"], [1, None, None, None, None, None, 2]),
    ],
)
def test_spellings(read, cells, values):
    table = read(column(*cells))
    assert [row[0] for row in table.values] == values
    assert "skipped" not in table.notes


def test_a_column_that_proves_nothing_follows_its_neighbour(read):
    assert read(column("1,250", beside="0,5")).values == [[1.25, 0.5]]
    assert read(column("1.250", beside="0,5")).values == [[1250, 0.5]]
    assert read(column("1,250", beside="0.5")).values == [[1250, 0.5]]
    assert read(column("1.250", "0.125", beside="0,5")).values == [[1.25, 0.5], [0.125, 0.5]]


def test_a_comma_that_could_be_either_needs_the_option(read):
    with pytest.raises(InputError, match=r'line 3: the comma of "1,250" in "a".*--decimal'):
        read(column("7", "1,250"))
    assert read(column("1,250"), decimal=",").values == [[1.25, 1]]
    assert read(column("1,250"), decimal=".").values == [[1250, 1]]


def test_points_that_look_like_thousands_need_the_option(read):
    with pytest.raises(InputError, match=r'the points in "a".*--decimal'):
        read(column("998", "1.002"))
    assert read(column("998", "1.002"), decimal=",").values == [[998, 1], [1002, 1]]


def test_changing_units_are_refused(read):
    with pytest.raises(InputError, match=r'line 3: "1.2 kW" in "a" is not in W'):
        read(column("900 W", "1.2 kW"))


def test_a_bad_cell_is_reported_and_loses_nothing_else(read):
    table = read(column("1.5", "#DIV/0!", "2.5", "I/O Timeout", "3.5"))
    assert table.values == [[1.5, 1], [None, 1], [2.5, 1], [None, 1], [3.5, 1]]
    assert 'skipped cells of "a" that are no number: 2 (first at line 3: "#DIV/0!")' in table.notes
