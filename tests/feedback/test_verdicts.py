import logging

import numpy as np
import pytest

from edgeagent.errors import InputError
from edgeagent.store.feedback import is_acknowledged, read_actions, unseen_changes
from tests.simulation import START

FIRES = [("anomaly", "firing")]


@pytest.fixture(params=["auto", "tta"])
def any_site(request, start_site):
    return start_site(**{"model": request.getfixturevalue("pump_bundle")} if request.param == "tta" else {})


@pytest.mark.parametrize("while_open", [True, False])
def test_a_normal_pattern_stays_quiet_and_other_faults_fire(any_site, while_open):
    site = any_site
    assert site.run(40, vibration=0.3) == FIRES
    if not while_open:
        site.run(100)
    site.say("normal")
    assert site.alerts[-1].reason == ("accepted" if while_open else "recovered")
    assert site.fault(vibration=0.3) == []
    site.restart()
    assert site.fault(200, vibration=0.33) == []
    assert site.fault(vibration=0.15) == []
    for other in ({"vibration": 0.7}, {"vibration": -0.18}, {"flow": -5}):
        assert site.fault(**other)[0].channels[0].name in other
    assert site.fault(vibration=0.3, current=2)[0].channels[0].name == "current"


def test_normal_can_be_undone_and_both_are_logged(site):
    site.run(40, vibration=0.3)
    accepted = site.alerts[-1]
    site.say("normal")
    assert "already" in site.say("normal")
    for _ in range(3):
        assert site.fault(vibration=0.3) == site.run(300, batch=100) == []
    site.say("undo", accepted)
    site.restart()
    assert site.run(40, vibration=0.3) == FIRES
    log = read_actions(site.store.db, "pump")
    assert [(one["action"], one["origin"]) for one in log] == [("undo", "a test"), ("normal", "a test")]


def test_a_pattern_outlasts_a_change_of_detector(site, pump_bundle):
    site.say("normal", *site.fault(vibration=0.3))
    site.restart(model=pump_bundle)
    site.run(100)
    assert site.fault(vibration=0.3) == []
    assert site.fault(flow=-5)


def test_an_alert_that_was_open_over_a_crash_keeps_its_whole_pattern(site):
    site.run(20, vibration=0.15)
    site.run(20, vibration=0.6)
    site.restart(crash=True)
    site.say("normal")
    assert site.fault(vibration=0.6) == []


@pytest.mark.parametrize(("crash", "batch"), [(True, 20), (False, 1), (False, 333)])
def test_neither_a_crash_nor_batching_changes_what_is_learned_around_a_verdict(start_site, crash, batch):
    def play(crash, batch):
        site = start_site()
        site.run(30, batch=batch, vibration=0.3)
        site.say("normal")
        for shift in (0.3, 0, 0.3):
            assert site.run(150, batch=batch, vibration=shift) == []
        if crash:
            site.restart(crash=True)
        engine = site.keeper.pipeline.engine
        return engine.group_of(stream := engine.streams["pump"]).read(stream)

    plain, other = play(False, 20), play(crash, batch)
    for bank in ("detector", "alerting", "trace"):
        for name, array in plain[bank].items():
            np.testing.assert_allclose(other[bank][name], array, rtol=1e-6, atol=1e-9, err_msg=name)


def test_an_accepted_level_that_lasts_is_learned_in_the_end(site):
    site.run(40, vibration=0.3)
    site.say("normal")
    accepted = site.alerts[-1]
    assert site.run(3500, batch=100, vibration=0.3) == []
    site.say("undo", accepted)
    assert site.run(100, vibration=0.3) == []


def test_an_accepted_breach_of_a_hard_limit_covers_only_that_much(start_site):
    site = start_site(limits={"flow": {"low": 20, "high": 40}})
    site.say("normal", *site.fault(flow=10))
    assert site.fault(flow=10) == []
    assert site.fault(flow=14)[0].severity == "critical"
    assert "below its limit" in site.fault(flow=-13)[0].summary


def test_an_accepted_freeze_covers_only_its_channel(site):
    def frozen(**values):
        noise = np.random.default_rng(site.seed).normal(size=(150, 2))
        rows = [
            {"flow": 32 + 0.2 * a, "current": 11 + 0.1 * b, "vibration": 0.2 + 0.01 * a} for a, b in noise
        ]
        return site.publish([row | values for row in rows])

    assert frozen(flow=32.01) == [("stuck", "firing")]
    site.say("normal")
    assert site.alerts[-1].reason == "accepted"
    assert frozen(flow=32.01) == []
    assert frozen(current=11.01) == [("stuck", "firing")]


