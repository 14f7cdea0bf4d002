"""From readings, or from alerts in the outbox, to a real webhook."""

import pytest
from msgspec.structs import replace

from edgeagent.notify import docket
from tests.receiver import SECRET, Receiver
from tests.simulation import START, made_alert

HOUR = 3600


def alert(stream="pump", incident="one", **fields):
    return made_alert(stream, incident=incident, **fields)


def over(firing):
    return firing.resolved(firing.started, "recovered")


@pytest.mark.parametrize("periods", [[10], [5, 20, 60]], ids=["alike", "mixed"])
@pytest.mark.parametrize("webhook_is_up", ["always", "during the outage", "after it"])
def test_a_hundred_streams_that_stop_and_return_are_one_notice_each_way(
    start_gateway, receiver, periods, webhook_is_up
):
    gateway = start_gateway()
    streams = {f"bridge/device-{number}": periods[number % len(periods)] for number in range(100)}
    gateway.run(15 * max(periods), streams, step=10)
    for phase, seconds, reporting in (
        ("always", 500, {}),
        ("during the outage", 100, {}),
        (None, 100, streams),
        ("after it", 100, streams),
    ):
        if phase == webhook_is_up:
            receiver.start()
        gateway.run(seconds, reporting)
        if phase == "always":
            gateway.crash()
    assert [one.state for one in gateway.alerts] == ["firing"] * 100 + ["resolved"] * 100
    first, last = receiver.accepted
    assert {one.incident for one in gateway.alerts} == {first["incident"]} == {last["incident"]}
    assert (first["event"], last["event"], last["resolved"]) == ("firing", "resolved", 100)
    assert last["title"] == "Resolved: 100 streams were silent"
    assert first["title"].startswith("Already over" if webhook_is_up == "after it" else "Warning")
    assert gateway.stored() == 0


def test_an_incident_keeps_its_id_and_takes_new_alerts_after_a_crash(start_gateway, receiver):
    gateway = start_gateway()
    receiver.start()
    gateway.run(55, {"a": 1, "b": 1})
    gateway.run(5, {"a": 1}, level=20, step=1)  # the last seconds of a minute
    gateway.crash()
    gateway.run(30, {"a": 1, "b": 1}, level=20)
    gateway.run(60, {"a": 1, "b": 1})
    assert [(one.stream, one.state) for one in gateway.alerts[:2]] == [("a", "firing"), ("b", "firing")]
    assert len({one.incident for one in gateway.alerts}) == 1
    assert receiver.story() == [("firing", 2, 0), ("resolved", 0, 2)]


def test_a_rise_to_critical_and_a_newcomer_are_news_once(start_gateway, receiver):
    gateway, pump, fan = start_gateway(), alert(), alert("fan")
    receiver.start()
    gateway.tell(pump)
    gateway.tell(pump := replace(pump, severity="critical"))
    gateway.tell(pump, fan)
    gateway.tell(over(pump), then=600)
    gateway.tell(over(fan))
    assert receiver.story() == [("firing", 1, 0), ("updated", 1, 0), ("updated", 2, 0), ("resolved", 0, 2)]
    assert [body["severity"] for body in receiver.accepted[:2]] == ["warning", "critical"]


def test_an_outage_hides_further_silences_but_no_other_fault(start_gateway, receiver):
    gateway, silences = start_gateway(), [alert(name, kind="silent") for name in "abcd"]
    receiver.start()
    for news in (silences[:1], silences[1:3], silences[3:], [alert()]):
        gateway.tell(*news)
    assert receiver.story() == [("firing", 1, 0), ("updated", 3, 0), ("updated", 5, 0)]
    assert receiver.accepted[-1]["title"] == "Update: 5 streams: 1 unusual, 4 silent"


def test_alerts_that_keep_coming_do_not_put_the_notice_off(start_gateway, receiver):
    gateway = start_gateway()
    receiver.start()
    for number in range(14):
        gateway.tell(alert(f"pump-{number}"), then=5)
    assert receiver.story() == [("firing", 13, 0)]


