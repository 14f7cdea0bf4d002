from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st

from edgeagent.mqtt.topics import Topics, escaped
from tests.support import eventually


@given(st.text())
def test_an_escaped_name_reads_back(name):
    assert unquote(escaped(name)) == name
    assert set(escaped(name)).isdisjoint("+#\0\n")


def test_slashes_and_letters_stay():
    assert Topics("a/b").alerts("plant/Kühler 1/50%+#") == "edgeagent/a%2Fb/alerts/plant/Kühler 1/50%25%2B%23"


def test_mosquitto_accepts_the_worst_names(listener):
    names = ["a\0b", "a\nb\x7f\x85", "\uffff\ufeff", "\ud800", "x/" * 400, "é" * 70_000, "é" * 70_001]
    for name in names:
        listener.publish(Topics("test").alerts(name), "1")
    eventually(lambda: len({topic for topic, _ in listener.messages}) == len(names))
