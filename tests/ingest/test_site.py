"""Whole stories, from payloads to alerts: on a fake clock, and through the real daemon."""

import random

import pytest

from edgeagent.ingest.roster import CROWD
from tests.ingest.traffic import EPOCH, Site, case_messages, cases, message
from tests.support import eventually


def pump(noise, **changed):
    return {name: round(noise.gauss(10 * (place + 1), 1), 3) for place, name in enumerate("abcd")} | changed


def test_a_stopped_stream_gives_one_silent_alert_within_two_minutes():
    site, noise = Site(), random.Random(1)
    site.run([message(10 * step, "pump", pump(noise)) for step in range(400)])
    for second in range(3991, 3990 + 120):
        site.step([], second)
    assert site.story == [("pump", "silent", "firing")]
    assert site.states["pump"]["state"] == "silent"
    site.run([message(10 * step, "pump", pump(noise)) for step in range(500, 600)], per_step=1)
    assert site.story[1:] == [("pump", "silent", "resolved")]
    assert site.states["pump"]["state"] == "ok"


@pytest.mark.parametrize(
    "trouble", ["wild time", "device steps back", "device steps on", "we step on", "we step back"]
)
def test_clock_trouble_loses_no_row_and_raises_no_alert(trouble):
    site, noise, total = Site(), random.Random(2), 1000.0
    for first in range(0, 700, 20):
        late = first >= 500
        site.offset = EPOCH + late * {"we step on": 3e7, "we step back": -7200}.get(trouble, 0)
        batch = []
        for step in range(first, first + 20):
            error = late * {"device steps back": -3600, "device steps on": 86_400}.get(trouble, 0)
            error += 2e9 * (trouble == "wild time" and step == 500)
            values = pump(noise, total=(total := total + noise.gauss(5, 0.2)))
            batch += [message(10 * step, "timed", values | {"ts": EPOCH + 10 * step + error})]
            batch += [message(10 * step, "untimed", values)]
        site.run(batch)
    assert site.story == []
    assert [site.pipeline.engine.rows_seen(stream) for stream in site.pipeline.engine.streams.values()] == [
        700
    ] * 2


def test_a_slow_lossy_sensor_shows_progress_and_an_estimate_and_reaches_ok():
    site, noise, shown = Site(), random.Random(3), []
    for step in range(600):
        site.step([], 900 * step - 2)
        if noise.random() > 0.2:
            site.step([message(900 * step, "cellar", {"temp": noise.gauss(11, 0.3)})], 900 * step)
            shown.append((900 * step, site.states.get("cellar", {})))
    ready = next(at for at, state in shown if state.get("state") == "ok")
    at, halfway = next((at, state) for at, state in shown if state.get("progress", 0) >= 0.5)
    assert halfway["state"] == "learning"
    assert halfway["seconds_left"] == pytest.approx(ready - at, rel=0.2)
    assert (shown[-1][1]["state"], site.story) == ("ok", [])


def test_ten_thousand_passing_cars_cost_the_real_streams_nothing():
    site, noise, sent = Site(), random.Random(4), []
    real = [f"plant/{number}" for number in range(5)]
    for step in range(1400):
        for name in real + ["plant/late"] * (step >= 1000):
            sent.append(
                message(10 * step, name, pump(noise, **{"a": 60} if name == real[0] and step > 1380 else {}))
            )
        for car in range(10 * step, 10 * step + 10) if step >= 400 else ():
            tyre = {"model": "Tyre", "type": "TPMS", "id": f"{car:08x}", "pressure_kPa": 220, "mic": "CRC"}
            sent += [message(10 * step, "rtl_433/road/events", tyre)] * 2
    site.run(sent, per_step=2000)
    engine = site.pipeline.engine
    assert site.story == [(real[0], "anomaly", "firing")]
    assert site.states.keys() == {*real, "plant/late"}
    assert [engine.rows_seen(engine.streams[name]) for name in [*real, "plant/late"]] == [1400] * 5 + [400]
    assert len(engine.streams) <= CROWD + 6


def drain(listener, marker):
    """Wait until the agent has dealt with all that was published so far."""
    for _ in range(20):
        listener.publish(marker, {"a": 1})
    eventually(lambda: listener.heard(f"streams/{marker}"))


def mixed_round(shared_cases, number):
    for case in shared_cases:
        yield from (sent for sent in case_messages(case, later=100 * number) if not sent[2])


def expected_streams(shared_cases):
    streams = {reading["stream"] for case in shared_cases for reading in case["readings"]}
    return streams - {"plant/weather"}  # it is only ever retained


def test_a_mixed_broker_gives_the_expected_streams_and_only_the_provoked_alert(
    shared, broker, listener, start_agent
):
    known, noise = cases(shared), random.Random(5)
    listener.publish("plant/compressor", pump(noise, a=1e6), retain=True)
    start_agent(broker.url, "--warmup", 40)
    listener.await_status(state="online")
    for number in range(60):
        for topic, payload, _ in [*mixed_round(known, number), ("plant/compressor", pump(noise), False)]:
            if not topic.startswith("$"):
                listener.publish(topic, payload)
    drain(listener, "end")
    prefix = "edgeagent/test/streams/"
    shown = {topic.removeprefix(prefix) for topic, _ in listener.messages if topic.startswith(prefix)}
    assert shown == expected_streams(known) | {"plant/compressor", "end"}
    assert listener.alerts() == []
    for _ in range(20):
        listener.publish("plant/compressor", pump(noise, b=45))
    drain(listener, "end again")
    alerts = listener.alerts()
    assert {(alert["id"], alert["stream"], alert["channels"][0]["name"]) for alert in alerts} == {
        (alerts[0]["id"], "plant/compressor", "b")
    }


def test_a_mixed_site_learns_and_stays_quiet_with_no_settings(shared):
    site, known = Site(), cases(shared)
    site.run(
        [(*sent, 100.0 * number) for number in range(350) for sent in mixed_round(known, number)],
        per_step=5000,
    )
    assert site.story == []
    assert site.states.keys() == expected_streams(known)
    assert {state["state"] for state in site.states.values()} == {"ok"}


def test_restarts_learn_nothing_from_a_retained_extreme(broker, listener, start_agent, tmp_path):
    noise = random.Random(6)
    listener.publish("plant/pump", pump(noise, a=1e6) | {"ts": EPOCH}, retain=True)
    listener.publish("plant/pump/b", "1e6", retain=True)
    for start in range(4):
        agent = start_agent(broker.url, "--state-dir", tmp_path, "--warmup", 100)
        listener.await_status(state="online", scored=0)
        for _ in range(150):
            listener.publish("plant/pump", pump(noise))
        drain(listener, f"end {start}")
        assert listener.alerts() == []
        if start < 3:
            assert agent.stop() == 0
            listener.await_status(state="offline")
    for _ in range(20):
        listener.publish("plant/pump", pump(noise, a=30))
    (channel, *_) = eventually(listener.alerts)[0]["channels"]
    assert channel["name"] == "a"
    assert 0 < channel["expected"][0] < channel["expected"][1] < 20
