"""Values that bring their own name, keys that may be a time, and channels that a message lacks."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from edgeagent.ingest.reader import Reader
from tests.ingest.traffic import EPOCH, Bench, Site, message, readings

LACKING = "row with a missing channel"


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        *[
            ({key: "temp", "value": 2}, {"temp": 2})
            for key in ("name", "Sensor", "tag", "metric", "key", "type")
        ],
        ({"sensor": "top", "type": "temp", "val": 2, "unit": "C", "max": 9}, {"top.temp": 2}),
        ({"name": "temp", "type": "Float", "value": 2, "battery": 9}, {"temp": 2, "temp.battery": 9}),
        ({"register": 40001, "value": 2, "signal": 3}, {"register40001": 2, "register40001.signal": 3}),
        ([{"tag": "a", "v": 1, "q": True}, {"tag": "b", "v": 0, "q": False}], {"a": 1}),
        ({"d": [{"name": f"n{at}", "value": at} for at in range(20)]}, {f"d.n{at}": at for at in range(20)}),
        ({"d": [{"sensor_id": "a", "value": 1}]}, {"d.a": 1}),
        ({"d": {"name": "a", "value": 1}}, {"d.a": 1}),
        ({"n": "temp", "u": "Cel", "v": 3}, {"temp": 3}),
        ({"name": "uptime", "value": 1}, {}),
        ({"name": "meter", "v": 230, "i": 2}, {"v": 230, "i": 2}),
        ({"id": "5f0c", "value": 1}, {"value": 1}),
        ({"t": 21.5}, {"t": 21.5}),
        ({"t": 1798761600, "dt": 1798761600000, "wh": 1798761600}, {"wh": 1798761600}),
    ],
)
def test_a_payload_gives_these_channels(payload, expected):
    assert readings("x", payload) == {("x", channel): value for channel, value in expected.items()}


def test_named_values_make_rows_and_take_the_short_cut(monkeypatch):
    bench = Bench()
    for at in range(10):
        if at == 5:
            monkeypatch.delattr(Reader, "decode")
        bench.send(at, "x", {"name": "temp", "value": at, "unit": "C", "t": EPOCH + at})
        bench.send(at + 0.01, "x", {"name": "hum", "value": 60 + at, "unit": "%", "t": EPOCH + at})
    assert bench.values == [{"temp": at, "hum": 60 + at} for at in range(10)]


def test_a_clock_that_is_set_later_is_no_reading():
    bench = Bench()
    for at in range(8):
        bench.send(at, "x", {"t": at + EPOCH * (at > 5), "a": 1})
    assert bench.values[5:] == [{"t": 5, "a": 1}, {"a": 1}, {"a": 1}]


@settings(derandomize=True, max_examples=25, deadline=None, phases=[Phase.generate])
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "name": st.sampled_from(["a", "a", "b", "b", "float", "seq", "", 3, None]),
                "value": st.sampled_from([1, 2.5, 3, "4 V", None]),
                "q": st.sampled_from([True, True, True, False]),
                "t": st.sampled_from([EPOCH, EPOCH + 1, EPOCH + 2, 21.5]),
                "device": st.sampled_from(["m", "n"]),
            }
        ),
        min_size=30,
        max_size=60,
    )
)
def test_the_short_cut_changes_no_row(payloads):
    short, long = Bench(), Bench()
    for at, payload in enumerate(payloads):
        short.send(at, "x", payload)
        long.ingest._reader.routes.clear()
        long.send(at, "x", payload)
    assert short.rows == long.rows


def test_only_a_message_that_lacks_a_usual_channel_is_counted():
    site, traffic = Site(), []
    for at in range(60):
        traffic.append(message(at, "apart/fast", at % 7))
        traffic += [message(at, "apart/slow", at)] * (at % 10 == 0)
        traffic.append(message(at, "extra", {"a": at, "b": at} | ({"battery": 9} if at % 10 == 5 else {})))
    site.run(traffic)
    assert LACKING not in site.pipeline.status()["causes"]
    site.run([message(60, "extra", {"a": 1}), message(61, "extra", '{"a": 1, "b": NaN}')])
    assert site.pipeline.status()["causes"][LACKING] == 2
