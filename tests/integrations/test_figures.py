"""The heartbeat, the score topic and the metrics."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from edgeagent.daemon.loop import Daemon
from edgeagent.integrations.heartbeat import Heartbeat
from edgeagent.integrations.metrics import render
from edgeagent.integrations.scores import Scores
from edgeagent.mqtt.topics import Topics
from edgeagent.settings import Settings, convert
from tests.simulation import calm
from tests.support import eventually


def test_an_unchanged_status_is_repeated_once_a_period():
    heartbeat = Heartbeat({}, 0, 1000)
    sent = [now for now in range(0, 200, 2) if heartbeat.take({"received": now > 70}, now, 1000 + now, 60)]
    assert sent == [0, 60, 72, 132, 192]
    assert heartbeat.latest == {"received": True, "time": 1198, "uptime": 198}


def test_the_score_topic_keeps_an_intervals_peak_and_says_nothing_in_the_warm_up():
    scores, runs = Scores(Topics("test"), 10), [calm(3), calm(3, stream="new")]

    def take(now, *values):
        sent = scores.take(runs, [np.array(values, np.float32), np.full(3, np.nan)], now)
        return [(one.topic, json.loads(one.payload)) for one in sent]

    assert take(0, np.nan, np.nan, np.nan) == take(4, np.nan, 2.3, 0.1) == []
    assert take(10, 0.2, 0.3, 0.1) == [
        ("edgeagent/test/scores/pump", {"score": 2.3, "time": "2026-01-01T00:00:01Z"})
    ]
    assert take(20, 0.2, np.inf, 0.1)[0][1]["score"] == 1e9


def test_metrics_parse_and_can_be_read_from_another_thread(broker, listener, receiver):
    name = 'tank "a"\\1'
    table = {"name": "test", "web": "off", "broker": {"url": broker.url}, "limits": {"level": {"high": 10}}}
    daemon = Daemon(convert(table | {"notify": {"hook": {"url": receiver.url}}}, Settings))
    try:
        eventually(lambda: daemon.turn() or daemon.link.ready)
        listener.publish(name, {"level": 20})
        listener.publish("broken", '{"level": ')
        eventually(
            lambda: daemon.turn() or (daemon.heartbeat.latest["rejected"] and name in daemon.pipeline.states)
        )
        with ThreadPoolExecutor() as pool:
            text = pool.submit(render, daemon).result().decode()
    finally:
        daemon.close()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    figures = {(one.name.removeprefix("edgeagent_"), *one.labels.values()): one.value for one in samples}
    wanted = {
        ("messages_received_total",): 2,
        ("messages_rejected_total",): 1,
        ("broker_connected",): 1,
        ("streams", "alerting"): 1,
        ("streams", "ok"): 0,
        ("alerts_firing", "anomaly", "critical"): 1,
        ("stream_alerting", name): 1,
        ("sink_failing", "hook"): 0,
    }
    assert {key: figures[key] for key in wanted} == wanted
    assert figures["process_resident_memory_bytes",] > 0
