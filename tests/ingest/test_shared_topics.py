"""Several devices or quantities on one topic, and the many single devices that only look so."""

import json
import logging
import random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from edgeagent.ingest import recording, sorter
from edgeagent.ingest.reader import Reader
from edgeagent.ingest.report import report
from edgeagent.ingest.survey import Survey
from edgeagent.settings import load_settings
from tests.daemon.rig import Rig
from tests.ingest.traffic import EPOCH, Bench, Site, message
from tests.simulation import START

ROOMS = [{"sensor": "attic", "t": 30}, {"sensor": "cellar", "t": 10}]
QUANTITIES = [{"id": "temp", "value": 21}, {"id": "hum", "value": 40}]


def learned(payloads, bench=None):
    """The readings of each channel, of the streams that are still watched."""
    bench, found = bench or Bench(), {}
    for payload in payloads:
        bench.rows, bench.dropped = [], []
        bench.send(bench.now + 1, "x", payload)
        found = {key: values for key, values in found.items() if key[0] not in bench.dropped}
        for stream, _, values in bench.rows:
            for channel, value in values.items():
                found.setdefault((stream, channel), []).append(value)
    return found


def traffic(payloads, start=0):
    return [message(at, "x", payload) for at, payload in enumerate(payloads, start)]


@pytest.mark.parametrize(
    ("payloads", "expected"),
    [
        (ROOMS, {"x/attic t": 30, "x/cellar t": 10}),
        (QUANTITIES, {"x temp": 21, "x hum": 40}),
        ([{"device_id": "d", **one} for one in QUANTITIES], {"x/d temp": 21, "x/d hum": 40}),
        ([{"id": 7, "value": 21}, {"id": 9, "value": 40}], {"x id7": 21, "x id9": 40}),
        ([{"slaveId": n, "a": n} for n in range(1, 13)], {f"x/{n} a": n for n in range(1, 13)}),
        ([[{"meter": "m", "a": 5}, {"meter": "n", "a": 5}]], {"x/m a": 5, "x/n a": 5}),
        ([{"id": "m", "name": "M", "a": 1}, {"id": "n", "name": "N", "a": 2}], {"x/m a": 1, "x/n a": 2}),
        (
            [{"node": node, "name": name, "value": at} for at, node in ((3, "m"), (4, "n")) for name in "ab"],
            {"x/m a": 3, "x/m b": 3, "x/n a": 4, "x/n b": 4},
        ),
        (
            [{"id": "t1", "name": "temp", "value": 1}, {"id": "h1", "name": "hum", "value": 2}],
            {"x temp": 1, "x hum": 2},
        ),
        ([{"sensor": "air", "a": 1}, {"sensor": "power", "b": 2}], {"x a": 1, "x b": 2}),
    ],
)
def test_sources_in_turn_are_sorted_and_lose_no_reading(payloads, expected):
    assert learned(payloads * 30) == {tuple(key.split()): [value] * 30 for key, value in expected.items()}


def test_sensors_at_one_level_are_sorted_if_they_share_their_times():
    payloads = [{"probe": name, "a": n % 7, "ts": EPOCH + 2 * n} for n in range(20) for name in "mn"]
    assert learned(payloads).keys() == {("x/m", "a"), ("x/n", "a")}


def test_sorted_messages_take_the_short_cut(monkeypatch):
    learned(ROOMS * 10, bench := Bench())
    monkeypatch.delattr(Reader, "decode")
    assert learned(ROOMS, bench) == {("x/attic", "t"): [30], ("x/cellar", "t"): [10]}


