import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.ingest.decoders.sparkplug_wire import Payload
from tests.ingest.traffic import EPOCH, Bench, message, sparkplug

NODE, DEVICE = "spBv1.0/g/n", "spBv1.0/g/n/d"


def session(number):
    return {"name": "bdSeq", "datatype": 4, "long_value": number}


def born(bench, at=0):
    level = {"name": "Level", "alias": 1, "datatype": 2, "int_value": 5}
    bench.send(at, "spBv1.0/g/NBIRTH/n", sparkplug(session(3), at=at, seq=0))
    bench.send(at, "spBv1.0/g/DBIRTH/n/d", sparkplug(level, at=at, seq=1))
    return bench


def data(bench, at, value):
    bench.send(at, "spBv1.0/g/DDATA/n/d", sparkplug({"alias": 1, "int_value": value}, at=at))


@pytest.mark.parametrize("minus_two", [0xFFFE, 0xFFFF_FFFE])
def test_aliases_and_types_outlast_a_restart(minus_two):
    first = born(Bench())
    first.wait(5)
    bench = Bench(first.ingest.save())
    data(bench, 9, minus_two)
    assert (bench.values, bench.ingest.unreadable()) == ([{"Level": -2}], [])


def test_a_late_join_is_unreadable_until_a_birth_and_asks_only_if_allowed():
    quiet, asking = Bench(), Bench(sparkplug_rebirth=True)
    for bench in (quiet, asking):
        for at in range(90):
            data(bench, at, 7)
        assert (bench.rows, bench.ingest.unreadable()) == ([], [DEVICE])
        assert born(bench, 91).ingest.unreadable() == []
    assert quiet.requests == []
    assert [topic for topic, _ in asking.requests] == ["spBv1.0/g/NCMD/n"] * 2
    (metric,) = Payload.FromString(asking.requests[0][1]).metrics
    assert (metric.name, metric.boolean_value) == ("Node Control/Rebirth", True)


def test_without_a_birth_a_number_that_may_be_negative_is_not_guessed():
    bench = Bench()
    bench.send(0, "spBv1.0/g/NDATA/n", sparkplug({"name": "T", "int_value": 2**32 - 3}))
    bench.wait(5)
    assert (bench.rows, bench.ingest.unreadable()) == ([], [NODE])


def test_a_node_birth_voids_its_devices_aliases():
    bench = born(Bench())
    bench.send(5, "spBv1.0/g/NBIRTH/n", sparkplug(session(4)))
    data(bench, 6, 9)
    assert (bench.values, bench.ingest.unreadable()) == ([{"Level": 5}], [DEVICE])


def test_only_a_death_of_the_present_session_is_silence():
    bench = born(Bench())
    for at in range(10, 400, 10):
        data(bench, at, at)
    bench.send(400, "spBv1.0/g/NDEATH/n", sparkplug(session(2)))
    bench.wait(3600)
    assert bench.liveness == []
    bench.send(4001, "spBv1.0/g/NDEATH/n", sparkplug(session(3)))
    bench.wait(10)
    born(bench, 4020)
    assert [(change.stream, change.silent) for change in bench.liveness] == [(DEVICE, True), (DEVICE, False)]


def restarted(first, **options):
    first.wait(5)
    return Bench(first.ingest.save(), **options)


@pytest.mark.parametrize(
    "changed",
    [
        {"alias": 1, "float_value": 2.5},
        {"alias": 1, "datatype": 3, "int_value": 2},
        {"alias": 2, "int_value": 2},
        {"alias": 1},
    ],
    ids=["value field", "datatype", "new alias", "text"],
)
def test_data_that_contradicts_a_stored_birth_is_not_read_until_the_next(changed):
    bench = restarted(born(Bench()))
    bench.send(8, "spBv1.0/g/DDATA/n/d", sparkplug(changed, at=8, seq=2))
    data(bench, 9, 7)
    assert (bench.rows, bench.ingest.unreadable()) == ([], [DEVICE])
    data(born(bench, 10), 20, 8)
    assert (bench.values, bench.ingest.unreadable()) == ([{"Level": 5}, {"Level": 8}], [])


@pytest.mark.parametrize(("seq", "values"), [(3, [5, 6, 2.5]), (90, [5, 6])])
def test_a_contradiction_counts_only_if_a_birth_may_have_been_missed(seq, values):
    bench = born(Bench())
    bench.send(10, "spBv1.0/g/DDATA/n/d", sparkplug({"alias": 1, "int_value": 6}, at=10, seq=2))
    bench.send(20, "spBv1.0/g/DDATA/n/d", sparkplug({"alias": 1, "float_value": 2.5}, at=20, seq=seq))
    assert bench.values == [{"Level": value} for value in values]


