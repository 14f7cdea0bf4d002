"""The installed command, mosquitto and a webhook together."""

import json
import signal

from tests.receiver import SECRET
from tests.support import edgeagent, eventually

LIMIT = "limits.level.high = 10\n"


def sink(receiver, gather):
    return f'[notify.hook]\nurl = "{receiver.url}"\ngather_seconds = {gather}\n'


def test_a_hundred_devices_go_offline_while_the_webhook_is_down(
    broker, listener, start_agent, receiver, tmp_path
):
    (config := tmp_path / "agent.toml").write_text(sink(receiver, 2))
    arguments = broker.url, "--config", config
    agent, devices = start_agent(*arguments), [f"site/device-{number}" for number in range(100)]
    listener.await_status(state="online")

    def report(second):
        for device in devices:
            listener.publish(device, {"time": 1_767_225_600 + second, "level": second % 3})

    def become(availability):
        for device in devices:
            listener.publish(f"{device}/availability", availability)

    for second in range(12):
        report(second)
    listener.await_status(streams=100)
    become("offline")
    eventually(lambda: "notify.hook" in agent.log)
    health = json.loads(edgeagent("status", "--name", "test", "--json", status=1).stdout)
    assert (health["firing"], health["sinks"]["hook"]["waiting"], len(listener.alerts())) == (100, 1, 100)
    assert SECRET not in f"{health}{agent.log}{listener.messages}"
    assert agent.stop() == 0
    start_agent(*arguments)
    receiver.start()
    eventually(lambda: receiver.accepted)
    become("online")
    report(12)
    listener.await_status(sinks={"hook": {"sent": 2, "waiting": 0, "dropped": 0, "failing": False}})
    assert receiver.story() == [("firing", 100, 0), ("resolved", 0, 100)]
    assert {alert["incident"] for alert in listener.alerts()} == {receiver.accepted[0]["incident"]}


def test_alerts_flow_while_a_sink_hangs_and_a_reload_repeats_nothing(
    broker, listener, start_agent, receiver, tmp_path
):
    (config := tmp_path / "agent.toml").write_text(LIMIT)
    agent = start_agent(broker.url, "--config", config)
    listener.await_status(state="online")

    def reload(times):
        agent.process.send_signal(signal.SIGHUP)
        eventually(lambda: agent.log.count("reloaded") == times)

    receiver.start().awake.clear()
    config.write_text(LIMIT + sink(receiver, 0))
    reload(1)
    listener.publish("tank", {"time": 1_767_225_600, "level": 20})
    eventually(lambda: receiver.requests)
    listener.publish("vat", {"time": 1_767_229_600, "level": 20})
    eventually(lambda: listener.alerts("vat"))
    reload(2)
    assert len(receiver.requests) == 1
    receiver.awake.set()
    listener.await_status(sinks={"hook": {"sent": 2, "waiting": 0, "dropped": 0, "failing": False}})
    assert [body["title"] for body in receiver.accepted] == [
        f"Critical: {name} is unusual" for name in ("tank", "vat")
    ]
