"""Restarts, crashes and changes of detector, on a fake clock with the real store."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edgeagent.daemon import keeper
from edgeagent.store.store import Store
from tests.daemon.rig import Rig, essence
from tests.simulation import START, calm, cut, detect, with_fault

ROWS = with_fault(with_fault(calm(700), 400, 440), 600, 630, channel=0, size=-6)


@settings(max_examples=12)
@example([(251, "crash")])  # one row is only in the spool, and older ones come again
@given(st.lists(st.tuples(st.integers(1, 699), st.sampled_from(["crash", "save", "stop"])), max_size=5))
def test_interruptions_and_redeliveries_change_no_score_and_no_alert(tmp_path_factory, events):
    rig, done = Rig(tmp_path_factory.mktemp("state")), 0
    for row, event in sorted(events):
        rig.feed(cut(ROWS, max(done - 15, 0), row))
        done = row
        if event == "save":
            rig.keeper.save(rig.now, START)
        elif event == "stop":
            rig.stop()
            rig.start()
        else:
            rig.crash()
    rig.feed(cut(ROWS, max(done - 15, 0)))
    alone, past = detect(ROWS), rig.store.history("pump")
    assert len(alone.alerts) >= 4
    assert essence(rig.outbox) == essence(alone.alerts)
    np.testing.assert_array_equal(past.rows.values, ROWS.values)
    np.testing.assert_allclose(past.scores, alone.scored[0].score, rtol=1e-4)


def test_a_crash_in_the_middle_of_a_sweep_loses_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "STREAMS_PER_COMMIT", 1)
    monkeypatch.setattr(keeper, "SWEEP_SECONDS", 100)
    rig, runs = Rig(tmp_path), [ROWS._replace(stream=f"pump-{number}") for number in range(4)]
    for start in range(0, 700, 140):
        rig.feed(*(cut(rows, start, start + 140) for rows in runs), per_step=80)
        rig.crash()
    assert sorted(essence(rig.outbox), key=str) == sorted(essence(detect(*runs).alerts), key=str)
    for rows in runs:
        np.testing.assert_array_equal(rig.store.history(rows.stream).rows.times, rows.times)


def test_a_commit_does_not_drop_messages_that_are_acknowledged_but_not_yet_scored(tmp_path):
    rig = Rig(tmp_path)
    rig.take([("tank", b'{"level": 1}', False, 0.0)], 0)
    rig.take([("tank", b'{"level": 2}', False, 1.0)], 1)
    rig.store.spool.write([("tank", b'{"level": 3}', False, 1.0)], START)
    rig.keeper.commit(1, START)
    rig.store.close()
    early = Store(tmp_path)  # as when something is committed before recovery
    early.commit()
    early.close()
    rig.start()
    assert rig.store.history("tank").rows.values[:, 0].tolist() == [1, 2, 3]


def test_messages_that_crash_the_agent_do_not_crash_its_next_start(tmp_path, monkeypatch, caplog):
    rig = Rig(tmp_path)
    rig.store.spool.write([("tank", b'{"level": 1}', False, 0.0)], START)
    monkeypatch.setattr(type(rig.pipeline), "step", lambda *_, **__: 1 / 0)
    rig.crash()
    assert "skipped 1 message from before the restart" in caplog.text


def test_equal_readings_without_a_time_are_never_merged(tmp_path):
    rig = Rig(tmp_path)
    for second in range(6):
        rig.take([("door", b'{"open": 1}', False, second + part / 10) for part in range(2)], second + 0.5)
        rig.crash()
    assert len(rig.store.history("door").rows.times) == 12


def test_a_silence_stays_one_alert_over_a_crash_and_resolves(tmp_path):
    rig = Rig(tmp_path)
    rig.feed(calm(100))
    rig.keeper.save(rig.now, START)
    rig.now = 150
    rig.crash()  # so that ingest's state is not saved with the alert
    rig.keeper._is_ingest_due = lambda _: False
    for now in (151, 152, 153, 400):
        rig.take([], now)
    rig.crash()
    assert rig.state()["state"] == "silent"
    rig.feed(cut(calm(420), 410))
    assert [(alert.kind, alert.state) for alert in rig.outbox] == [
        ("silent", "firing"),
        ("silent", "resolved"),
    ]
    assert len({alert.id for alert in rig.outbox}) == 1


def test_an_alert_that_new_settings_would_not_have_raised_is_still_resolved(tmp_path):
    rig = Rig(tmp_path)
    rig.feed(cut(ROWS, 0, 420))
    rig.crash(sensitivity=0.001)
    assert (rig.outbox[-1].id, rig.outbox[-1].reason) == (rig.outbox[0].id, "cleared")
    assert rig.state()["state"] == "ok"


def test_another_detector_learns_from_history_and_leaves_the_firsts_state(tmp_path, pump_bundle, caplog):
    rig, model = Rig(tmp_path), {"model": pump_bundle, "options": {"update": False}, "warmup": 200}
    rig.feed(cut(ROWS, 0, 350))
    rig.stop()
    rig.start(**model)
    assert (rig.state()["state"], rig.state()["detector"]) == ("ok", "tta")
    rig.feed(cut(ROWS, 350, 380))
    rig.stop()
    caplog.clear()
    rig.start()
    assert rig.pipeline.engine.rows_seen(rig.pipeline.engine.streams["pump"]) == 350
    assert not caplog.text


@pytest.mark.parametrize(
    "spoil", [lambda state: state[:-9] + b"123456789", lambda _: b"", lambda _: b"\x93\x02\x00\xc4\x00"]
)
def test_a_snapshot_that_cannot_be_used_is_rebuilt_from_history(tmp_path, spoil, caplog):
    rig = Rig(tmp_path)
    rig.feed(cut(ROWS, 0, 350))
    rig.keeper.save(rig.now, START)
    (state,) = rig.store.db.execute("SELECT state FROM snapshots").fetchone()
    rig.store.commit(lambda db: db.execute("UPDATE snapshots SET state = ?", (spoil(state),)))
    rig.crash()
    assert "1 stream will learn from stored history" in caplog.text
    rig.feed(cut(ROWS, 350))
    assert essence(rig.outbox) == essence(detect(ROWS).alerts)


def test_an_idle_agent_commits_nothing(tmp_path):
    rig = Rig(tmp_path)
    rig.take([("door", b'{"open": 1}', False, 0.0)], 0)
    rig.take([], 60)
    batch = rig.store.batch
    for now in range(61, 3000, 10):
        rig.take([], now)
    assert rig.store.batch == batch
