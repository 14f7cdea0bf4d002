import pytest

from edgeagent.cli.stream import mute
from edgeagent.errors import InputError
from edgeagent.store.history import read_history
from edgeagent.text import seconds_in

FIRES = [("anomaly", "firing")]


def test_a_mute_clears_hides_and_teaches_nothing_until_it_ends(site):
    site.run(40, vibration=0.3)
    site.order("mute", stream="#", seconds=1000)
    assert site.alerts[-1].reason == "cleared"
    assert site.state()["muted_until"] == "2026-01-01T00:27:20Z"
    assert site.run(500, vibration=0.3) == []
    site.restart(crash=True)
    assert site.run(480, vibration=0.3) == []
    assert site.run(60, vibration=0.3) == FIRES
    assert "muted_until" not in site.state()


def test_a_stream_that_is_still_silent_when_its_mute_ends_is_reported(site):
    site.order("mute", stream="pump", seconds=5000)
    assert site.wait(1000) + site.run(50) + site.wait(2000) == []
    site.order("unmute", stream="pump")
    assert (site.alerts[-1].kind, site.alerts[-1].state) == ("silent", "firing")
    assert site.run(20) == [("silent", "recovered")]


@pytest.mark.parametrize("rows_before_crash", [0, 20])
def test_relearning_starts_from_the_new_level_and_a_crash_brings_no_old_rows_back(site, rows_before_crash):
    site.run(40, vibration=0.3)
    site.order("relearn", stream="pump")
    assert (site.alerts[-1].reason, site.state()["state"]) == ("cleared", "learning")
    site.run(rows_before_crash, vibration=0.3)
    site.restart(crash=True)
    assert site.run(600, vibration=0.3) == []
    assert site.run(40) == FIRES
    assert len(read_history(site.store.db, "pump").scores) > 1200


def test_forgetting_leaves_no_readings_and_no_retained_topic(site):
    site.say("normal", *site.fault(flow=5))
    site.run(40, vibration=0.3)
    site.order("forget", stream="pump")
    assert (site.alerts[-1].reason, site.retained["pump"]) == ("cleared", b"")
    site.restart(crash=True)
    assert site.wait(5000) == []
    for table in ("snapshots", "history", "journal", "labels", "exhibits"):
        assert site.query(f"SELECT * FROM {table}") == []
    assert site.run(600) == []
    assert site.fault(flow=5)


@pytest.mark.parametrize("rows_of_its_own", [0, 30])
def test_a_replacement_carries_on_with_the_model_history_and_verdicts(site, rows_of_its_own):
    site.say("normal", *site.fault(flow=5))
    site.run(rows_of_its_own, "new")
    site.order("rename", stream="pump", to="new")
    assert site.retained["pump"] == b""
    site.restart(crash=True)
    assert list(site.keeper.pipeline.engine.streams) == ["new"]
    assert len(read_history(site.store.db, "new").scores) == 740 + rows_of_its_own
    assert site.run(20, "new", vibration=0.3) == FIRES
    site.run(100, "new")
    assert site.fault(stream="new", flow=5) == []
    site.say("undo", site.alerts[0])
    assert site.fault(stream="new", flow=5)


def test_a_model_is_not_carried_over_to_something_else(start_site, pump_bundle):
    site = start_site(streams={"modelled": {"model": pump_bundle}})
    site.publish([{"lux": 3 + number % 5} for number in range(12)], "lamp")
    for name, cause in (
        ("lamp", "none of the channels"),
        ("modelled", "another detector"),
        ("pump", "new device"),
        ("plant/#", "new device"),
    ):
        with pytest.raises(InputError, match=cause):
            site.order("rename", stream="pump", to=name)
    assert ("anomaly", "firing") in site.run(40, vibration=0.3)


@pytest.mark.parametrize(
    ("span", "seconds"), [("45m", 2700), ("1h30m", 5400), (" 2 Days ", 172_800), ("1.5h", 5400)]
)
def test_spans_are_read_as_typed(span, seconds):
    assert seconds_in(span) == seconds


@pytest.mark.parametrize("span", ["", "90", "-1h", "1 month", "soon"])
def test_an_unclear_span_is_refused(span):
    with pytest.raises(InputError, match="with its unit"):
        mute(stream="pump", span=span, config=None, name=None, state_dir=None)


def test_a_mute_follows_a_rename(site):
    site.order("mute", stream="pump", seconds=3600)
    site.order("rename", stream="pump", to="spare")
    site.restart()
    assert site.fault(stream="spare", vibration=1) == []
    site.order("unmute", stream="spare")
    assert site.fault(stream="spare", vibration=1)
