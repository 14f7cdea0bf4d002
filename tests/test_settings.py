import pytest

from edgeagent.errors import InputError
from edgeagent.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def load(text, **overrides):
        (tmp_path / "agent.toml").write_text(text)
        return load_settings(tmp_path / "agent.toml", **overrides)

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("warmpu = 3", 'agent.toml: unknown key "warmpu"; did you mean "warmup"?'),
        ("[broker]\nusernam = 'a'", 'unknown key "broker.usernam"; did you mean "username"?'),
        ("[streams.'a/#']\nlimits.t.hihg = 1", 'limits.t.hihg"; did you mean "high"?'),
        ("sensitivity = -1", "sensitivity: Expected `float` > 0"),
        ("limits.t = {low = 2, high = 1}", "low is above high"),
        ("topics = ['a/#/b']", "is not a topic filter"),
        ("detector = 'tta'\nmodel = 'm'", "not both"),
        ("[streams.'plant/*']", "is not a topic filter"),
        ("warmup = 9999999999", "warmup: Expected"),
        ("name = ", "Invalid value"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert message in str(refusal.value)


def test_later_tables_win_and_paths_start_from_the_file(load, tmp_path):
    settings = load("warmup = 5\n[streams.'a/#']\nmodel = 'm'\nwarmup = 6\n[streams.'a/b']\ndetector = 'x'")
    chosen = [
        (stream.detector, stream.model, stream.warmup)
        for stream in map(settings.for_stream, ["z", "a/z", "a/b"])
    ]
    assert chosen == [("auto", None, 5), ("auto", str(tmp_path / "m"), 6), ("x", None, 6)]


def test_options_win_over_the_file(load):
    settings = load(
        "detector = 'x'\nname = 'a'\nbroker.username = 'u'", model="m", name=None, broker={"url": "h"}
    )
    assert (settings.detector, settings.model, settings.name) == ("auto", "m", "a")
    assert (settings.broker.url, settings.broker.username) == ("h", "u")
