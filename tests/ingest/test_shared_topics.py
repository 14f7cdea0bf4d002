"""Several devices or quantities on one topic, told apart by a field that no rule names."""

import random
import uuid

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from edgeagent.ingest.reader import Reader
from edgeagent.ingest.survey import Survey
from edgeagent.settings import load_settings
from tests.ingest.traffic import EPOCH, Bench, Site, message


def learned(payloads, bench=None):
    """Every value of each channel, of the streams that are still watched."""
    bench, found = bench or Bench(), {}
    for payload in payloads:
        bench.rows, bench.dropped = [], []
        bench.send(bench.now + 1, "x", payload)
        found = {key: values for key, values in found.items() if key[0] not in bench.dropped}
        for stream, _, values in bench.rows:
            for channel, value in values.items():
                found.setdefault((stream, channel), set()).add(value)
    return found


@pytest.mark.parametrize(
    "key", ["id", "sensor", "name", "node", "room", "mac", "machineId", "type", "phase", "Gerät"]
)
def test_a_field_that_names_the_device_parts_the_stream(key):
    pair = [{key: "attic", "temperature": 30}, {key: "cellar", "temperature": 10}]
    assert learned(pair * 30) == {("x/attic", "temperature"): {30}, ("x/cellar", "temperature"): {10}}


@pytest.mark.parametrize(
    ("payloads", "expected"),
    [
        ([{"id": "temp", "value": 21}, {"id": "hum", "value": 40}], {"x temp": 21, "x hum": 40}),
        ([{"what": "temp", "val": 21}, {"what": "hum", "val": 40}], {"x temp": 21, "x hum": 40}),
        ([{"id": 7, "value": 21}, {"id": 9, "value": 40}], {"x id7": 21, "x id9": 40}),
        ([{"id": n, "a": n} for n in (1, 2, 3)], {"x/1 a": 1, "x/2 a": 2, "x/3 a": 3}),
        ([{"sensor": 1, "a": 5}, {"sensor": 2, "a": 6}], {"x/1 a": 5, "x/2 a": 6}),
        ([{"meta": {"node": "m"}, "a": 1}, {"meta": {"node": "n"}, "a": 2}], {"x/m a": 1, "x/n a": 2}),
        ([[{"room": "m", "a": 1}, {"room": "n", "a": 2}]], {"x/m a": 1, "x/n a": 2}),
        ([{"node": "m", "a": 1}] * 9 + [{"node": "n", "a": 2}], {"x/m a": 1, "x/n a": 2}),
        ([{"id": "m", "name": "M", "a": 1}, {"id": "n", "name": "N", "a": 2}], {"x/m a": 1, "x/n a": 2}),
        (
            [{"id": "t1", "name": "temp", "value": 1}, {"id": "h1", "name": "hum", "value": 2}],
            {"x temp": 1, "x hum": 2},
        ),
        (
            [{"room": "m", "name": "temp", "value": 1}, {"room": "n", "name": "temp", "value": 2}],
            {"x/m temp": 1, "x/n temp": 2},
        ),
        (
            [
                {"room": room, "sensor": f"s{n}", "a": n + at}
                for at, room in ((0, "m"), (2, "n"))
                for n in (1, 2)
            ],
            {"x/s1/m a": 1, "x/s2/m a": 2, "x/s1/n a": 3, "x/s2/n a": 4},
        ),
        ([{"type": "air", "a": 1}, {"type": "power", "b": 2}], {"x a": 1, "x b": 2}),
    ],
)
def test_messages_in_turn_give_these_channels(payloads, expected):
    assert learned(payloads * 30) == {tuple(key.split()): {value} for key, value in expected.items()}


def test_hundreds_of_devices_with_message_ids_of_their_own_are_parted(monkeypatch):
    def rounds(count):
        return [{"id": f"s-{n}", "msg_id": str(uuid.uuid4()), "a": n} for n in range(200)] * count

    assert learned(rounds(4), bench := Bench()) == {(f"x/s-{n}", "a"): {n} for n in range(200)}
    monkeypatch.delattr(Reader, "decode")
    assert len(learned(rounds(1), bench)) == 200


DICE = random.Random(0)
NO_NAMES = {
    "UUIDs": ("id", lambda n: str(uuid.UUID(int=DICE.getrandbits(128)))),
    "redelivered ids": ("id", lambda n: f"m-{n - 5 * (n >= 5)}"),
    "a counter": ("id", lambda n: n),
    "a counter that wraps": ("id", lambda n: n % 16),
    "a counter in text": ("id", lambda n: f"{n % 100:03}"),
    "a counter shared with others": ("id", lambda n: 2 * n % 256),
    "random numbers": ("id", lambda n: DICE.randrange(10_000)),
    "a constant": ("sensor", lambda n: "bme280"),
    "a session": ("id", lambda n: f"boot-{n // 5}"),
    "a tracker's place": ("location", lambda n: "ab"[n // 30 % 2]),
    "a cycle of states": ("state", lambda n: ("fill", "heat", "drain")[n % 3]),
    "a flickering word": ("wind", lambda n: DICE.choice(["N", "NE", "E"])),
}


@pytest.mark.parametrize(("key", "value"), NO_NAMES.values(), ids=NO_NAMES)
def test_other_fields_part_nothing(key, value):
    assert learned({key: value(n), "a": n} for n in range(300)) == {("x", "a"): set(range(300))}


def test_a_device_that_was_alone_keeps_its_stream_and_a_restart_forgets_no_name():
    old, new, first = {"sensor": "attic", "a": 1}, {"sensor": "cellar", "a": 2}, Bench()
    assert learned([old] * 50 + [new, old] * 3, first).keys() == {("x", "a"), ("x/cellar", "a")}
    assert learned([new, old] * 5, Bench(first.ingest.save())) == {("x", "a"): {1}, ("x/cellar", "a"): {2}}


def test_an_ignored_field_parts_nothing():
    assert learned([{"id": "m", "a": 1}, {"id": "n", "a": 2}] * 9, Bench(ignore=["id"])) == {
        ("x", "a"): {1, 2}
    }


def test_the_mixture_leaves_no_trace_in_the_agent_or_in_inspect():
    site, survey, traffic = Site(), Survey(load_settings()), []
    for at in range(0, 120, 2):
        traffic += [
            message(at, "q", {"id": "temp", "value": 21}),
            message(at, "q", {"id": "hum", "value": 40}),
        ]
        traffic += [message(at, "d", {"sensor": name, "t": 20}) for name in ("attic", "cellar")]
    site.run(traffic, per_step=6)
    list(map(survey.take, traffic))
    expected = {"q": ["temp", "hum"], "d/attic": ["t"], "d/cellar": ["t"]}
    assert {name: state["channels"] for name, state in site.states.items()} == expected
    assert {name: list(stream.channels) for name, stream in survey.streams.items()} == expected
    assert site.pipeline.status()["streams"] == 3


SHAPES = [
    lambda name, other, n: {"id": name, "value": n, "ts": EPOCH + n},
    lambda name, other, n: {"sensor": name, "site": other, "a": n},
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
@given(st.sampled_from(SHAPES), st.lists(RUNS, min_size=6, max_size=14))
def test_the_short_cut_changes_no_row(shape, runs):
    short, long = Bench(), Bench()
    for at, (name, other) in enumerate(run[:2] for run in runs for _ in range(run[2])):
        short.send(at, "x", shape(name, other, at))
        long.ingest._reader.routes.clear()
        long.send(at, "x", shape(name, other, at))
    assert (short.rows, short.dropped) == (long.rows, long.dropped)
