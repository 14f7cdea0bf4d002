import csv
import io
import json
import subprocess
from datetime import UTC, datetime

import pytest

from edgeagent.alerts.message import Finding, moment
from edgeagent.errors import InputError
from edgeagent.store.search import Search, moment_from, watch_log
from edgeagent.store.store import Store
from tests.simulation import START, made_alert
from tests.support import EDGEAGENT, edgeagent

SCRIPT = "<script>alert(1)</script>"
ALERTS = [
    made_alert("plant/pump", incident="one").resolved(moment(START + 60), "recovered"),
    made_alert("plant/fan", 10, incident="one", kind="silent"),
    made_alert(SCRIPT, 7200, summary="=1+1 is -3", channels=(Finding("=1+1", -3, (-1, None), 1),)),
    made_alert('@cmd\x1b[2J\n;=2"', 9000, severity="critical"),
]


@pytest.fixture
def log(tmp_path):
    """Adds alerts to a log in `tmp_path`, which starts with ALERTS."""
    store = Store(tmp_path)

    def add(*alerts):
        store.outbox.add(alerts, START)
        store.commit()

    add(*ALERTS)
    yield add
    store.close()


@pytest.mark.parametrize(
    ("search", "count", "wanted"),
    [
        (Search(), None, [0, 1, 2, 3]),
        (Search(streams=["plant/+"]), 1, [1]),
        (Search(streams=["plant/pump", SCRIPT]), None, [0, 2]),
        (Search(kind="silent"), None, [1]),
        (Search(severity="critical"), None, [3]),
        (Search(incident="one", state="firing"), None, [1]),
        (Search(since=datetime.fromtimestamp(START + 61, UTC)), None, [1, 2, 3]),
    ],
)
def test_filters(log, tmp_path, search, count, wanted):
    assert next(watch_log(tmp_path, search, count)) == [ALERTS[number] for number in wanted]


def test_since_takes_spans_and_times():
    now = datetime(2027, 1, 4, 12, tzinfo=UTC)
    spans = ("2h", "120 min", "2H", "2 hours", "1h60m")
    for text in (*spans, "2027-01-04 10:00", "2027-01-04t10:00z", "2027-01-04T11:00+01:00"):
        assert moment_from(text, now) == now.replace(hour=10)
    for text in ("04/01/2027", "3 fortnights", "9999999999d"):
        with pytest.raises(InputError, match="--since"):
            moment_from(text, now)


def test_names_stay_text_in_csv(log, tmp_path):
    printed = edgeagent("alerts", "--csv", "--state-dir", tmp_path).stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    keys = ("stream", "channel", "summary", "value", "expected_low", "expected_high")
    assert [rows[2][key] for key in keys] == [SCRIPT, "'=1+1", "'=1+1 is -3", "-3.0", "-1.0", ""]
    assert rows[3]["stream"] == "'@cmd\\x1b[2J\\n;=2\""
    assert (rows[0]["reason"], rows[1]["reason"], len(printed.splitlines())) == ("recovered", "", 5)


def test_the_table_is_aligned_and_no_name_reaches_the_terminal_raw(log, tmp_path):
    heading, *lines = edgeagent("alerts", "--open", "--state-dir", tmp_path).stdout.splitlines()
    assert [line[heading.index("SUMMARY") :] for line in lines] == [alert.summary for alert in ALERTS[1:]]
    assert all(line.isprintable() for line in lines)


def test_follow_prints_each_change_once(log, tmp_path):
    line = [
        EDGEAGENT,
        "alerts",
        "--follow",
        "--json",
        "--limit",
        "1",
        "--stream",
        "plant/#",
        "--state-dir",
        tmp_path,
    ]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as follower:
        try:
            printed = [follower.stdout.readline()]
            changes = [ALERTS[1].resolved(moment(START + 99), "recovered"), made_alert("plant/new")]
            for alert in changes:
                log(made_alert("office"), alert)
                printed.append(follower.stdout.readline())
        finally:
            follower.terminate()
    assert list(map(json.loads, printed)) == [json.loads(one.to_json()) for one in (ALERTS[1], *changes)]


def test_a_shells_wildcard_is_no_empty_list(log, tmp_path):
    done = edgeagent("alerts", "--open", "--stream", "plant/*", "--state-dir", tmp_path, status=2)
    assert "is not a topic filter" in done.stderr


def test_settings_given_before_a_subcommand_are_not_passed_over(tmp_path):
    (config := tmp_path / "agent.toml").touch()
    assert "go after the word test" in edgeagent("alerts", "--config", config, "test", status=2).stderr


def test_a_folder_without_state_is_no_empty_list(tmp_path):
    assert "holds no agent's state" in edgeagent("alerts", "--state-dir", tmp_path, status=2).stderr
