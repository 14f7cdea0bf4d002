import pytest

from edgeagent.errors import InputError
from edgeagent.settings import load_settings, suggestion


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
        ("limits.flow = 30", "limits.flow: expected a table with keys among low, high"),
        ("broker = 'mqtt://plant'", "broker: expected a table with keys among url, username"),
        ("limits.flow.high = 'hot'", "limits.flow.high: Expected `float`"),
        ("[notify.phone]\nseverity = 'bad'", "notify.phone.severity: Invalid"),
        ("topics = 'plant/#'", "topics: expected a list, in square brackets"),
        ("[streams.a]\nignore = 'rssi'", 'streams."a".ignore: expected a list'),
        ("[storage]\nsensitivity = 2", '"storage.sensitivity"; it belongs above the first [table]'),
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


def test_an_empty_path_is_none_and_an_unknown_users_home_is_a_plain_name(load, tmp_path):
    settings = load("state_dir = ''\nmodel = '~no-such-user/m'")
    assert (settings.state_dir, settings.model) == ("", str(tmp_path / "~no-such-user/m"))


def test_a_suggestion_keeps_the_names_spelling_and_stays_short():
    assert suggestion("PLANT/PUMP", ["PLANT/PUMP-3", "x"]) == 'did you mean "PLANT/PUMP-3"?'
    assert len(suggestion("?", (f"plant/pump-{number}" for number in range(10**9)))) <= 400


def test_options_win_over_the_file(load):
    settings = load(
        "detector = 'x'\nname = 'a'\nbroker.username = 'u'", model="m", name=None, broker={"url": "h"}
    )
    assert (settings.detector, settings.model, settings.name) == ("auto", "m", "a")
    assert (settings.broker.url, settings.broker.username) == ("h", "u")
