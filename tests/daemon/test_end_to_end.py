"""The installed command against mosquitto."""

import json

import pytest

from tests.simulation import calm, cut, payloads, with_fault, write_csv
from tests.support import edgeagent, eventually

LABELS = ["--ignore", "anomaly", "--ignore", "changepoint"]


def essence(alert):
    return [alert[key] for key in ("incident", "kind", "state", "severity", "started", "ended", "summary")]


@pytest.mark.parametrize("trained", [False, True])
def test_a_real_pumps_fault_names_the_flow_rate(shared, broker, listener, start_agent, tmp_path, trained):
    pump = shared / "data/skab/valve1/11.csv"
    lines = pump.read_text().splitlines()
    judging = ["--warmup", 400]
    if trained:
        (tmp_path / "normal.csv").write_text("\n".join(lines[:401]))
        edgeagent("train", "tta", "normal.csv", "-o", "checkpoint", *LABELS, cwd=tmp_path)
        edgeagent("export", "checkpoint", "-o", "bundle", cwd=tmp_path)
        judging = ["--model", tmp_path / "bundle"]
    start_agent(broker.url, *judging)
    listener.await_status(state="online")
    edgeagent("replay", pump, "--broker", broker.url, "--speed", 0, *LABELS)
    listener.await_status(received=len(lines) - 1)
    first = eventually(listener.alerts)[0]
    faulty = [line[:19].replace(" ", "T") + "Z" for line in lines[1:] if line.split(";")[9] == "1.0"]
    assert first["started"] in faulty
    assert first["channels"][0]["name"] == "Volume Flow RateRMS"


@pytest.mark.parametrize("trained", [False, True])
def test_run_and_detect_give_the_same_alerts(broker, listener, start_agent, tmp_path, pump_bundle, trained):
    rows = with_fault(with_fault(calm(900), 500, 540), 700, 760, channel=0, size=-5)
    write_csv(tmp_path / "pump", rows)
    (tmp_path / "agent.toml").write_text("name = 'test'\n" + f"model = '{pump_bundle}'" * trained)
    start_agent(broker.url, "--config", tmp_path / "agent.toml")
    listener.await_status(state="online")
    edgeagent("replay", "pump", "--topic", "pump", "--broker", broker.url, "--speed", 600, cwd=tmp_path)
    printed = edgeagent("detect", "pump", "--json", "--config", "agent.toml", cwd=tmp_path).stdout
    wanted = [json.loads(line) for line in printed.splitlines()]
    assert len({alert["id"] for alert in wanted}) == 2
    listener.await_status(received=900)
    assert [(alert["id"], essence(alert)) for alert in listener.alerts()] == [
        (alert["id"], essence(alert)) for alert in wanted
    ]
    assert listener.heard("streams/pump")[-1]["state"] == "ok"


def test_bad_messages_are_counted_and_the_other_stream_carries_on(broker, listener, start_agent, pump_bundle):
    agent = start_agent(broker.url, "--topic", "plant/#", "--model", pump_bundle, "--set", "update=false")
    listener.await_status(state="online")
    for payload in payloads(with_fault(calm(100), 60, 100)):
        listener.publish("plant/broken", '{"flow": 3')
        listener.publish("plant/probe/level", "nan")
        listener.publish("plant/partial", {"time": payload["time"], "flow": 1.5})
        listener.publish("plant/pump", payload)
    status = listener.await_status(received=400, scored=96, rejected=200)
    assert status["causes"]["row without the channels that its model needs"] == 100
    assert {alert["stream"] for alert in listener.alerts()} == {"plant/pump"}
    assert "missing: current, vibration" in listener.heard("streams/plant/partial")[-1]["problem"]
    assert "missing: current, vibration" in agent.log


def test_a_corrupt_bundle_stops_the_start(tmp_path, broker):
    (tmp_path / "bundle").write_bytes(b"PK\x03\x04 and no more")
    done = edgeagent("run", "--broker", broker.url, "--model", tmp_path / "bundle", status=2)
    assert "not a bundle, or a damaged one" in done.stderr


def test_it_outlives_the_broker_and_stops_cleanly(broker, listener, start_agent):
    agent = start_agent(broker.url, "--topic", "plant/#")
    rows = with_fault(calm(500), 450, 500)
    listener.await_status(state="online")
    for payload in payloads(cut(rows, 0, 400)):
        listener.publish("plant/pump", payload)
    listener.await_status(received=400)
    broker.stop()
    listener.messages.clear()
    broker.start()
    listener.await_status(state="online")
    assert eventually(lambda: listener.heard("streams/plant/pump"))[-1]["state"] == "ok"
    for payload in payloads(cut(rows, 400)):
        listener.publish("plant/pump", payload)
    assert eventually(listener.alerts)[0]["channels"][0]["name"] == "vibration"
    eventually(lambda: listener.heard("streams/plant/pump")[-1]["state"] == "alerting")
    assert agent.stop() == 0
    listener.await_status(state="offline", received=500)


def test_a_killed_agent_is_reported_by_its_will(broker, listener, start_agent):
    agent = start_agent(broker.url)
    listener.await_status(state="online")
    agent.process.kill()
    listener.await_status(state="offline")
