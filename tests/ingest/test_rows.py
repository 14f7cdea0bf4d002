from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ingest.traffic import EPOCH, Bench, message

OLD = 1_400_000_000


def test_each_timestamped_object_is_one_row_with_its_own_time():
    times = [OLD + 300 * step for step in range(60)] + [OLD + 600, OLD + 600, OLD + 90 * 86_400]
    sent = [
        {"time": datetime.fromtimestamp(time, UTC).isoformat(), "a": at, "b": 1}
        for at, time in enumerate(times)
    ]
    bench = Bench()
    bench.read([message(at / 1000, "m", payload) for at, payload in enumerate(sent)], 1)
    assert bench.rows == [("m", time, {"a": at, "b": 1}) for at, time in enumerate(times)]


def test_untimed_objects_in_a_burst_are_each_a_row():
    bench = Bench()
    bench.read([message(0, "m", payload) for payload in [{"a": 1}] * 5 + [{"b": 2}, {"a": 1, "b": None}]], 0)
    assert bench.values == [{"a": 1}] * 5 + [{"b": 2}, {"a": 1}]
    assert bench.ingest.rejected == 0
    assert bench.ingest.causes == {"no value (null, NaN or unavailable)": 1, "row with a missing channel": 1}


def test_a_redelivery_is_no_row_even_after_a_restart():
    sent = [message(at, "m", {"ts": OLD + at, "a": at}) for at in range(40)]
    first = Bench()
    first.read(sent[:30] + sent[10:30], 30)
    second = Bench(first.ingest.save())
    second.read(sent[20:], 40)
    assert first.values + second.values == [{"a": at} for at in range(40)]
    assert (first.ingest.ignored, second.ingest.ignored) == (20, 10)


def test_a_retained_message_is_never_a_row():
    bench = Bench()
    for at in range(5):
        bench.send(at, "m", {"ts": OLD + at, "a": 1})
    for topic, payload in (("m", {"ts": OLD + 9, "a": 999}), ("new", {"ts": OLD, "a": 999}), ("m/a", "999")):
        bench.send(6, topic, payload, retained=True)
    bench.wait(20)
    assert (bench.values, bench.ingest.ignored) == ([{"a": 1}] * 5, 3)


def test_channels_that_arrive_apart_share_a_row_and_a_lost_one_shifts_nothing():
    bench = Bench()
    for cycle in range(6):
        for place, name in enumerate("abc"):
            if (cycle, name) != (2, "a"):
                bench.send(10 * cycle + place / 10, f"m/{name}", cycle)
    assert bench.values == [dict.fromkeys("bc" if cycle == 2 else "abc", cycle) for cycle in range(6)]


def test_a_slow_channel_holds_no_fast_one_back():
    bench = Bench()
    bench.send(0, "m/slow", 7)
    for at in range(5):
        bench.send(at, "m/fast", at)
    bench.wait(1)
    assert bench.values == [{"slow": 7, "fast": 0}, *({"fast": at} for at in range(1, 5))]


def test_joined_topics_become_one_machine():
    bench = Bench(streams={"press/+": {"join": "press"}, "meter": {"join": "press"}})
    for at in range(0, 50, 10):
        bench.send(at, "press/oil", {"temp": at, "bar": 1})
        bench.send(at + 0.2, "meter", {"temp": -at})
    bench.wait(20)
    assert [(stream, values) for stream, _, values in bench.rows] == [
        ("press", {"oil.temp": at, "oil.bar": 1, "meter.temp": -at}) for at in range(0, 50, 10)
    ]


def test_one_wild_time_is_replaced_and_a_clock_that_was_set_is_believed():
    errors = [0] * 9 + [3e9, 0, 0, -8e8, 0, -EPOCH, 0, -3600, -3600, 7200, 7200]
    bench = Bench()
    for step, error in enumerate(errors):
        bench.send(10 * step, "m", {"ts": EPOCH + 10 * step + error, "a": step})
    found = [time - EPOCH - 10 * step for step, (_, time, _) in enumerate(bench.rows)]
    assert found == [0] * 16 + [-3600, -3600, 7200, 7200]


def test_a_backlog_between_live_rows_is_dropped_but_rows_after_a_step_back_are_not():
    bench = Bench()
    for step in range(30):
        bench.send(10 * step, "m", {"ts": EPOCH + 10 * step - 600 * (step >= 28), "a": step})
        if 10 <= step < 20:
            bench.send(10 * step + 1, "m", {"ts": EPOCH - 7200 + step, "a": -1})
    bench.wait(40)
    assert bench.values == [{"a": step} for step in range(30)]
    assert bench.ingest.causes == {"a row older than its stream's newest": 10}


TIMES = st.sampled_from(
    [OLD, OLD + 1, OLD * 1000 + 2500, "2020-01-01T00:00:00Z", "2020-01-01T00:00:00", 0, None]
)
VALUES = st.sampled_from(
    [0, 1, 2.5, -3, 4, 5, 6, True, "ON", "7 V", "auto", None, float("nan"), 10**400, OLD, [1], {}]
)
BODIES = [
    st.fixed_dictionaries({"ts": TIMES, "a": VALUES, "run_time": VALUES}),
    st.fixed_dictionaries({"device": st.sampled_from(["x", "y", 1]), "seq": VALUES, "a": VALUES}),
    st.fixed_dictionaries(
        {"value": VALUES, "quality": st.sampled_from(["good", "bad", 192, 0]), "time": TIMES}
    ),
    st.fixed_dictionaries(
        {"in": st.fixed_dictionaries({"a": st.lists(VALUES, min_size=1, max_size=2)}), "wifi": VALUES}
    ),
    VALUES,
]


@st.composite
def traffic(draw):
    """Each payload comes several times running, which is when a layout is learned."""
    body, at, sent = draw(st.sampled_from(BODIES)), 0.0, []
    for _ in range(draw(st.integers(1, 10))):
        topic, payload = draw(st.sampled_from(["m/a", "m/a", "m/b", "m"])), draw(body)
        for repeat in range(draw(st.sampled_from([1, 3]))):
            at += draw(st.sampled_from([0, 0.1, 0.7, 4]))
            moved = {
                key: OLD + repeat
                for key in ("ts", "time")
                if isinstance(payload, dict) and payload.get(key) == OLD
            }
            sent.append(message(at, topic, payload | moved if moved else payload))
    return sent


@given(traffic())
@settings(max_examples=150)
def test_rows_depend_neither_on_batching_nor_on_remembered_layouts(sent):
    together, apart = Bench(), Bench()
    together.read(sent, sent[-1][3])
    for one in sent:
        apart.read([], one[3])
        apart.ingest._reader.routes.clear()
        apart.read([one], one[3])
    for bench in (together, apart):
        bench.wait(30, steps=1)
        bench.rows.sort(key=lambda row: row[0])
    assert together.rows == apart.rows
    assert together.ingest.causes == apart.ingest.causes
