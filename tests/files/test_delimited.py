import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.errors import InputError

START = 1768471200  # 2026-01-15 10:00 UTC
HEADER = "time,Température,flow\n"
BODY = "2026-01-15 10:00:00,20.5,-3\n2026-01-15 10:00:01,20.25,4\n2026-01-15 10:00:02,21,5.125\n"
CLEAN = HEADER + BODY


def quote_all(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(" ", "T").replace(",", "   "),
        quote_all(CLEAN),
        quote_all(CLEAN).replace(".", ","),
        quote_all(CLEAN).replace('","', '", "'),
        CLEAN.replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        "sep=,\n" + CLEAN,
        "Pump report,,\n,,\n" + CLEAN,
        'The 2" pipe\n' + CLEAN,
        '"Report; never closed\n' + CLEAN,
        "Site,Plant north,Hall A\nSerial,1234\nRange,0,100\nDate,2026-01-15\n\n" + CLEAN,
        "# exported 2026-01-15, 10:05\n# by, the, historian\n" + CLEAN,
        "Clock,Readings,\n" + CLEAN,
        HEADER + "UTC,°C,1/min\n" + BODY,
        CLEAN + "Total,61.75,6.125\n",
        CLEAN + "\nEnd of report, 3 rows\n",
        HEADER + BODY.replace("\n2026-01-15 10:00:02", "\n" + HEADER + "2026-01-15 10:00:02"),
    ],
)
def test_any_way_of_saving_gives_the_same_rows(read, text):
    table = read(text)
    assert table.channels == ("Température", "flow")
    assert table.times == [START, START + 1, START + 2]
    assert table.values == [[20.5, -3], [20.25, 4], [21, 5.125]]
    assert table.positions == [0, 1, 2]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    with pytest.raises(InputError, match=f"--encoding {encoding}"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).channels == ("Température", "flow")


@pytest.mark.parametrize(
    ("text", "channels", "values"),
    [
        ("1.5,2\n2.5,3\n", ("column_1", "column_2"), [[1.5, 2], [2.5, 3]]),
        ("My log\n1.5,2,0\n2.5,3,0\n", ("column_1", "column_2", "column_3"), [[1.5, 2, 0], [2.5, 3, 0]]),
        ("0,1\n1.5,2\n2.5,3\n", ("0", "1"), [[1.5, 2], [2.5, 3]]),
        (",0,1\n0,1.5,2\n1,2.5,3\n", ("0", "1"), [[1.5, 2], [2.5, 3]]),
        ("time,101,102\n2026-01-15,1,2\n2026-01-16,3,4\n", ("101", "102"), [[1, 2], [3, 4]]),
        ("a,b\n7,1,2\n8,3,4\n", ("a", "b"), [[1, 2], [3, 4]]),
        ("a,a,^a.*$,*\n1,2,3,4\n", ("a", "a_2", "^a.*$", "*"), [[1, 2, 3, 4]]),
        ('"in\nlet",out\x1b\n1,2\n', ("in let", "out"), [[1, 2]]),
        ("level\n1,5\n2\n2,25\n", ("level",), [[1.5], [2], [2.25]]),
        ("door,pump\nopen,ON\nclosed,off\n", ("door", "pump"), [[1, 1], [0, 0]]),
        ("a,b\n1,2\nn/a,n/a\n3,4\nTotal,6\n", ("a", "b"), [[1, 2], [None, None], [3, 4]]),
        ("a,b\nn/a,n/a\n1,2\n3,4\n", ("a", "b"), [[None, None], [1, 2], [3, 4]]),
        ("a,b,c\n1,,\n1,2,3\n4,5,6\n", ("a", "b", "c"), [[1, None, None], [1, 2, 3], [4, 5, 6]]),
        ('a,note\n1,"two\nlines"\n2,a 3" pipe\n3,a 4" pipe\n', ("a",), [[1], [2], [3]]),
    ],
)
def test_unusual_headers_and_cells(read, text, channels, values):
    table = read(text)
    assert (table.channels, table.values) == (channels, values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEADER, "no data rows"),
        ("name,colour\npump,red\n", "no sensor readings; left out: name, colour \\(text\\)"),
        (CLEAN + "2026-01-15 10:00:03,20,5,4\n", 'line 5: "4" lies beyond the 3 columns'),
        (CLEAN + "2026-01-15 10:00:03,1,2,,,,,,9\n", 'line 5: "9" lies beyond'),
        (CLEAN + '2026-01-15 10:00:03,"20,4\n' + BODY, "line 5: a quotation mark"),
        (CLEAN + "time,flow,Température\n" + BODY, "line 5: a second header"),
        ("a," * 3_000_000, "longer than 4 MB"),
        ("a," * 10_001 + "\n" + "1," * 10_001, "more than 10,000 columns"),
    ],
    ids=range(9),
)
def test_a_refusal_names_the_file_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"table\.csv: .*{cause}"):
        read(text)


def test_a_missing_file_and_a_folder_are_refused(read, tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="a folder"):
        read(tmp_path)


def test_what_only_a_later_chunk_shows_is_not_lost(read, small_chunks):
    rows = [f"{i},0,," for i in range(100)] + ['100,0.5,7,"a\n' + "b\n" * 200 + '"', "101,oops,8,"]
    table = read("ramp,flat,late,note\n" + "\n".join(rows))
    assert table.channels == ("ramp", "flat", "late")
    assert table.values[99:] == [[99, 0, None], [100, 0.5, 7], [101, None, 8]]
    assert table.times == table.positions == list(range(102))
    assert 'line 304: "oops"' in table.notes


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1, max_size=30),
    st.sampled_from([",.", ";.", ";,", "\t,"]),
    st.integers(0, 10**15),
)
def test_numbers_and_times_come_back_exactly(read, rows, marks, micros):
    frame = pd.DataFrame(rows, columns=["a", "b"])
    stamps = 10**15 + micros + 1001 * np.arange(len(rows))
    frame.insert(0, "time", pd.to_datetime(stamps, unit="us"))
    table = read(frame.to_csv(index=False, sep=marks[0], decimal=marks[1]), decimal=marks[1])
    assert table.values == [list(row) for row in rows]
    assert table.times == [stamp.to_pydatetime().timestamp() for stamp in frame.time.dt.tz_localize("UTC")]


CELLS = [
    "time",
    "tag",
    "value",
    "machine",
    "label",
    "id",
    "",
    " ",
    '"',
    "1",
    "2.5",
    "1,5",
    "1,234",
    "on",
    "nan",
]
CELLS += ["2026-01-15", "13/01/2026 10:00", "10:00", "1768471200", "9" * 30, "5 kW", "é", "\0", "{", "#", "٣"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6), st.sampled_from(",;\t "))
def test_any_text_is_read_or_refused(read, rows, separator):
    try:
        table = read("\n".join(separator.join(row) for row in rows))
    except InputError:
        return
    for stream in table.streams.values():
        assert len(stream.times) == len(stream.values) > 0 and np.isfinite(stream.times).all()
