import json

from tests.support import edgeagent


def test_the_demo_shows_a_trained_model_catching_a_fault():
    before, _, after = edgeagent("demo", "--faults", 1).stdout.partition("FAULT in plant/pump-3")
    assert "ALERT" not in before
    assert "/#token=" in before
    alerts = [json.loads(line) for line in after.splitlines() if line.startswith("{")]
    assert {(alert["detector"], alert["channels"][0]["name"]) for alert in alerts} == {("tta", "vibration")}
