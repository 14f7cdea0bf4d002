import numpy as np

from benchmarks.endurance_month import month
from edgeagent.rows import Rows
from edgeagent.store.alerts import read_alerts
from edgeagent.store.database import reading
from edgeagent.store.history import read_history
from tests.daemon.rig import Rig
from tests.simulation import START, calm, cut, with_fault

DAY = 86_400
LABEL = "INSERT INTO labels (stream, alert, verdict, first, last) VALUES (?, ?, 'fault', ?, ?)"


def test_a_range_spans_filed_committed_and_waiting_rows_and_a_new_channel(tmp_path):
    rig, name = Rig(tmp_path), "x'); DROP TABLE history;--/../y"
    rows = calm(30, stream=name)
    rig.feed(cut(rows, 0, 10))
    rig.keeper.save(rig.now, START)
    rig.feed(cut(rows, 10, 20))
    rig.keeper.commit(rig.now, START)
    rig.feed(Rows(name, (*rows.channels, "heat"), rows.times[20:], np.c_[rows.values[20:], np.ones(10)]))
    past = rig.store.history(name, START + 5, START + 24).rows
    np.testing.assert_array_equal(past.columns(rows.channels), rows.values[5:25])
    np.testing.assert_array_equal(past.columns(("heat",))[:, 0], [np.nan] * 15 + [1] * 5)
    with reading(tmp_path) as db:
        assert len(read_history(db, name).rows.times) == 20


def test_a_forgotten_stream_leaves_nothing_and_may_come_back(tmp_path):
    rig = Rig(tmp_path)
    rig.feed(calm(20))
    rig.keeper.save(rig.now, START)
    rig.feed(cut(calm(40), 20))
    rig.keeper.commit(rig.now, START)
    rig.store.forget("pump")
    rig.feed(cut(calm(45), 40))
    rig.crash()
    assert rig.store.history("pump").rows.times.tolist() == [START + row for row in range(40, 45)]


def test_the_cap_takes_from_the_busiest_stream_and_spares_what_is_labelled(tmp_path):
    rig = Rig(tmp_path, storage={"max_mb": 20})
    rig.feed(calm(50, stream="slow"))
    rig.store.queue(LABEL, "fast", None, START + 10, START + 20)
    for part in range(32):
        fast = calm(20_000, stream="fast")
        rig.store.journal.add([fast._replace(times=fast.times + 20_000 * part)], [np.zeros(20_000)])
        rig.keeper.changed.add("fast")
        rig.keeper.save(rig.now, START)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 20e6
    times = rig.store.history("fast").rows.times - START
    assert len(times) < 200_000
    assert {15, 639_999} <= set(times)
    assert len(rig.store.history("slow").rows.times) == 50


def test_age_removes_history_and_closed_alerts_but_no_labelled_or_open_one(tmp_path):
    rig = Rig(tmp_path)
    rows = with_fault(with_fault(calm(700), 400, 420), 500, 520, channel=0, size=-6)
    rig.feed(with_fault(rows, 680, 700, channel=1, size=5))
    labelled, plain, still_open = dict.fromkeys(alert.id for alert in rig.outbox)
    rig.store.queue(LABEL, "pump", labelled, None, None)
    rig.keeper.save(rig.now, START)
    rig.keeper.save(40 * DAY, START)
    assert len(rig.store.history("pump").rows.times) == 0
    assert plain in {alert.id for alert in read_alerts(rig.store.db)}
    rig.keeper.save(500 * DAY, START)
    assert [alert.id for alert in read_alerts(rig.store.db)] == [still_open, labelled]
    assert rig.store.db.execute("SELECT alert FROM labels").fetchall() == [(labelled,)]


def test_a_day_of_a_small_site_stays_under_its_cap(tmp_path):
    assert month(tmp_path, days=2, streams=10, step=1800, max_mb=20)["largest_state_mb"] < 20
