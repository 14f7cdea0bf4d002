import json
import os
import runpy

import numpy as np
import pytest

from edgeagent.errors import InputError
from edgeagent.evaluation.cases import read_cases
from edgeagent.evaluation.contenders import Lessons, contenders
from edgeagent.evaluation.results import evaluate
from edgeagent.evaluation.table import as_text
from edgeagent.files import ReadOptions
from edgeagent.models.bundling import export
from edgeagent.models.dataset import Series
from edgeagent.models.training import train
from edgeagent.registry import detector_named
from edgeagent.settings import Settings
from tests.support import EDGEAGENT, edgeagent

SETTINGS = Settings(warmup=400)


def evaluated(paths, detectors=(), models=(), options=None, settings=SETTINGS, causes=None, **reading):
    chosen = contenders(settings, detectors, models, options or {})
    return evaluate(chosen, *read_cases(paths, settings, ReadOptions(**reading), causes), Lessons())


@pytest.mark.parametrize("suite", ["skab", "smd", "pump"])
def test_agrees_with_the_outside_yardstick(suite, shared, save, monkeypatch):
    monkeypatch.setenv("PATH", f"{EDGEAGENT.parent}{os.pathsep}{os.environ['PATH']}")
    yardstick = runpy.run_path(str(shared / "yardstick.py"))
    series = (yardstick["LABELLED"] | yardstick["HEALTHY"])[suite]()
    if suite == "smd":  # the one suite with causes: its second half, after a shorter warm-up
        one = series[0]
        half = len(one.label) // 2
        series = [type(one)(one.table.tail(half + 2000), 2000, one.label[-half:], one.cause[-half:])]
    options = ["--warmup", series[0].warmup] if series[0].warmup else []
    paths = []
    for number, one in enumerate(series):
        before = (len(one.table) - len(one.label), 0)
        marks = {"anomaly": one.label}
        if one.cause is not None:
            marks |= {f"cause_sensor_{index}": own for index, own in enumerate(one.cause.T)}
            options += ["--causes", "cause_"]
        columns = {name: np.pad(own.astype(int), before) for name, own in marks.items()}
        paths.append(save(one.table.assign(**columns), f"{number}.csv"))

    theirs = yardstick["measure"](series, yardstick["detect"](series, ["--detector", "baseline"]))
    printed = edgeagent("evaluate", *paths, "--detector", "baseline", "--json", *options).stdout
    ours = json.loads(printed)["detectors"][0]["figures"]
    assert {key: ours[key] for key in theirs} == pytest.approx(
        {key: None if np.isnan(value) else value for key, value in theirs.items()}, abs=1e-5
    )
    assert (ours["blame"] is not None) == (suite == "smd")


def test_prints_the_trivial_rules_beside_the_detector_and_outlives_a_bad_file(pump, save, tmp_path):
    files = [save(pump()), save(pump(200), "short.csv"), tmp_path / "absent.csv"]
    done = edgeagent("evaluate", *files, "--warmup", 400, "--report", tmp_path / "page.html", status=2)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["auto", "EWMA", "chart", "always", "alerting"] in lines
    assert ["caught", "100.0%", "100.0%", "100.0%"] in [line[:4] for line in lines]
    for text in (done.stderr, (tmp_path / "page.html").read_text()):
        assert "short.csv: nothing to measure: 200 rows" in text
        assert "absent.csv: No such file" in text


@pytest.mark.parametrize(("option", "cause"), [("--report", "overwrite"), ("--source", "see the labels")])
def test_refuses_to_use_a_measured_file_twice(option, cause, pump, save):
    path = save(pump())
    assert cause in edgeagent("evaluate", path, option, path, status=2).stderr


def test_without_labels_it_counts_alerts_per_day(pump, save):
    evaluation = evaluated([save(pump(400 + 1441).drop(columns="anomaly"))])
    figures = evaluation.results[0].figures
    assert (figures.alerts_per_day, figures.false_alerts) == (1, None)
    assert "false_alerts" not in as_text(evaluation)


@pytest.mark.parametrize(("column", "blame"), [("Cause_Flow", 1), ("cause_current", 0)])
def test_causes_are_checked_and_never_scored(column, blame, pump, save):
    table = pump()
    path = save(table.assign(**{column: table.anomaly}))
    evaluation = evaluated([path], causes="cause_", include=("flow", "current"))
    assert evaluation.cases[0].rows.channels == ("flow", "current")
    assert [result.figures.blame for result in evaluation.results] == [blame, blame, None]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"label": "broken"}, "no file has that column"),
        ({"causes": "why_"}, "no column"),
        ({"detectors": ["tta"], "settings": Settings()}, "--warmup"),
        ({"detectors": ["tta"], "options": {"epoch": "1"}}, 'did you mean "epochs"'),
        ({"detectors": ["tta"], "options": {"epochs": "many"}}, "tta.epochs"),
    ],
)
def test_mistakes_are_named(mistake, message, pump, save):
    with pytest.raises(InputError, match=message):
        evaluated([save(pump())], **mistake)


def test_a_detector_by_name_is_trained_on_the_warm_up_alone(pump, save, tmp_path):
    path, other = save(pump()), save(pump().drop(columns="current"), "other.csv")
    [case], _ = read_cases([path], SETTINGS, ReadOptions(), None)
    bundle = tmp_path / "pump.bundle"
    export(train("tta", [Series(case.rows).cut(slice(400))], {"epochs": 1})).write(bundle)

    by_name = evaluated([path], ["baseline", "tta"], options={"tta.epochs": "1"}).results[1]
    given = evaluated([path, other], models=[str(bundle)])
    np.testing.assert_allclose(by_name.runs[path].score, given.results[0].runs[path].score, rtol=1e-4)
    assert by_name.figures.caught == 1
    assert given.exit_status == 2
    assert given.problems[0].endswith("missing: current")
    assert "measured on only 1 of the 2 streams" in as_text(given)


def test_a_bundle_is_not_measured_at_a_pace_that_detect_refuses(pump, save, pump_bundle):
    evaluation = evaluated([save(pump())], models=[pump_bundle], options={"update": "false"})
    assert (evaluation.exit_status, evaluation.results[0].figures.caught) == (2, None)
    assert "needs a row every 1 s, and these come every 60 s" in evaluation.problems[0]


def test_a_table_that_names_a_trained_detector_is_not_measured_as_its_stand_in(pump, save, caplog):
    caplog.set_level("INFO")
    settings = Settings(warmup=600, streams={"#": {"detector": "tta", "options": {"epochs": 2}}})
    evaluation = evaluated([save(pump(1000, slice(900, 950)))], settings=settings)
    assert "tta takes over" in caplog.text
    assert evaluation.results[0].figures.caught == 1


def test_a_detector_that_fails_gets_no_figures(pump, save, monkeypatch):
    monkeypatch.setattr(detector_named("baseline"), "score", lambda *_: 1 / 0)
    evaluation = evaluated([save(pump())], ["baseline"])
    assert (evaluation.exit_status, evaluation.results[0].figures.caught) == (1, None)
    assert "ZeroDivisionError" in evaluation.problems[0]
