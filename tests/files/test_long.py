from hypothesis import given, settings
from hypothesis import strategies as st

NOON = 1768478400

HOME_ASSISTANT = """entity_id,state,last_changed
sensor.temp,20.5,2026-01-15T12:00:00.000Z
sensor.temp,unavailable,2026-01-15T12:01:00.000Z
sensor.temp,21.5,2026-01-15T12:02:00.000Z
binary_sensor.door,on,2026-01-15T12:00:00.250Z
binary_sensor.door,off,2026-01-15T12:01:30.000Z
weather.home,sunny,2026-01-15T12:00:00.000Z
"""
INFLUX_HEAD = """#group,false,false,true,true,false,false,true,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string
#default,_result,,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement,line
"""


def influx(table, field, line, *values):
    span = "2026-01-15T00:00:00Z,2026-01-16T00:00:00Z"
    return "".join(
        f",,{table},{span},2026-01-15T12:0{row}:00Z,{value},{field},pump,{line}\n"
        for row, value in enumerate(values)
    )


def test_home_assistant_history(read, small_chunks):
    table = read(HOME_ASSISTANT)
    assert table.channels == ("sensor.temp", "binary_sensor.door")
    assert table.times == [NOON + 0.25, NOON + 60, NOON + 90, NOON + 120]
    assert table.values == [[20.5, 1], [None, None], [None, 0], [21.5, None]]
    assert table.positions == [0, 1, 2, 3]
    assert "weather.home (text)" in table.notes
    assert read(HOME_ASSISTANT, ignore=("binary_*",)).channels == ("sensor.temp",)


def test_influxdb_annotated_csv(read):
    text = INFLUX_HEAD + influx(0, "flow", "a", 1.5, 2.5) + influx(1, "flow", "b", 3.5, 4.5)
    table = read(text + "\n" + INFLUX_HEAD + influx(2, "on", "a", "true", "false"))
    assert table.streams["/pump/a"][:3] == (("flow", "on"), [NOON, NOON + 60], [[1.5, 1], [2.5, 0]])
    assert table.streams["/pump/b"][:3] == (("flow",), [NOON, NOON + 60], [[3.5], [4.5]])
    assert "skipped" not in table.notes


def test_historian_export_with_quality(read):
    for good, bad in (("Good", "Bad_NotConnected"), ("192", "0")):
        table = read(
            "TagName;DateTime;Value;Unit;Quality\n"
            f"TT101;15.01.2026 12:00:00;20,5;°C;{good}\nFT102;15.01.2026 12:00:00;1,250;l/s;{good}\n"
            f"TT101;15.01.2026 12:00:10;0;°C;{bad}\nFT102;15.01.2026 12:00:10;1,500;l/s;{good}\n"
        )
        assert (table.channels, table.values) == (("TT101", "FT102"), [[20.5, 1.25], [None, 1.5]])
        assert "bad or uncertain quality: 1" in table.notes


def test_a_long_table_with_machines_and_a_label(read):
    rows = [f"{NOON},p1,a,1,0", f"{NOON},p2,a,2,0", f"{NOON},p1,b,3,1", f"{NOON + 5},p1,b,4,0"]
    streams = read("time,device,metric,value,label\n" + "\n".join(rows)).streams
    assert (streams["/p1"].values, streams["/p1"].faulty) == ([[1, 3], [None, 4]], [True, False])
    assert streams["/p2"].values == [[2]]


def test_other_readings_beside_value_make_the_table_wide(read):
    rows = [f"{NOON + row // 2},{'ab'[row % 2]},{row},{row}.5" for row in range(4)]
    assert read("time,name,value,temp\n" + "\n".join(rows)).streams["/b"].values == [[1, 1.5], [3, 3.5]]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("abc")), min_size=1, max_size=30))
def test_each_reading_is_in_one_row_and_never_early(read, readings):
    lines = [f"{NOON + quarter / 4},{tag},{number}" for number, (quarter, tag) in enumerate(readings)]
    table = read("time,tag,value\n" + "\n".join(lines))
    found = []
    for time, row in zip(table.times, table.values, strict=True):
        for tag, number in zip(table.channels, row, strict=True):
            if number is not None:
                quarter, own_tag = readings[int(number)]
                assert tag == own_tag and 0 <= time - (NOON + quarter / 4) < 1
                found.append(number)
    assert sorted(found) == list(range(len(readings)))
    assert table.times == sorted(table.times)
