"""The settings file means the same for a recording as for the agent."""

import json

import pytest

from edgeagent.errors import InputError
from edgeagent.files import ReadOptions
from edgeagent.offline.series import read_chosen
from edgeagent.settings import Settings
from tests.support import edgeagent

SETTINGS = """
[streams."plant/#"]
limits = { "te*" = { high = 80 }, tmep = { high = 1 } }
[streams."plant/oven"]
limits = { bar = { high = 9 } }
ignore = ["spare"]
[streams."press/+"]
join = "press"
limits = { "oil.temp" = { high = 80 } }
"""


@pytest.fixture
def recording(tmp_path):
    lines = [
        {"topic": topic, "payload": {"temp": 20 if row < 25 else 99, "bar": 3, "spare": 1}, "arrival": row}
        for row in range(30)
        for topic in ("plant/oven", "press/oil", "yard/shed")
    ]
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "s.toml").write_text(SETTINGS)
    return tmp_path / "r.jsonl"


def test_limits_and_joins_hold_for_a_recording(recording):
    done = edgeagent("detect", "r.jsonl", "--config", "s.toml", "--json", cwd=recording.parent)
    alerts = map(json.loads, done.stdout.splitlines())
    assert {(alert["stream"], alert["channels"][0]["name"]) for alert in alerts} == {
        ("r.jsonl/plant/oven", "temp"),
        ("r.jsonl/press", "oil.temp"),
    }
    assert done.stderr.count("matches no channel") == done.stderr.count('limit of "tmep"') == 1


def test_training_reads_the_chosen_device_as_the_settings_say(recording):
    settings = Settings(streams={"plant/oven": {"ignore": ["spare"]}})
    (oven,) = read_chosen([str(recording)], settings, ReadOptions(), "plant/+")
    assert oven.rows.channels == ("temp", "bar")
    with pytest.raises(InputError, match="matches none of plant/oven"):
        read_chosen([str(recording)], settings, ReadOptions(), "oven")


def test_scores_never_replace_the_settings(recording):
    edgeagent("detect", "r.jsonl", "--config", "s.toml", "--scores", "s.toml", status=2, cwd=recording.parent)
    assert (recording.parent / "s.toml").read_text() == SETTINGS
