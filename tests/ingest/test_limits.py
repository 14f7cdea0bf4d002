import gc
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeagent.ingest import limits, waiting
from edgeagent.ingest.roster import CROWD
from tests.ingest.traffic import Bench, message


@pytest.mark.parametrize(
    ("topic", "payload", "cause"),
    [
        ("t", b" " * (limits.PAYLOAD_BYTES + 1), "payload over 4 MiB"),
        ("t" * 2000, b"1", "topic over 1024 characters"),
        ("t", b'{"a":' * 40 + b"1" + b"}" * 40, "nested over 32 deep"),
        ("t", b"[" * 100_000, "bad JSON"),
        ("t", b'{"a": 1', "bad JSON"),
        ("t", [{"a": 1}] * 10_001, "over 10000 rows in one message"),
        ("t/a", b"NaN", "no value (null, NaN or unavailable)"),
        ("spBv1.0/g/NDATA/n", b"\xff\xff", "bad Sparkplug protobuf"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_message_is_counted_and_the_next_is_read(topic, payload, cause):
    bench = Bench()
    bench.read([message(0, topic, payload), message(0, "ok", {"a": 1})], 0)
    assert (bench.ingest.rejected, dict(bench.ingest.causes), bench.values) == (1, {cause: 1}, [{"a": 1}])


def test_channels_past_the_limit_are_left_out_and_counted():
    bench = Bench()
    bench.send(0, "t", {f"c{number}": 1 for number in range(limits.CHANNELS + 5)})
    assert len(bench.values[0]) == limits.CHANNELS
    assert list(bench.ingest.causes) == ["over 1000 channels in a stream"]


def test_problems_are_logged_once_a_topic_and_rate_limited(caplog):
    bench = Bench()
    bench.read([message(0, "a\nforged", "{")] * 50 + [message(0, f"t{n}", "{") for n in range(500)], 0)
    assert caplog.messages[:2] == ["'a\\nforged': bad JSON", "'t0': bad JSON"]
    assert (len(caplog.messages), bench.ingest.rejected) == (20, 550)


def test_memory_levels_off_under_endless_new_topics(monkeypatch):
    monkeypatch.setattr(limits, "ROUTES", 500)
    monkeypatch.setattr(waiting, "STREAMS", 500)
    bench, sizes = Bench(), []
    tracemalloc.start()
    for lap in range(4):
        bench.read([message(lap, f"car/{lap}/{n}", {"bar": 2.2}) for n in range(1000)], lap)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] < 1.1 * sizes[1]


def test_in_a_crowd_a_real_device_waits_and_loses_no_row():
    bench = Bench()
    bench.read([message(0, f"car/{n}", {"bar": 2.2}) for n in range(CROWD + 50) for _ in range(5)], 0)
    assert not any(bench.ingest.established(f"car/{n}") for n in range(CROWD + 50))
    bench.rows.clear()
    for step in range(25):
        bench.send(10 * step, "fast", {"a": step})
    for step in range(3):
        bench.send(300 + 900 * step, "slow", {"b": step})
    assert bench.values == [{"a": step} for step in range(25)] + [{"b": step} for step in range(3)]
    assert bench.ingest.established("fast") and bench.ingest.established("slow")


def test_a_hard_limit_holds_from_the_first_reading_even_in_a_crowd():
    bench = Bench(streams={"freezer": {"limits": {"temp": {"high": -10}}}})
    bench.read([message(0, f"car/{n}", {"bar": 2.2}) for n in range(CROWD)], 0)
    bench.send(1, "freezer", {"temp": 5})
    assert bench.values[-1] == {"temp": 5}


def test_at_the_limit_only_one_offs_and_long_dead_streams_give_way():
    def run(*names):
        for _ in range(25):
            bench.read([message(bench.now + 1, name, {"a": 1}) for name in names], bench.now + 1)

    bench = Bench(max_streams=2)
    bench.send(0, "car", {"a": 1})
    run("a", "b")
    assert bench.dropped == ["car"]
    run("a", "b", "c")
    assert not bench.ingest.established("c")
    assert bench.ingest.causes["no room for another stream (max_streams)"] == 1
    bench.wait(2 * 86_400)
    run("a", "c")
    assert (bench.dropped, bench.ingest.established("c")) == (["car", "b"], True)


def test_saved_state_that_cannot_be_read_is_left_behind(caplog):
    for state in (b"junk", b"\x92\x63\x80"):
        bench = Bench(state)
        bench.send(0, "t", {"a": 1})
        assert bench.values == [{"a": 1}]
    assert "version 99" in caplog.text


ENVELOPE_KEYS = """value ts time values tags fields name metrics method params src id v q t n bn bt model
rssi mic Messages MessageType Payload Value Body Status node group errors readings resourceName payload
contentType quality propertyValues timestamp end_device_ids uplink_message deviceInfo devEui
object device state online"""
KEYS = st.sampled_from(ENVELOPE_KEYS.split())
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("ua-data")
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5)
)
TOPICS = st.sampled_from(
    ["a/b", "", "/", "a/LWT", "spBv1.0/g/DBIRTH/n/d", "N/1/b/2/c", "v1/gateway/telemetry"]
)


@given(TOPICS, st.binary(max_size=40) | st.text('a=, 1;\\"\n', max_size=20) | JSON.map(json.dumps))
@settings(max_examples=150)
def test_no_payload_crashes_a_decoder_or_gives_a_value_that_is_not_finite(topic, payload):
    bench = Bench()
    bench.read([message(at, topic, payload) for at in range(4)], 60)
    assert not [cause for cause in bench.ingest.causes if "decoder failed" in cause]
    assert all(abs(value) < float("inf") for values in bench.values for value in values.values())
    Bench(bench.ingest.save())
