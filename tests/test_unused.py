import json

from edgeagent.daemon.pipeline import Pipeline
from edgeagent.settings import Settings
from tests.simulation import START, calm, payloads


def test_status_names_the_tables_and_limits_that_apply_to_nothing():
    tables = {
        "plant/+": {"limits": {"Flow": {"high": 80}, "vibratoin": {"high": 1}}},
        "plant/pump/flow": {"limits": {"flow": {"high": 80}}},
    }
    pipeline = Pipeline(Settings(streams=tables))
    pipeline.step(
        [("plant/pump", json.dumps(row).encode(), False, 0) for row in payloads(calm(30))], 0, START
    )
    assert pipeline.status()["unused_settings"] == [
        'streams."plant/pump/flow" matches no stream',
        'the limit of "vibratoin" matches no channel, so it is not checked',
    ]
