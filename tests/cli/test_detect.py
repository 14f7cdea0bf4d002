import csv
import json

import pytest

from tests.simulation import calm, with_fault, write_csv
from tests.support import edgeagent

FIELDS = "schema id incident agent stream kind state severity score detector started ended summary channels"


@pytest.fixture
def pump(tmp_path):
    return write_csv(tmp_path / "pump.csv", with_fault(calm(700), 600, 650))


def test_json_and_scores_follow_the_contract(pump, tmp_path):
    (tmp_path / "plain.csv").write_text("level\n" + "1.5\n2.5\n" * 201)
    done = edgeagent(
        "detect", "pump.csv", "./plain.csv", "--json", "--warmup", 400, "--scores", "s.csv", cwd=tmp_path
    )
    fired, *_, resolved = map(json.loads, done.stdout.splitlines())
    assert list(fired) == FIELDS.split()
    assert list(resolved) == [*FIELDS.split(), "reason"]
    header, *lines = csv.reader((tmp_path / "s.csv").read_text().splitlines())
    assert header == ["stream", "time", "score", "alerting"]
    assert len(lines) == 1102
    assert lines[0] == ["pump.csv", "2026-01-01T00:00:00Z", "", "0"]
    assert lines[700] == ["./plain.csv", "0", "", "0"]
    assert [bool(line[2]) for line in lines[399:401]] == [False, True]
    assert next(line[1] for line in lines if line[3] == "1") == fired["started"]


def test_a_bad_file_is_named_and_the_others_are_scored(pump):
    done = edgeagent("detect", "absent.csv", pump, status=2)
    assert "absent.csv: No such file" in done.stderr
    assert "vibration is" in done.stdout


def test_a_file_shorter_than_the_warm_up_is_not_passed_as_healthy(pump):
    assert "nothing was scored" in edgeagent("detect", pump, "--warmup", 900).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--detector", "basline"], 'did you mean "baseline"?'),
        (["--model", "pump.csv"], "not a bundle"),
        (["--scores", "pump.csv"], "would overwrite an input file"),
        (["--device", "cuda"], "CUDA was asked for"),
    ],
)
def test_a_refusal_names_its_cause(pump, arguments, message):
    assert message in edgeagent("detect", pump, *arguments, status=2, cwd=pump.parent).stderr


def test_a_file_without_the_models_channels_is_refused(pump, pump_bundle):
    done = edgeagent(
        "detect", pump, "--model", pump_bundle, "--set", "update=false", "--ignore", "flow", status=2
    )
    assert "missing: flow" in done.stderr


def test_a_note_that_many_files_share_is_counted(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.csv").write_text("level\n" + "1.5\n2.5\n" * 160)
    notes = edgeagent("detect", *sorted(tmp_path.iterdir())).stderr
    assert notes.count("sensors: level") == 6
    assert "3 more files: no dates" in notes
