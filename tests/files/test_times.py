import re

import pytest

from edgeagent.errors import InputError

NOON = 1768478400  # 2026-01-15 12:00 UTC


def log(*stamps, name="time"):
    return f"{name};level\n" + "".join(f"{stamp};{row}.5\n" for row, stamp in enumerate(stamps))


@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [
        ("2026-01-15T12:00:00Z", NOON),
        ("2026-01-15T13:00:00.123+01:00", NOON + 0.123),
        ("2026-01-15 06:30:00 -0530", NOON),
        ("2026-01-15 13:00:00+01", NOON),
        ("2026-01-15 12:00:00.123456789 UTC", NOON + 0.123456),
        ("2026-01-15 12:00:00,5", NOON + 0.5),
        ("2026/1/15 12:00", NOON),
        ("2026-01-15", NOON - 12 * 3600),
        ("2026-01-14 24:00", NOON - 12 * 3600),
        ("15.01.2026 12:00:01", NOON + 1),
        ("1/15/2026 12:00:00 PM", NOON),
        ("1/15/26 12:00 am", NOON - 12 * 3600),
        ("15-Jan-26 12:00:00", NOON),
        ("Thu, 15 Jan 2026 12:00:00 GMT", NOON),
        ("January 15, 2026 1:00 PM", NOON + 3600),
        ("20260115120000", NOON),
        ("20260115T120000Z", NOON),
        ("1768478400", NOON),
        ("1768478400,25", NOON + 0.25),
        ("1768478400123", 1768478400.123),
        ("1768478400123456", 1768478400.123456),
        ("1768478400123456789", 1768478400123456789 / 1e9),
        ("2012010112345", 2012010112.345),
        ("46037.5000115741", NOON + 1),
    ],
)
def test_spellings(read, stamp, seconds):
    assert read(log(stamp)).times == [seconds]


def test_spellings_may_vary_within_a_column(read):
    table = read(log("2026-01-15 12:00:00", "2026-01-15T12:00:00.5Z", " 2026-01-15 12:01"))
    assert table.times == [NOON, NOON + 0.5, NOON + 60]


@pytest.mark.parametrize(
    "stamp", ["02/01/2026 12:00", "2.1.2026 12:00:00,25", "2/1/26 1:00:00 PM", "26-01-15"]
)
def test_day_and_month_are_never_guessed_and_each_offered_cure_works(read, stamp):
    with pytest.raises(InputError, match=r"line 2: .* which is day and which month") as refusal:
        read(log(stamp))
    cures = re.findall(r'--time-format "(.*?)"', str(refusal.value))
    assert len({read(log(stamp), time_format=cure).times[0] for cure in cures}) == len(cures) >= 2


def test_a_date_far_down_the_file_proves_the_order(read, small_chunks):
    table = read(log(*["12/01/2026 12:00"] * 100, "13/01/2026 12:00"))
    assert (table.times[0], table.times[-1]) == (NOON - 3 * 86400, NOON - 2 * 86400)


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(InputError, match=r"line 3: .* another order"):
        read(log("13/01/2026", "01/14/2026"))


def test_a_date_column_and_a_clock_column_are_joined(read):
    text = "Date;Time;level\n02.01.2026;12:00:00;1\n15.01.2026;12:00:01;2\n"
    assert read(text).times == [NOON - 13 * 86400, NOON + 1]
    assert read(text, time_format="%d.%m.%Y %H:%M:%S").times == [NOON - 13 * 86400, NOON + 1]


def test_the_zone_applies_only_to_times_without_one(read):
    table = read(log("2026-01-15 13:00:00", "2026-01-15 12:00:01Z"), timezone="Europe/Berlin")
    assert table.times == [NOON, NOON + 1]
    assert read(log(NOON), timezone="Europe/Berlin").times == [NOON]


def test_the_hour_that_comes_twice_keeps_its_order(read, small_chunks):
    clock = [f"2026-10-25 {hour:02}:{minute:02}:00" for hour in (1, 2, 2, 3) for minute in range(0, 60, 5)]
    times = read(log(*clock), timezone="Europe/Berlin").times
    assert times == [1792882800 + 300 * row for row in range(48)]


@pytest.mark.parametrize("stamps", [("0", "0.1"), ("43899", "43900"), ("12:00:00", "12:00:01")])
def test_times_without_a_date_give_row_numbers(read, stamps):
    table = read(log(*stamps))
    assert (table.timed, table.times, table.channels) == (False, [0, 1], ("level",))
    assert "time (a time)" in table.notes


def test_elapsed_seconds_can_be_asked_for(read):
    assert read(log("0", "0.1", name="elapsed"), time_column="Elapsed", time_format="%s").times == [0, 0.1]


def test_a_damaged_time_loses_its_row_alone(read):
    table = read(log("2026-01-15 12:00:00", "2026-01-15 12:0", "2026-01-15 12:00:02"))
    assert (table.times, table.values) == ([NOON, NOON + 2], [[0.5], [2.5]])
    assert 'line 3: "2026-01-15 12:0"' in table.notes


def test_newest_first_is_read_oldest_first(read, small_chunks):
    table = read(log(*range(NOON + 49, NOON - 1, -1)))
    assert table.times == list(range(NOON, NOON + 50))
    assert table.positions == list(range(49, -1, -1))
    assert table.values[0] == [49.5]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (log("15 janv. 2026", "16 janv. 2026"), {}, r'"15 janv. 2026" in "time".*--time-format'),
        (log("2026-01-15 12:00 CET"), {}, "--time-format"),
        (log(*["2026-01-15"] * 9, *["week 3"] * 4), {}, r'line 11: cannot read "week 3"'),
        (log("2026-01-15"), {"time_format": "%d.%m.%Y"}, r'line 2: cannot read "2026-01-15"'),
        (log(*["2026-01-15", ""] * 9), {}, 'line 3: cannot read ""'),
        ("time,a,time,b\n2026-01-15,1,2026-01-16,2\n", {}, "--time-column"),
        (log("2026-01-15"), {"time_format": "%Q"}, "--time-format"),
        (log("2026-01-15"), {"timezone": "Mars/Base"}, "--timezone"),
        (log("2026-01-15", name="Stamp"), {"time_column": "stmp"}, 'did you mean "Stamp"'),
        (log("2026-01-15"), {"time_column": "level"}, "--time-format %s"),
    ],
)
def test_refusals(read, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **options)