def turn(n, run=1):
    return ("red", "green", "blue")[n // run % 3]


def stepped(fields):
    """With a level for each of three turns, so that only the field itself can speak against a split."""
    return lambda n, dice: fields(n) | {"a": 10 * (n % 3) + dice.random()}


def level(fields):
    return lambda n, dice: fields(n, dice) | {name: dice.gauss(50, 1) for name in "abcdefgh"}


NO_SOURCE_KEYS = """location zone room station label channel phase operation tool operator state mode cycle
valve position shift cavity unit severity weekday order pallet_id batch_id ap_mac serial max_temp_sensor
min_cell_id activePump next_station Zustand"""
WHOLE = {
    **{key: stepped(lambda n, key=key: {key: turn(n)}) for key in NO_SOURCE_KEYS.split()},
    **{
        f"{outer}.{key}": stepped(lambda n, outer=outer, key=key: {outer: {key: turn(n)}})
        for outer, key in (("wifi", "mac"), ("meta", "host"), ("operator", "name"), ("weather", "id"))
    },
    **{
        f"beside one {key}": stepped(lambda n, key=key: {key: "0017", "sensor": turn(n)})
        for key in ("device_id", "device", "devEUI", "id", "serial")
    },
    "a reading called sensor": stepped(lambda n: {"sensor": n % 3}),
    "recipes in runs": lambda n, _: {"name": turn(n, 10), "a": 10 * (n // 10 % 3)},
    "recipes in pairs": lambda n, _: {"name": turn(n, 2), "a": 10 * (n // 2 % 3)},
    "many carriers": lambda n, _: {"tag": f"carrier-{n % 20}", "a": n % 20},
    "turns that begin late": stepped(lambda n: {"sensor": turn(n) if n > 70 else "red"}),
    "a flag that blinks": lambda n, _: {"id": n % 2, "a": n % 2},
    "a rising total": lambda n, _: {"id": n % 2, "a": n},
    "a few carriers": level(lambda n, _: {"tag": turn(n)}),
    "a constant": level(lambda *_: {"sensor": "bme280"}),
    "an id that wraps": level(lambda n, _: {"id": n % 4}),
    "an id that wraps, with coarse times": level(lambda n, _: {"id": n % 4, "ts": EPOCH + n // 2}),
    "a hexadecimal id": level(lambda n, _: {"id": f"{n % 16:02x}"}),
    "a random id": level(lambda _, dice: {"id": dice.randrange(256)}),
    "a random id of few": level(lambda _, dice: {"id": dice.randrange(3)}),
    "a UUID": level(lambda _, dice: {"id": f"{dice.getrandbits(128):x}"}),
}


@pytest.mark.parametrize("payload", WHOLE.values(), ids=WHOLE)
def test_one_device_stays_whole(payload):
    dice, bench = random.Random(0), Bench()
    bench.read(traffic(payload(n, dice) for n in range(120)), 120)
    assert (len({stream for stream, *_ in bench.rows}), len(bench.rows), bench.dropped) == (1, 120, [])
    assert not bench.ingest.sorter.watches


@pytest.mark.parametrize(
    "choice",
    [
        {"ignore": ["sensor"]},
        {"warmup": 9},
        {"streams": {"x": {"join": "house"}}},
        {"notify": {"phone": {"url": "json://localhost", "topics": ["x"]}}},
    ],
)
def test_these_settings_keep_a_stream_whole(choice):
    assert len(learned(ROOMS * 20, Bench(**choice))) == 1


@pytest.mark.parametrize(("topic", "payload"), [("x/door", "on"), ("x/attic", {"t": 3})])
def test_a_split_takes_nothing_from_another_topic_and_adds_nothing_to_one(topic, payload):
    bench = Bench()
    bench.read([*traffic(ROOMS), message(2, topic, payload), *traffic(ROOMS * 20, 2)], 50)
    assert not bench.dropped


def test_watching_holds_little_however_many_streams_are_new(monkeypatch):
    monkeypatch.setattr(sorter, "HELD_BYTES", 2000)
    bench = Bench()
    bench.read([message(0, f"x/{n}", ROOMS[0]) for n in range(100)], 0)
    assert 0 < len(bench.ingest.sorter.watches) < 20


@pytest.mark.parametrize(("payloads", "sorted_"), [(ROOMS, {"x/attic", "x/cellar"}), (QUANTITIES, {"x"})])
def test_a_stream_from_before_the_start_is_sorted_only_once_it_is_forgotten(tmp_path, payloads, sorted_):
    rig = Rig(tmp_path)
    rig.take(traffic(payloads), 2)
    rig.stop()
    rig.start()
    rig.take(traffic(payloads * 20, 2), 42)
    assert rig.store.history("x").rows.values.shape == (42, 1)
    rig.keeper.amend([], [], ["x"], 42, START)
    for one in traffic(payloads * 20, 42):
        rig.take([one], one[3])
    rig.crash()
    rig.take(traffic(payloads * 2, 82), 86)
    assert rig.pipeline.engine.streams.keys() == sorted_
    assert [len(rig.store.history(name).rows.times) for name in sorted_] == [22] * len(sorted_)
    assert not any("value" in stream.channels for stream in rig.pipeline.engine.streams.values())


def test_a_part_has_its_topics_table_under_its_own_also_after_a_crash(tmp_path):
    tables = {
        "x/cellar": {"limits": {"t": {"high": 60}}},
        "x": {"limits": {"t": {"high": 40}}, "ignore": ["b"]},
    }
    rig = Rig(tmp_path, streams=tables)
    rig.take(traffic(ROOMS * 20), 40)
    rig.crash(streams=tables)
    hot = [message(41, "x", {"sensor": name, "t": 50, "b": 1}) for name in ("attic", "cellar", "shed")]
    rig.take([*hot, message(41, "x/other", {"t": 50})], 41)
    assert [(alert.stream, alert.severity) for alert in rig.outbox] == [
        ("x/attic", "critical"),
        ("x/shed", "critical"),
    ]
    assert list(rig.state("x/attic")["channels"]) == ["t"]
    assert rig.pipeline.status()["unused_settings"] == []


@pytest.mark.parametrize("per_step", [1, 7, 100])
def test_a_split_is_logged_once_and_the_mixture_leaves_no_trace(per_step, caplog):
    caplog.set_level(logging.INFO)
    site = Site()
    site.run(traffic(ROOMS * 30), per_step)
    site.step([], 100)
    assert site.states.keys() == site.pipeline.engine.streams.keys() == {"x/attic", "x/cellar"}
    assert caplog.text.count("told apart by 'sensor'") == 1


def test_inspect_shows_the_parts_and_the_field():
    survey = Survey(load_settings())
    list(map(survey.take, traffic(ROOMS * 10)))
    assert {name: one.readings() for name, one in survey.streams.items()} == {"x/attic": 10, "x/cellar": 10}
    assert 'x/attic  (JSON; arrival times; x is split by "sensor")' in report(survey, False)


@pytest.mark.parametrize(
    ("tables", "expected"), [({}, {"x/attic", "x/cellar"}), ({"x": {"adopt": False}}, {"x"})]
)
def test_a_recording_gives_each_row_once_and_under_its_table(tmp_path, monkeypatch, tables, expected):
    monkeypatch.setattr(recording, "BATCH", 3)
    lines = (json.dumps({"topic": "x", "payload": json.dumps(one)}) for one in ROOMS * 10)
    (path := tmp_path / "traffic.jsonl").write_text("\n".join(lines))
    runs = [rows for batch in recording.read_rows(path, load_settings(streams=tables)) for rows in batch]
    assert ({rows.stream for rows in runs}, sum(len(rows.times) for rows in runs)) == (expected, 20)


SHAPES = [
    lambda name, other, n: {"id": name, "value": n + 500 * (name == "a"), "ts": EPOCH + n},
    lambda name, other, n: {"sensor": name, "site": other, "a": n + 500 * (name == "a")},
    lambda name, other, n: {"meta": {"node": name}, "kind": other, "a": n},
    lambda name, other, n: {
        "name": other,
        "tags": {"at": name},
        "fields": {"value": n},
        "timestamp": EPOCH + n,
    },
    lambda name, other, n: {"name": name, "tags": {}, "fields": {"name": other, "a": n}, "timestamp": n},
]
RUNS = st.tuples(st.sampled_from(["a", "b", 3]), st.sampled_from("mmn"), st.sampled_from([1, 1, 3, 20]))


@settings(derandomize=True, max_examples=60, deadline=None, phases=[Phase.generate])
@given(st.sampled_from(SHAPES), st.booleans(), st.lists(RUNS, min_size=6, max_size=14))
def test_the_short_cut_changes_no_row(shape, starts_in_turn, runs):
    runs = [("a", "m", 1), ("b", "m", 1)] * 6 * starts_in_turn + runs
    short, long = Bench(), Bench()
    for at, (name, other) in enumerate(run[:2] for run in runs for _ in range(run[2])):
        short.send(at, "x", shape(name, other, at))
        long.ingest._reader.routes.clear()
        long.send(at, "x", shape(name, other, at))
    assert (short.rows, short.dropped) == (long.rows, long.dropped)