def test_two_types_that_a_missed_birth_has_swapped_are_not_misread():
    def send(at, kind, seq, *metrics):
        stamped = [{"timestamp": int(1000 * (EPOCH + at)), **metric} for metric in metrics]
        bench.send(at, f"spBv1.0/g/{kind}/n", sparkplug(*stamped, at=at, seq=seq))

    bench, whole, part = Bench(), {"alias": 1, "int_value": 7}, {"alias": 2, "float_value": 0.5}
    send(0, "NBIRTH", 0, whole | {"name": "a", "datatype": 3}, part | {"name": "b", "datatype": 9})
    for seq in range(1, 5):
        send(10 * seq, "NDATA", seq, whole, part)
    send(60, "NDATA", 9, part | {"alias": 1}, whole | {"alias": 2})
    assert (bench.values, bench.ingest.unreadable()) == ([{"a": 7, "b": 0.5}] * 5, [NODE])


def test_a_node_that_never_keeps_to_its_birth_is_still_read_after_a_restart():
    first = born(Bench())
    first.send(1, "spBv1.0/g/DDATA/n/d", sparkplug({"alias": 1, "long_value": 6}, at=1, seq=2))
    bench = restarted(first)
    bench.send(9, "spBv1.0/g/DDATA/n/d", sparkplug({"alias": 1, "long_value": 7}, at=9, seq=50))
    assert bench.values == [{"Level": 7}]


@pytest.mark.parametrize(("seq", "requests"), [(2, 0), (40, 1)])
def test_messages_missed_while_stopped_ask_for_one_birth(seq, requests):
    bench = restarted(born(Bench()), sparkplug_rebirth=True)
    for at in (100, 200):
        bench.send(at, "spBv1.0/g/DDATA/n/d", sparkplug({"alias": 1, "int_value": at}, at=at, seq=seq))
    assert (len(bench.requests), len(bench.rows)) == (requests, 2)


def test_the_death_of_a_session_that_began_while_we_were_stopped_is_silence():
    bench = restarted(born(Bench()))
    data(bench, 3600, 7)
    bench.send(3610, "spBv1.0/g/NDEATH/n", sparkplug(session(0)))
    bench.wait(10)
    assert bench.changes == [True]


DECLARED = [
    ("Level", 2, "int_value", [0, 7, 0xFFFE]),
    ("Heat", 9, "float_value", [0, 1.5, 2.5, float("nan")]),
    ("Run", 11, "boolean_value", [False, True]),
    ("cycle_time", 8, "long_value", [3, 4, 1_800_000_000]),
    ("Uptime", 3, "int_value", [1]),
    ("Recipe", 12, None, [None]),
]
QUIRKS = [
    {"is_null": True},
    {"properties": {"keys": ["Quality"], "values": [{"int_value": 0}]}},
    {"properties": {"keys": ["Quality"], "values": [{"int_value": 192}]}},
    {"double_value": 9.5},
]


@st.composite
def node_traffic(draw):
    sent = []
    for seq in range(draw(st.integers(3, 12))):
        at, metrics = seq - draw(st.sampled_from([0, 0, 1])), []
        is_birth = seq == 0 or draw(st.integers(0, 9)) == 9
        aliases = range(6) if is_birth else draw(st.lists(st.integers(0, 5), max_size=4))
        for alias in aliases:
            name, datatype, field, values = DECLARED[alias]
            metric = {"alias": alias} | ({field: draw(st.sampled_from(values))} if field else {})
            metric |= {"name": name, "datatype": datatype} if is_birth or draw(st.booleans()) else {}
            metric["timestamp"] = draw(
                st.sampled_from([0, *(int(1000 * (EPOCH + at - ago)) for ago in (0, 0.02, 2))])
            )
            metrics.append(metric | ({} if is_birth else draw(st.sampled_from([{}] * 20 + QUIRKS))))
        topic = f"spBv1.0/g/{'NBIRTH' if is_birth else 'NDATA'}/n"
        sent += [message(seq, topic, sparkplug(*metrics, at=at, seq=seq))]
    return sent


@given(node_traffic(), st.sampled_from([{}, {"spBv1.0/#": {"join": "line", "ignore": ["run"]}}]))
@settings(max_examples=100)
def test_the_short_cut_reads_what_the_long_way_does(sent, streams):
    short, long = Bench(streams=streams), Bench(streams=streams)
    short.read(sent, sent[-1][3])
    for one in sent:
        long.ingest._reader.routes.clear()
        long.read([one], one[3])
    for bench in (short, long):
        bench.wait(30, steps=1)
    assert (short.rows, short.ingest.causes) == (long.rows, long.ingest.causes)