def test_each_sink_gets_what_it_is_routed_and_a_dead_one_holds_up_no_other(start_gateway, receiver):
    with Receiver() as dead:
        gateway = start_gateway({"dead": {"url": dead.url}}, severity="critical", topics=["plant/#"])
        receiver.start()
        pump, fan = alert("plant/pump"), alert("plant/fan", "two")
        gateway.tell(pump, fan, alert("office/fridge", "three", severity="critical"))
        assert receiver.accepted == []
        gateway.tell(pump := replace(pump, severity="critical"))
        gateway.tell(over(pump), over(fan))
    assert receiver.story() == [("firing", 1, 0), ("resolved", 0, 1)]
    assert {one["stream"] for body in receiver.accepted for one in body["alerts"]} == {"plant/pump"}
    assert gateway.notifier.status()["dead"] == {"sent": 0, "waiting": 3, "dropped": 0, "failing": True}
    (trouble,) = gateway.notifier.troubles()
    assert "notify.dead: " in trouble and "refused" in trouble and SECRET not in trouble


def test_reminders_keep_their_time_when_read_back_and_end_when_acknowledged(start_gateway, receiver):
    gateway, pump = start_gateway(remind_minutes=60), alert()
    receiver.start()
    gateway.tell(pump, alert("fan"))
    gateway.run(HOUR - 300, step=60)
    # These alerts are in no engine, so a whole restart would clear them.
    outlets = {"hook": gateway.notifier.senders.pop("hook").outlet}
    gateway.notifier.use(outlets, gateway.now, START)
    gateway.run(120, step=60)
    assert len(receiver.accepted) == 1
    gateway.run(HOUR + 600, step=60)
    gateway.orders.commands["acknowledge"](id=pump.id, origin="a test")
    gateway.run(3 * HOUR, step=60)
    assert receiver.story() == [("firing", 2, 0), ("reminder", 2, 0), ("reminder", 2, 0)]
    assert len({body["id"] for body in receiver.accepted}) == 3


def test_no_reminders_when_they_are_turned_off(start_gateway, receiver):
    gateway = start_gateway(remind_minutes=0)
    receiver.start()
    gateway.tell(alert())
    gateway.run(24 * HOUR, step=600)
    assert receiver.story() == [("firing", 1, 0)]


def test_a_notice_that_is_always_refused_keeps_its_id_and_blocks_no_other(start_gateway, receiver):
    gateway, refused = start_gateway(), []
    receiver.start().answer = lambda body: (
        refused.append(body["id"]) or 400 if body["incident"] == "one" else 200
    )
    gateway.tell(alert(), then=600)
    gateway.tell(alert("fan", "two"), then=65)
    assert [body["incident"] for body in receiver.accepted] == ["two"]
    assert len(set(refused)) == 1 and 10 < len(refused) < 30


def test_what_waits_for_a_dead_sink_is_bounded_and_open_incidents_go_first(
    start_gateway, receiver, monkeypatch
):
    monkeypatch.setattr(docket, "MOST_OVER", 2)
    gateway = start_gateway()
    gateway.tell(alert("open", "open"), then=5)
    gateway.tell(
        *(message for name in "abcde" for message in (alert(name, name), over(alert(name, name)))), then=5
    )
    receiver.start()
    gateway.run(60)
    told = [(body["incident"], body["event"]) for body in receiver.accepted]
    assert told == [("open", "firing"), *((name, event) for name in "de" for event in ("firing", "resolved"))]
    assert gateway.notifier.status()["hook"]["dropped"] == 3


def test_a_hanging_sink_is_reported_and_never_called_twice_at_once(start_gateway, receiver, monkeypatch):
    gateway, pump = start_gateway(), alert()
    gateway.run(5)
    receiver.start().awake.clear()
    with monkeypatch.context() as patch:
        patch.setattr(gateway.notifier, "settle", lambda *_: None)
        gateway.tell(pump)
        gateway.tell(over(pump), then=200)
    assert gateway.notifier.troubles() == ["notify.hook: no answer for over 120 s"]
    receiver.awake.set()
    gateway.run(20)
    assert receiver.story() == [("firing", 1, 0), ("resolved", 0, 1)]
    assert gateway.notifier.troubles() == []


def test_without_sinks_nothing_is_kept_for_them(start_gateway):
    gateway = start_gateway()
    gateway.tell(alert())
    assert gateway.stored() == 1
    gateway.notify = {}
    gateway.crash()
    gateway.tell(alert("fan"))
    assert gateway.stored() == 0
    assert gateway.store.db.execute("SELECT DISTINCT destination FROM outbox").fetchall() == [("mqtt",)]
