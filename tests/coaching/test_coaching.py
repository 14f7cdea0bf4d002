import numpy as np
import pytest

from edgeagent.coaching.exam import examined_bundle
from edgeagent.coaching.files import FileCoach
from edgeagent.errors import InputError
from edgeagent.models.dataset import Series
from edgeagent.plan import build_engine
from edgeagent.settings import Settings, StreamSettings
from tests.simulation import calm, cut, payloads, with_fault
from tests.support import edgeagent, eventually

QUICK = {"epochs": 2, "batch": 32, "update": False}
WISH = StreamSettings(detector="tta", options=QUICK)


def coached(*pieces):
    engine = build_engine(Settings(name="test", detector="tta", warmup=400, options=QUICK))
    coach = FileCoach(engine, "cpu")
    outcomes = [coach.feed([rows, calm(0, stream="idle")]) for rows in pieces]
    scores = np.concatenate([outcome.scored[0].score for outcome in outcomes])
    return scores, [alert for outcome in outcomes for alert in outcome.alerts]


def test_a_file_trains_at_fixed_rows_and_again_when_the_model_is_stale(caplog):
    caplog.set_level("INFO")
    rows = with_fault(with_fault(calm(2000), 700, 760), 1900, 1950)
    whole, alerts = coached(rows)
    assert [line for line in caplog.messages if "takes over" in line] == [
        "pump: tta takes over, trained on 400 rows",
        "pump: tta takes over, trained on 1600 rows",
    ]
    assert np.isfinite(whole[400:]).all()
    # The second model catches the same fault, so the first one's rows were kept out of its training.
    assert [(alert.detector, alert.state) for alert in alerts] == [("tta", "firing"), ("tta", "resolved")] * 2
    np.testing.assert_allclose(coached(cut(rows, 0, 333), cut(rows, 333, 1700))[0], whole[:1700], 1e-4)


def test_a_model_that_alerts_on_unseen_normal_rows_fails():
    with pytest.raises(InputError, match="raises an alert on normal rows"):
        examined_bundle(Series(with_fault(calm(600), 560, 600)), WISH, "cpu")


def test_a_model_that_is_blind_fails():
    with pytest.raises(InputError, match="misses a gross fault"):
        examined_bundle(Series(with_fault(calm(600), 450, 460, size=30)), WISH, "cpu")


def test_a_detector_that_needs_a_source_is_refused():
    with pytest.raises(InputError, match="learns from another machine"):
        build_engine(Settings(detector="contextda"))


@pytest.fixture
def start(broker, listener, start_agent, tmp_path):
    def start(extra=""):
        (tmp_path / "agent.toml").write_text(
            f"detector = 'tta'\nwarmup = 400\nstate_dir = 'state'\n{extra}\n"
            "[options]\nepochs = 2\nbatch = 32\nupdate = false"
        )
        agent = start_agent(broker.url, "--config", tmp_path / "agent.toml")
        listener.await_status(state="online", received=0)
        return agent

    return start


def publish(listener, rows):
    for payload in payloads(rows):
        listener.publish("pump", payload)


def test_the_daemon_trains_from_its_history_and_keeps_the_model(start, listener, tmp_path):
    rows, agent = with_fault(calm(600), 550, 600), start()
    publish(listener, cut(rows, 0, 450))
    listener.await_status(trained=1, scored=50)
    assert [state["detector"] for state in listener.heard("streams/pump")][-2:] == ["baseline", "tta"]
    assert edgeagent("bundle", "status", "--state-dir", tmp_path / "state").stdout.splitlines() == [
        "live: no stream is judged by a bundle",
        "trained on the device: 1 model",
    ]
    assert agent.stop() == 0
    start()
    publish(listener, cut(rows, 450))
    assert eventually(listener.alerts)[0]["detector"] == "tta"
    listener.await_status(trained=1, scored=150, training=None)


def test_a_trained_model_follows_a_rename_and_gives_way_to_learn(start, listener, tmp_path):
    config, agent = ("--config", tmp_path / "agent.toml", "--name", "test"), start()
    publish(listener, rows := calm(450))
    listener.await_status(trained=1, scored=50)
    bundle = listener.heard("streams/pump")[-1]["bundle"]
    edgeagent("stream", "rename", "pump", "spare", *config)
    assert agent.stop() == 0
    listener.messages.clear()
    start("training.least_free_mb = 1_000_000_000")
    assert eventually(lambda: listener.heard("streams/spare"))[-1]["bundle"] == bundle
    lines = [",".join(map(str, row.values())) for row in payloads(rows)]
    (export := tmp_path / "export.csv").write_text("\n".join([",".join(["time", *rows.channels]), *lines]))
    edgeagent("learn", export, "--stream", "spare", *config)
    eventually(lambda: listener.heard("streams/spare")[-1]["detector"] == "baseline")
    assert not list(tmp_path.glob("state/learned/*.bundle"))


def test_training_is_skipped_visibly_when_memory_is_short(start, listener):
    start("training.least_free_mb = 1_000_000_000")
    publish(listener, calm(450))
    eventually(lambda: "training is skipped" in str(listener.heard("status")[-1]["problems"]))
    assert listener.heard("streams/pump")[-1]["state"] == "ok"
