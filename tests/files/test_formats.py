import json
from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from edgeagent.errors import InputError
from edgeagent.files import ReadOptions, open_table

NOON = 1768478400
FINE = 0.1234567890123456


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_json_lines_and_a_json_list_read_alike(read):
    records = [
        {"ts": NOON * 1000, "motor": {"amps": FINE, "axis": [1, 2]}, "on": True, "wave": [0] * 17},
        {"motor": {"amps": "2.5", "axis": None}, "ts": NOON * 1000 + 1, "on": float("nan")},
    ]
    for text in (
        lines(records),
        json.dumps(records, indent=2),
        "\ufeff" + lines(records).replace("\n", "\r\n"),
    ):
        table = read(text)
        assert table.channels == ("motor.amps", "motor.axis.0", "motor.axis.1", "on")
        assert table.values == [[FINE, 1, 2, 1], [2.5, None, None, None]]
        assert table.times == [NOON, 1768478400.001]


def test_a_late_key_is_a_channel_and_a_broken_line_is_reported(read, small_chunks):
    table = read(lines([{"a": 1.5}] * 300) + '{"a": 1.\n' + lines([{"a": 2, "b": 3}]))
    assert table.values[299:] == [[1.5, None], [2, 3]]
    assert "lines that are no JSON object: 1 (first at line 301" in table.notes


@pytest.mark.parametrize(
    "text",
    ['{\n "a": [1, 2]\n}', '[{"a": 1},', '{"a": {"0": 1}}', '{"a":' * 5000 + "1" + "}" * 5000],
    ids=range(4),
)
def test_other_json_is_refused(read, text):
    with pytest.raises(InputError, match="JSON"):
        read(text)


def test_parquet(read, tmp_path):
    path = tmp_path / "day [1].parquet"
    stamps = pl.Series(
        [datetime(2026, 1, 15, 13), datetime(2026, 1, 15, 13, 0, 1, 500)], dtype=pl.Datetime("ns")
    )
    frame = pl.DataFrame(
        {
            "__index_level_0__": [0, 1],
            "when": stamps.dt.replace_time_zone("Europe/Berlin"),
            "motor": [{"amps": FINE}, {"amps": None}],
            "price": [Decimal("0.10"), Decimal("0.30")],
            "on": [True, False],
            "mode": pl.Series(["a", "b"], dtype=pl.Categorical),
            "wave": [[1], [2]],
            "raw": [b"\xff", b"\xfe"],
            "nothing": [None, None],
        }
    )
    frame.write_parquet(path)
    table = read(path)
    assert table.channels == ("motor.amps", "price", "on")
    assert table.values == [[FINE, 0.1, 1], [None, 0.3, 0]]
    assert table.times == [NOON, 1768478401.0005]


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd.mm.yy hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)
        return tmp_path / "book.xlsx"

    return write


def test_a_workbook_with_a_cover_sheet_a_title_and_totals(read, workbook):
    data = [[datetime(2026, 1, 15, 12, 0, second, 250_000), FINE * 1e-9, second, True] for second in range(3)]
    data[1][1] = "Bad"
    rows = [[], ["Pump report"], [], ["Zeit", "Dehnung", "Zähler", "Läuft"], *data, ["Summe", 1, 3]]
    path = workbook(Cover=[["a"], [7]], Blank=[], Data=rows)
    table = read(path)
    assert table.channels == ("Dehnung", "Zähler", "Läuft")
    assert table.times == [NOON + 0.25, NOON + 1.25, NOON + 2.25]
    assert [row[0] for row in table.values] == [
        float(f"{FINE * 1e-9:.16G}"),
        None,
        float(f"{FINE * 1e-9:.16G}"),
    ]
    assert 'line 6: "Bad"' in table.notes and 'sheet: "Data"' in table.notes
    assert read(path, sheet="cover").values == [[7]]
    with pytest.raises(InputError, match='did you mean "Data"'):
        read(path, sheet="dta")
    with pytest.raises(InputError, match='sheet "Blank" has no data rows'):
        read(path, sheet="Blank")


def test_number_cells_say_nothing_about_the_decimal_mark_of_text_cells(read, workbook):
    rows = [["a", "b"], [32, "0,5"], [32.125, "0,5"], ["32,004", "0,5"]]
    assert [row[0] for row in read(workbook(Data=rows)).values] == [32, 32.125, 32.004]


def test_a_workbook_with_date_and_time_apart(read, workbook):
    rows = [["Date", "Time", "a"], [date(2026, 1, 15), time(0), 1], [date(2026, 1, 15), time(12), 2]]
    assert read(workbook(Data=rows)).times == [NOON - 43200, NOON]


@pytest.mark.parametrize(("start", "kind"), [(b"PAR1", "Parquet file"), (b"PK\x03\x04", "workbook")])
def test_a_damaged_binary_file_is_refused(read, start, kind):
    with pytest.raises(InputError, match=f"not a readable {kind}"):
        read(start + bytes(range(200)))


def test_a_recording_gives_a_stream_for_each_device(read, tmp_path):
    messages = [
        {
            "topic": f"plant/{pump}",
            "payload": json.dumps({"ts": NOON + 10 * row, "flow": row + 0.5, "temp": 20}),
        }
        for row in range(3)
        for pump in ("p1", "p2")
    ]
    streams = read(lines(messages), ignore=("TEMP",)).streams
    assert streams["/plant/p2"][:3] == (("flow",), [NOON, NOON + 10, NOON + 20], [[0.5], [1.5], [2.5]])
    assert sorted(streams["/plant/p1"].positions + streams["/plant/p2"].positions) == list(range(6))


def test_the_stream_is_the_path_as_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("a\n1\n")
    [[piece]] = open_table(".//a.csv", ReadOptions())
    assert piece.rows.stream == ".//a.csv"
