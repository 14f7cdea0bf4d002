import pandas as pd
import pytest

from edgeagent.errors import InputError

NOON = 1768478400
RUN = "Unnamed: 0,ts,Flow [l/min],temp_in,temp_out,is_anomaly,changepoint,operator\n" + "".join(
    f"{row},{NOON + row},{row},{row}.5,0,{int(row == 2)},0,Ann\n" for row in range(4)
)


def test_labels_indexes_and_text_are_left_out_and_said_to_be(read):
    table = read(RUN)
    assert table.channels == ("Flow [l/min]", "temp_in", "temp_out")
    assert table.faulty == [False, False, True, False]
    assert table.notes.splitlines() == [
        "time: ts; label: is_anomaly; sensors: Flow [l/min], temp_in, temp_out",
        "left out: Unnamed: 0 (an index or id); changepoint (a label); operator (text)",
    ]


def test_sensors_that_only_resemble_bookkeeping_are_kept(read):
    names = ("NO", "T", "Id", "humidity", "cycle_time", "target", "Occupancy", "y", "sensor_0", "uptime")
    table = read(",".join(names) + "\n9,19.5,0.5,40,12,60,1,0,0,1\n7,20,0.4,41,13,60,0,1,1,2\n")
    assert table.channels == names
    assert (table.timed, table.faulty) == (False, None)


def test_ignore_and_include(read):
    assert read(RUN, ignore=("TEMP_*",)).channels == ("Flow [l/min]",)
    assert read(RUN, ignore=("flow [l/min]",)).channels == ("temp_in", "temp_out")
    assert read(RUN, include=("is_anomaly", "temp_in")).channels == ("temp_in", "is_anomaly")
    assert (
        '--ignore "temp_inn" matches nothing; did you mean "temp_in"?'
        in read(RUN, ignore=("temp_inn",)).notes
    )


def test_a_label_may_be_named_and_may_be_words(read):
    table = read("a,Verdict\n1,Normal\n2,leak\n3,\n4,0\n", label="verdict")
    assert (table.channels, table.faulty) == (("a",), [False, True, False, False])
    assert read("a\n1\n", label="verdict").faulty is None


@pytest.mark.parametrize(("name", "first", "second"), [("machineID", "1", "2"), ("Pumpe", "Süd", "Nord")])
def test_machines_of_one_table_become_streams(read, name, first, second):
    rows = [f"{NOON + row // 2},{(first, second)[row % 2]},{row}.5" for row in range(6)]
    streams = read(f"time,{name},temp\n" + "\n".join(rows)).streams
    assert list(streams) == [f"/{first}", f"/{second}"]
    assert streams[f"/{second}"][:4] == (
        ("temp",),
        [NOON, NOON + 1, NOON + 2],
        [[1.5], [3.5], [5.5]],
        [1, 3, 5],
    )


def test_machines_that_take_turns_need_no_equal_times(read):
    rows = [f"{row},{NOON + row},{'ab'[row % 2]},{row % 2 * 50 + row}" for row in range(6)]
    assert read("id,time,pump,temp\n" + "\n".join(rows)).streams["/b"].values == [[51], [53], [55]]


def test_repeated_times_that_no_column_explains_are_pointed_out(read):
    rows = [f"{NOON + row // 2},{row % 2},{row}.5" for row in range(6)]
    assert "--machine-column" in read("time,hall,temp\n" + "\n".join(rows)).notes


def test_a_second_machine_may_start_far_down(read, small_chunks):
    streams = read("rig,temp\n" + "a,1.5\n" * 100 + "b,2.5\n" * 2, machine_column="RIG").streams
    assert (len(streams["/a"].times), streams["/b"].times, streams["/b"].positions) == (
        100,
        [0, 1],
        [100, 101],
    )


def test_one_machine_or_a_changing_mode_keeps_the_plain_path(read):
    rows = [f"{NOON + row},p1,{('idle', 'busy')[row % 2]},{row}.5" for row in range(6)]
    assert list(read("time,device,mode,temp\n" + "\n".join(rows)).streams) == [""]


@pytest.mark.parametrize("pattern", ["nab/*.csv", "occupancy/*.txt", "skab/valve2/*.csv"])
def test_published_data_reads_as_it_is(read, shared, pattern):
    paths = sorted((shared / "data").glob(pattern))
    assert paths
    for path in paths:
        frame = pd.read_csv(path, sep=";" if "skab" in pattern else ",")
        sensors = frame.iloc[:, 1:].drop(columns=["anomaly", "changepoint"], errors="ignore")
        table = read(path)
        assert table.channels == tuple(sensors)
        assert table.values == sensors.to_numpy().tolist()
        assert table.times == pd.to_datetime(frame.iloc[:, 0]).dt.as_unit("s").astype(int).tolist()


@pytest.mark.parametrize(("good", "bad"), [("192", "0"), ("Good", "Bad")])
def test_a_quality_column_speaks_for_its_sensor(read, good, bad):
    found = read(f"flow,flow_quality,air,air quality\n2.5,{good},1.5,40\n0.0,{bad},1.5,41\n")
    assert found.channels == ("flow", "air", "air quality")
    assert found.values == [[2.5, 1.5, 40], [None, 1.5, 41]]


def test_a_message_log_has_no_sensors_in_its_envelope(read):
    assert read("topic,qos,retain,payloadlen,bar\n" + "a,0,0,9,3.5\n" * 3).channels == ("bar",)


def test_times_that_cannot_be_read_are_not_dropped_as_text(read):
    text = "created_at,bar\n2027-01-13 00:00:00 CET,3.5\n2027-01-13 00:01:00 CET,3.6\n"
    with pytest.raises(InputError, match="--time-format"):
        read(text)
    assert read(text, time_format="%Y-%m-%d %H:%M:%S CET", timezone="CET").times[0] == 1799794800


def test_shuffled_rows_are_pointed_out(read):
    rows = [f"2027-01-13 00:{row * 7 % 60:02}:00,3.5\n" for row in range(60)]
    assert "step back" in read("time,bar\n" + "".join(rows)).notes
    assert "step back" not in read("time,bar\n" + "".join(sorted(rows))).notes
