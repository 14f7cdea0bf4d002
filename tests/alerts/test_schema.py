import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from msgspec.structs import replace

from edgeagent.daemon.pipeline import Pipeline
from edgeagent.settings import Limits, Settings
from tests.simulation import START, calm, detect, made_alert, payloads, with_fault
from tests.support import edgeagent

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/alert.schema.json").read_text())


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(SCHEMA)
    printed = json.loads(edgeagent("alerts", "schema").stdout)
    assert printed == SCHEMA, "run: edgeagent alerts schema > docs/alert.schema.json"


def test_real_messages_of_every_kind_are_valid():
    rows = with_fault(with_fault(calm(1500), 500, 540), 700, 720, channel=0, size=100)
    rows.values[900:1400, 1] = 11
    pipeline = Pipeline(Settings(name="test", limits={"flow": Limits(high=100)}))
    messages = [("pump", json.dumps(body).encode(), False, at) for at, body in enumerate(payloads(rows))]
    alerts = [*pipeline.step(messages, 1500, START).alerts, *pipeline.step([], 1700, START).alerts]
    assert {alert.kind for alert in alerts} == {"anomaly", "stuck", "silent"}
    assert all(alert.incident for alert in alerts)
    untimed = detect(rows._replace(times=rows.times - START, timed=False)).alerts
    for alert in (*alerts, untimed[-1], replace(alerts[0], late=True)):
        Draft202012Validator(SCHEMA).validate(json.loads(alert.to_json()))


@pytest.mark.parametrize("change", [{"kind": "odd"}, {"score": "2"}, {"schema": 2}, {"state": None}])
def test_a_wrong_message_is_not(change):
    message = json.loads(made_alert().to_json())
    assert Draft202012Validator(SCHEMA).is_valid(message)
    changed = {key: value for key, value in (message | change).items() if value or key not in change}
    assert not Draft202012Validator(SCHEMA).is_valid(changed)
