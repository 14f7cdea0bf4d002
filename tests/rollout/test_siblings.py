import pytest

from edgeagent.errors import InputError
from edgeagent.files import ReadOptions
from edgeagent.models.stored import stored_series
from tests.simulation import calm, cut, with_fault


def test_a_confirmed_fault_on_one_pump_trains_a_model_for_a_new_one(gateway, tmp_path):
    old = with_fault(with_fault(calm(900, 1, "plant/pump-1"), 500, 580), 750, 780, channel=0, size=9)
    new = with_fault(calm(600, 2, "plant/pump-2"), 500, 600)
    new = new._replace(values=3 * new.values + 5)
    train = ["train", "contextda", "--stream", new.stream, "--source-stream", "plant/+", "-o", tmp_path / "c"]
    gateway.start(detector="baseline")
    gateway.feed(old, cut(new, 0, 280))
    with pytest.raises(InputError, match="no fault is confirmed on plant/"):
        gateway.command(*train)

    gateway.listener.publish("edgeagent/test/feedback", {"id": gateway.alerts()[0]["id"], "verdict": "fault"})
    gateway.until(lambda: gateway.daemon.store.db.execute("SELECT 1 FROM labels").fetchone())
    (source,) = gateway.during(stored_series, gateway.folder, ["#"], ReadOptions(), sources=True)
    raised = source.rows.values[:, 2] > 0.35
    assert source.faulty[raised].all() and raised.sum() > 70
    assert source.rows.values[:, 0].max() < 35  # nobody said what the second alert was

    gateway.command(*train, "--set", "steps=40")
    gateway.command("export", tmp_path / "c", "-o", tmp_path / "b", "--deploy", new.stream)
    gateway.feed(cut(new, 280))
    first = next(alert for alert in gateway.alerts() if alert["stream"] == new.stream)
    assert (first["detector"], first["channels"][0]["name"]) == ("contextda", "vibration")
    assert "2026-01-01T00:08:20Z" <= first["started"] <= "2026-01-01T00:08:30Z"
