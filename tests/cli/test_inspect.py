import json
import subprocess

import pytest
from typer.testing import CliRunner

from edgeagent.cli import app
from tests.ingest.traffic import cases
from tests.support import EDGEAGENT, edgeagent


def write(path, messages):
    path.write_text("".join(f"{json.dumps(message)}\n" for message in messages))
    return path


def in_order(readings):
    return sorted(readings, key=lambda one: (one["stream"], one["channel"], one["time"] or 0, one["value"]))


def test_every_case_gives_exactly_its_readings(shared, tmp_path):
    for case in cases(shared):
        path = write(tmp_path / "messages.jsonl", case["messages"])
        result = CliRunner().invoke(app, ["inspect", "--input", str(path), "--json"], catch_exceptions=False)
        found = in_order(map(json.loads, result.stdout.splitlines()))
        assert found == [pytest.approx(one, abs=1e-4) for one in in_order(case["readings"])], case["name"]


def test_the_report_shows_rates_last_values_and_what_was_left_out(tmp_path):
    messages = [
        *({"topic": "pump", "payload": {"bar": at, "seq": at}, "arrival": 10 * at} for at in range(4)),
        {"topic": "pump/set", "payload": "1"},
        {"topic": "odd\x1b[2J", "payload": "{"},
        {"topic": "$SYS/load", "payload": "1"},
    ]
    shown = edgeagent("inspect", "--input", write(tmp_path / "m.jsonl", messages)).stdout
    assert " ".join(shown.split()) == (
        "7 messages, 1 stream pump (JSON; arrival times) bar 3 4 readings, every 10 s Left out "
        "a $ topic, about the broker or the device $SYS/load a command pump/set a sequence number pump: seq "
        "bad JSON odd\\x1b[2J"
    )


def test_a_topic_filter_applies_to_a_file_too(tmp_path):
    path = write(tmp_path / "m.jsonl", [{"topic": topic, "payload": "1"} for topic in ("a/x", "b/x")])
    shown = edgeagent("inspect", "--input", path, "--topic", "b/#", "--json").stdout
    assert json.loads(shown) == {"stream": "b", "channel": "x", "value": 1, "time": None}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"topic": "a", "payload": "1"}\ntime,value\n', "line 2"),
        ('{"topic": "a"}\n', 'no "payload"'),
        ('{"edgeagent_recording": 7}\n', "version 7"),
    ],
)
def test_a_bad_input_file_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "m.jsonl").write_text(text)
    assert cause in edgeagent("inspect", "--input", path, status=2).stderr


def test_it_listens_to_a_broker_until_it_is_stopped(broker, listener):
    line = [EDGEAGENT, "inspect", "--broker", broker.url, "--json", "--seconds", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "listening" in process.stderr.readline()
            listener.publish("tank/level", "2.5 m")
            assert json.loads(process.stdout.readline())["value"] == 2.5
        finally:
            process.terminate()
    assert process.returncode == 0