def test_an_accepted_silence_covers_pauses_of_its_length(site):
    assert site.wait(600) == [("silent", "firing")]
    site.say("normal")
    site.restart()
    assert site.wait(3000) + site.run(100) == []
    site.restart()
    assert site.wait(3600) + site.run(100) == []
    assert site.wait(30_000) == [("silent", "firing")]


def test_a_fault_is_stored_as_a_label_and_never_adopted(start_site):
    unanswered, site = start_site(), start_site()
    assert unanswered.run(3000, batch=100, vibration=0.025)[-1] == ("anomaly", "adopted")
    assert site.run(100, vibration=0.025) == FIRES
    site.say("fault")
    site.restart()
    assert site.run(2900, batch=100, vibration=0.025) == []
    repaired = START + site.now
    assert site.run(100) == [("anomaly", "recovered")]
    ((stream, verdict, first, last),) = site.query("SELECT stream, verdict, first, last FROM labels")
    assert (stream, verdict) == ("pump", "fault")
    assert START + 600 < first < START + 700
    assert repaired < last < repaired + 100


@pytest.mark.parametrize("earlier", [0, 2])
def test_a_fault_that_keeps_coming_back_is_never_taken_for_a_habit(site, earlier):
    for _ in range(earlier):
        site.fault(vibration=0.3)
        site.run(300, batch=100)
    (alert,) = site.fault(vibration=0.3)
    site.run(300, batch=100)
    site.say("fault", alert)
    site.restart(crash=True)
    for _ in range(7):
        assert site.fault(vibration=0.3)
        site.run(300, batch=100)


def test_an_adopted_change_waits_to_be_seen_and_calling_it_a_fault_unlearns_it(site):
    site.run(3000, batch=100, vibration=0.025)
    site.restart()
    assert [alert.id for alert in unseen_changes(site.store.db, 9)] == [site.alerts[-1].id]
    assert "gone back" in site.say("fault")
    assert unseen_changes(site.store.db, 9) == []
    site.restart(crash=True)
    assert site.run(100, vibration=0.025)[:1] == FIRES


def test_a_new_detector_does_not_learn_a_fault_from_history(start_site, pump_bundle):
    site = start_site(model=pump_bundle, warmup=300)
    site.say("fault", *site.fault(60, vibration=0.3))
    site.restart(model=None, warmup=700)
    site.run(100)
    assert site.fault(vibration=0.3)


def test_acknowledging_leaves_the_alert_open(site):
    site.run(40, vibration=0.3)
    id = site.alerts[-1].id
    assert not is_acknowledged(site.store.db, id)
    site.order("acknowledge", id=id)
    assert is_acknowledged(site.store.db, id)
    assert site.state()["state"] == "alerting"


def test_a_stream_stands_for_its_latest_alert(site):
    with pytest.raises(InputError, match="has had no alert"):
        site.order("feedback", stream="pump", verdict="normal")
    site.run(40, vibration=0.3)
    site.orders.hear(("feedback", b'{"stream": "pump", "verdict": " Normal"}', False, 0))
    assert site.alerts[-1].reason == "accepted"
    assert site.state()["state"] == "ok"


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"normal", "malformed"),
        (b"[]", "Expected `object`"),
        (b'{"id": 7, "verdict": "normal"}', "$.id"),
        (b'{"verdict": "normal"}', 'needs an alert\'s "id"'),
        (b'{"id": "nope", "verdict": "normal"}', 'no alert "nope"'),
        (b'{"stream": "pumps", "verdict": "normal"}', 'did you mean "pump"'),
        (b'{"stream": "pump", "verdict": "forget"}', '"forget" is unknown'),
        (b'{"stream": "\xff", "verdict": "normal"}', "UTF-8"),
        (b" " * 20_000, "over 10000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_feedback_is_logged_and_changes_nothing(site, caplog, payload, cause):
    site.run(40, vibration=0.3)
    with caplog.at_level(logging.WARNING):
        site.orders.hear(("feedback", payload, False, 0))
    assert cause in caplog.text
    assert site.state()["state"] == "alerting"
