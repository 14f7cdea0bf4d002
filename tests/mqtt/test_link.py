"""The link against mosquitto: sessions, subscriptions and refusals."""

import gc
from pathlib import Path

import pytest
from paho.mqtt import publish
from paho.mqtt.client import MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edgeagent.demo.broker import embedded_broker
from edgeagent.mqtt import link as link_module
from edgeagent.mqtt.link import Link, Session
from edgeagent.mqtt.topics import Publication
from edgeagent.settings import Broker
from tests.support import eventually

both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


def connect(broker, filters=(), protocol="auto", keep=len, **session):
    link = Link(Broker(url=broker.url, protocol=protocol), filters, session=Session("agent", keep, **session))
    link.require()
    return link


def resume(broker, filters, protocol="auto"):
    return connect(broker, filters, protocol, old_filters=filters)


def send(broker, *topics):
    publish.multiple([(topic, b"1", 1, False) for topic in topics], "127.0.0.1", broker.port)


def topics_until(link, last):
    topics = []
    eventually(lambda: topics.extend(message[0] for message in link.poll(0.05)) or last in topics)
    return topics


@both_protocols
def test_a_backlog_far_over_the_window_waits_for_the_agent(broker, protocol):
    connect(broker, ["plant/#"], protocol).close()
    send(broker, *(sent := [f"plant/{number}" for number in range(300)]))
    assert topics_until(resume(broker, ["plant/#"], protocol), sent[-1]) == sent


@both_protocols
def test_a_message_is_not_acknowledged_before_it_is_kept(broker, protocol):
    link = connect(broker, ["plant/#"], protocol, keep=lambda _: 1 / 0)
    send(broker, "plant/pump")
    with pytest.raises(ZeroDivisionError):
        topics_until(link, "never")
    link.close()
    assert topics_until(resume(broker, ["plant/#"], protocol), "plant/pump") == ["plant/pump"]


@both_protocols
def test_overlapping_filters_old_filters_and_echoes_add_nothing(broker, protocol):
    connect(broker, ["#"], protocol).close()
    link = connect(broker, ["+/temp", "plant/#", "plant/#"], protocol, echoes=("plant/own",))
    send(broker, "plant/temp", "plant/temp", "home/temp", "home/door", "plant/own", "plant/end")
    assert topics_until(link, "plant/end") == ["plant/temp", "plant/temp", "home/temp", "plant/end"]


def test_a_new_session_outlasts_a_restart_of_the_broker(start_broker, tmp_path):
    broker = start_broker("allow_anonymous true", "persistence true", f"persistence_location {tmp_path}/")
    connect(broker, ["#"]).close()
    connect(broker, ["plant/#"]).close()
    broker.stop()
    broker.start()
    send(broker, "plant/pump")
    assert topics_until(resume(broker, ["plant/#"]), "plant/pump") == ["plant/pump"]


def test_a_filter_that_left_the_settings_is_unsubscribed(broker):
    connect(broker, ["old/#", "new/#"]).close()
    connect(broker, ["new/#"], old_filters=["old/#", "new/#"]).close()
    send(broker, "old/pump", "new/pump")
    assert topics_until(resume(broker, ["#"]), "new/pump") == ["new/pump"]


@pytest.mark.parametrize("filters", [["plant/#"], ["plant/#", "+/odd"]])
def test_a_property_that_paho_refuses_does_not_wedge_the_session(broker, filters):
    link, properties = connect(broker, filters), Properties(PacketTypes.PUBLISH)
    properties.ContentType = "\ufeffjson"
    odd = {"topic": "plant/odd", "qos": 1, "properties": properties}
    publish.multiple([odd, {"topic": "plant/end", "qos": 1}], "127.0.0.1", broker.port, protocol=MQTTv5)
    assert "plant/odd" in topics_until(link, "plant/end")
    assert link.connections == 1


def test_it_opens_one_socket_however_often_it_reconnects(broker):
    def sockets():
        return {path.name for path in Path("/proc/self/fd").iterdir() if "socket:" in str(path.resolve())}

    gc.collect()
    before, link = sockets(), connect(broker)
    broker.stop()
    broker.start()
    eventually(lambda: link.poll(0.05) or link.connections == 2)
    assert len(sockets() - before) == 1


def test_a_refused_publish_comes_back_as_such(start_broker, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite allowed\n")
    link = connect(
        start_broker("allow_anonymous true", f"acl_file {tmp_path / 'acl'}", "max_packet_size 500")
    )
    for token, (topic, size) in enumerate([("allowed", 1), ("forbidden", 1), ("allowed", 600)]):
        link.publish(Publication(topic, b"x" * size, 1), token)
    assert link.flush(10)
    refusals = dict(link.receipts)
    assert refusals[0] is None
    assert "refused a publish to forbidden (Not authorized); check its access rules" in refusals[1]
    assert "packet size" in refusals[2]


@both_protocols
def test_a_twin_is_named(broker, protocol):
    twins = [connect(broker, protocol=protocol) for _ in range(2)]
    eventually(lambda: any(link.poll(0.02) or "same client id" in str(link.trouble) for link in twins))


def test_a_broker_without_mqtt_5_is_reached_all_the_same(monkeypatch):
    monkeypatch.setattr(link_module, "TRIAL_SECONDS", 0.5)
    with embedded_broker() as url:
        link = Link(Broker(url=url), ["plant/#"], session=Session("agent", len))
        link.require()
        link.publish(Publication("plant/pump", b"1", 1))
        assert (topics_until(link, "plant/pump"), link.protocol) == (["plant/pump"], "3.1.1")
        link.close()


def test_a_broker_restart_does_not_cost_mqtt_5(broker):
    link = connect(broker)
    broker.stop()
    eventually(lambda: link.poll(0.05) or "refused" in str(link.trouble))
    broker.start()
    eventually(lambda: link.poll(0.05) or link.ready)
    assert link.protocol == "5"
