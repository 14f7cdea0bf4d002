"""The installed command, and the agent that takes up its work."""

import json

import numpy as np

from edgeagent.cli import app
from edgeagent.priming import handover
from edgeagent.rows import Rows
from edgeagent.service import install
from edgeagent.store.database import reading
from edgeagent.store.history import read_history
from tests.simulation import CHANNELS, calm, cut, detect, payloads, with_fault, write_csv
from tests.support import edgeagent


def publish(listener, *runs):
    for rows in runs:
        for payload in payloads(rows):
            listener.publish(rows.stream, payload)


def test_primed_with_two_files_an_agent_scores_the_third_from_its_first_row(
    shared, broker, listener, start_agent, tmp_path
):
    first, second, third = (
        shared / f"data/occupancy/data{name}.txt" for name in ("test", "training", "test2")
    )
    own = ["--ignore", "Occupancy", "--state-dir", tmp_path / "state"]
    edgeagent("learn", second, first, "--stream", "office", "--name", "test", *own)
    start_agent(broker.url, *own)
    listener.await_status(state="online")
    edgeagent("replay", third, "--topic", "office", "--broker", broker.url, "--speed", 0)
    listener.await_status(received=9752, scored=9752)
    assert "learning" not in {state["state"] for state in listener.heard("streams/office")}


def test_a_running_agent_takes_it_up_and_keeps_all_else(broker, listener, start_agent, tmp_path):
    """Pump 1 has been heard for a while; pump 2 has an alert open, and is in no export."""
    primed, other = (
        with_fault(calm(1200, 1, "pump-1"), 1150, 1200),
        with_fault(calm(500, 2, "pump-2"), 400, 470),
    )
    state = ["--state-dir", tmp_path / "state"]
    start_agent(broker.url, *state)
    listener.await_status(state="online")
    publish(listener, cut(primed, 1000, 1100), cut(other, 0, 450))
    scored = listener.await_status(received=550)["scored"]
    export = write_csv(tmp_path / "export.csv", cut(primed, 0, 1050)._replace(channels=("FT1", "IT1", "VT1")))
    (tags := tmp_path / "map.csv").write_text("tag,stream,channel\nft1,pump-1,Flow\nIT1,pump-1,amps\n")
    assert "pump-1 has no channel amps" in edgeagent("learn", export, "--map", tags, *state, status=2).stderr
    tags.write_text("tag,stream,channel\nft1,pump-1,Flow\nIT1,pump-1,current\nVT1,pump-1,vibration\n")
    assert "has taken this up" in edgeagent("learn", export, "--map", tags, *state).stderr
    publish(listener, cut(primed, 1100), cut(other, 450))
    listener.await_status(received=700, scored=scored + 150)
    for rows in (primed, other):
        told = [(one["started"], one["ended"], one["score"]) for one in listener.alerts(rows.stream)]
        assert told == [(one.started, one.ended, one.score) for one in detect(rows).alerts] != []
    with reading(tmp_path / "state") as db:
        np.testing.assert_array_equal(read_history(db, "pump-1").rows.times[:1100], primed.times[:1100])


def test_a_preview_of_a_wide_table_shows_alerts_but_for_skipped_periods(tmp_path):
    pumps = [with_fault(with_fault(calm(900, seed, step=60), 480, 500), 720, 740) for seed in (1, 2)]
    tags = tuple(f"P{number}.{name}" for number in (1, 2) for name in CHANNELS)
    write_csv(tmp_path / "wide.csv", Rows("", tags, pumps[0].times, np.hstack([one.values for one in pumps])))
    lines = [f"{tag};pump-{tag[1]};{tag[3:]}" for tag in (*tags, "P3.flow")]
    (tmp_path / "map.csv").write_text("\r\n".join(["Our tags", "", "Tag;Stream;Channel", *lines, ";;"]))
    skip = "pump-2=2026-01-01 07:50..2026-01-01 08:30"
    options = ["--map", "map.csv", "--skip", skip, "--preview", "--json", "--state-dir", "state"]
    done = edgeagent("learn", "wide.csv", *options, cwd=tmp_path)
    fired = {(one["stream"], one["started"][11:13]) for one in map(json.loads, done.stdout.splitlines())}
    assert fired == {("pump-1", "08"), ("pump-1", "12"), ("pump-2", "12")}
    assert "860 rows learned, 40 left out; alerts: 1" in done.stderr
    assert "no file has these tags of the map: P3.flow" in done.stderr
    assert not list((tmp_path / "state").iterdir())


def test_the_services_settings_file_has_the_services_state_primed(tmp_path, monkeypatch):
    (config := tmp_path / "agent.toml").touch()
    monkeypatch.setattr(install, "SETTINGS", config)
    monkeypatch.setattr(install, "STATE", tmp_path / "service")
    export = write_csv(tmp_path / "export.csv", calm(400))
    app(["learn", str(export), "--stream", "pump", "--config", str(config)], standalone_mode=False)
    assert handover.waiting(tmp_path / "service")


def test_one_bad_file_leaves_the_state_alone(tmp_path):
    write_csv(tmp_path / "good.csv", calm(400))
    (tmp_path / "bad.csv").write_text("flow\n1\n2\n")
    options = ["--stream", "plant/{file}", "--state-dir", "state"]
    done = edgeagent("learn", "good.csv", "bad.csv", *options, cwd=tmp_path, status=2)
    assert "bad.csv: history needs dates" in done.stderr
    assert not list((tmp_path / "state").iterdir())
