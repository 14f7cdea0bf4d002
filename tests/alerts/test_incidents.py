import json

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edgeagent.alerts.incidents import Incidents
from tests.simulation import START, calm, made_alert, with_fault, write_csv
from tests.support import edgeagent


def fresh():
    return Incidents(lambda _: None)


def groups(alerts):
    """Each alert's incident, as the number of its first alert."""
    incidents = [alert.incident for alert in alerts]
    return [incidents.index(one) for one in incidents]


def starting_at(*seconds):
    return [made_alert(f"pump-{number}", second) for number, second in enumerate(seconds)]


def test_alerts_within_a_minute_share_an_incident_whatever_the_clock_shows():
    assert groups(fresh().group(starting_at(59, 61, 110, 171, 3600, 3599))) == [0, 0, 0, 3, 4, 4]


def test_a_steady_trickle_is_not_one_endless_incident():
    assert groups(fresh().group(starting_at(*range(0, 600, 50)))) == [0] * 8 + [8] * 4


def test_silences_are_grouped_by_when_the_streams_stopped():
    fast, slow, later = alerts = starting_at(60, 21_000, 21_001)
    onsets = {fast.id: (START, START + 1), slow.id: (START - 600, START + 3000)}
    onsets[later.id] = (START + 20_940, START + 20_941)
    assert groups(fresh().group(alerts, onsets)) == [0, 0, 2]


def test_row_numbers_group_nothing():
    assert groups(fresh().group([replace(alert, started=5) for alert in starting_at(0, 0)])) == [0, 1]


@given(st.lists(st.integers(0, 1500), min_size=1, max_size=30), st.integers(0, 30))
def test_batching_and_a_restart_change_no_incident(seconds, cut):
    alerts, before, after = starting_at(*sorted(seconds)), fresh(), fresh()
    grouped = before.group(alerts[:cut])
    after.restore(before.save())
    assert grouped + [after.group([alert])[0] for alert in alerts[cut:]] == fresh().group(alerts)


def test_detect_groups_files_that_go_wrong_together(tmp_path):
    starts = {"a": 500, "b": 700, "c": 510}
    for seed, (name, start) in enumerate(starts.items()):
        write_csv(tmp_path / name, with_fault(calm(800, seed), start, start + 30))
    printed = edgeagent("detect", *starts, "--json", cwd=tmp_path).stdout.splitlines()
    pairs = {(alert["stream"], alert["incident"]) for alert in map(json.loads, printed)}
    incident = dict(pairs)
    assert len(pairs) == 3 and incident["a"] == incident["c"] != incident["b"]
