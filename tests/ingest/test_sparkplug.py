import pytest

from edgeagent.ingest.decoders.sparkplug_wire import Payload
from tests.ingest.traffic import Bench, sparkplug

NODE, DEVICE = "spBv1.0/g/n", "spBv1.0/g/n/d"


def session(number):
    return {"name": "bdSeq", "datatype": 4, "long_value": number}


def born(bench, at=0):
    level = {"name": "Level", "alias": 1, "datatype": 2, "int_value": 5}
    bench.send(at, "spBv1.0/g/NBIRTH/n", sparkplug(session(3), at=at))
    bench.send(at, "spBv1.0/g/DBIRTH/n/d", sparkplug(level, at=at))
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
