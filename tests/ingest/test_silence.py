import math
import random

import pytest

from tests.ingest.traffic import EPOCH, Bench

HOUR, DAY = 3600, 86_400


def report(bench, count, every=10, topic="m"):
    noise = random.Random(count)
    for _ in range(count):
        bench.send(bench.now + every, topic, {"a": noise.gauss(20, 1), "b": noise.gauss(5, 1)})
    return bench


def test_a_stream_that_stops_is_silent_each_time_and_says_why():
    bench = report(Bench(), 10)
    for _ in range(2):
        stopped = bench.now
        bench.wait(900, steps=900)
        assert 60 <= bench.liveness[-1].time - EPOCH - stopped <= 62
        assert bench.liveness[-1].cause == "no reading for 60 s; usually one every 10 s"
        report(bench, 5)
    assert bench.changes == [True, False] * 2


@pytest.mark.parametrize(
    "gap",
    [
        lambda _, chance: chance.uniform(6, 14),
        lambda step, _: (7, 21, 13, 19)[step % 4],
        lambda step, _: 0.01 if step % 10 else 120,
        lambda _, chance: 900 * math.ceil(math.log(chance.random(), 0.2)),
    ],
    ids=["jitter", "channels in turn", "uploads in bursts", "a fifth lost"],
)
def test_an_uneven_timer_is_silent_only_once_it_stops(gap):
    bench, chance = Bench(), random.Random(1)
    for step in range(1500):
        bench.send(bench.now + gap(step, chance), "m", {"a": chance.gauss(20, 1)})
    assert bench.liveness == []
    bench.wait(4 * HOUR)
    assert bench.changes == [True]


@pytest.mark.parametrize("seed", range(10))
def test_reports_on_change_are_never_missed(seed):
    bench, chance = Bench(), random.Random(seed)
    for day in range(5):
        for step in range(40):
            bench.send(bench.now + 30, "door", {"contact": step % 2 == 0, "battery": 90})
            bench.send(bench.now, "zone/setpoint", 20 + step % 3)
        for _ in range(40):
            bench.send(bench.now + chance.expovariate(1 / 300), "tank/level", chance.gauss(50, 5))
        bench.wait(DAY * (day + 1) - bench.now, steps=10)
    assert bench.liveness == []


def sun(bench, day, until=12 * HOUR):
    for second in range(0, until + 1, 120):
        power = round(4000 * math.sin(math.pi * second / (12 * HOUR)))
        bench.send(day * DAY + second, "roof", {"power": power, "volts": 230 + second % 7})


def test_solar_power_may_sleep_at_night_but_not_at_noon():
    bench = Bench()
    for day in range(3):
        sun(bench, day)
        bench.wait(12 * HOUR - 60)
    assert bench.liveness == []
    sun(bench, 3, until=6 * HOUR)
    bench.wait(HOUR / 4)
    assert bench.changes == [True]


@pytest.mark.parametrize("every", [60, 900, 1800])
@pytest.mark.parametrize("seed", range(3))
def test_solar_power_under_clouds_sleeps_too(every, seed):
    bench, chance, cloud = Bench(), random.Random(seed), 1
    for day, weather in enumerate([1, 0.15, 0.6, 1]):
        for second in range(0, 10 * HOUR + 1, every):
            cloud = chance.choice([0.2, 0.5, 1]) if chance.random() < every / 900 else cloud
            power = round(4000 * weather * cloud * math.sin(math.pi * second / (10 * HOUR)))
            bench.send(day * DAY + second, "roof", {"watts": power})
        bench.wait(14 * HOUR - 60)
    assert bench.liveness == []
    bench.wait(11 * HOUR)
    assert bench.changes == [True]


@pytest.mark.parametrize(
    ("hours", "every", "ramp", "idle"),
    [(1, 10, 0, 10), (1, 10, 0, HOUR), (1, 10, 300, 10), (8, 900, 0, 900), (30, 60, 2 * HOUR, 60)],
    ids=["at once", "idle first", "soft stop", "slow reports", "slowly, but up for longer than a day"],
)
def test_a_pump_that_stops_and_then_loses_its_link_is_silent(hours, every, ramp, idle):
    bench, chance, stop = Bench(), random.Random(0), hours * HOUR
    for at in range(0, stop + ramp + idle + 1, every):
        load = min(max((stop + ramp - at) / (ramp or 1), 0), 1)
        inrush, leak = 1 + 6 * (at == every), math.exp(min(stop - at, 0) / 1000)
        bench.send(at, "pump", {"amps": load * inrush * chance.gauss(12, 0.3), "pressure": 4 * leak})
    bench.wait(7 * every + 2)
    assert bench.changes == [True]


PRESS = {"streams": {"press/+": {"join": "press"}}}


def run_press(bench, seconds, **periods):
    start = math.ceil(bench.now / 10) * 10
    for at in range(start + 10, start + seconds + 1, 10):
        for member in (member for member, period in periods.items() if at % period == 0):
            bench.send(at, f"press/{member}", {"a": 20 + math.sin(at)})
    return bench


def test_one_member_of_a_join_that_stops_is_named_even_after_a_restart():
    bench = run_press(Bench(**PRESS), HOUR, oil=10, motor=10, meter=300)
    run_press(bench, 80, motor=10, meter=300)
    assert [change.cause for change in bench.liveness] == [
        "press/oil: no reading for 60 s; usually one every 10 s"
    ]
    bench = run_press(Bench(bench.ingest.save(), **PRESS), 600, motor=10, meter=300)
    assert bench.liveness == []
    assert run_press(bench, 20, oil=10, motor=10).changes == [False]


def test_a_join_that_stops_whole_is_one_silence_and_its_members_keep_their_rhythm():
    bench = run_press(Bench(**PRESS), HOUR, oil=10, motor=10, meter=300)
    bench.wait(2 * HOUR + 10)
    run_press(bench, 600, oil=10, motor=10, meter=300)
    assert bench.changes == [True, False]
    assert run_press(bench, 80, motor=10, meter=300).changes == [True, False, True]


def test_a_member_that_reports_on_change_is_silent_only_when_offline():
    bench = Bench(**PRESS)
    for step in range(20):
        run_press(bench, 30, motor=10).send(bench.now, "press/door", {"contact": step % 2 == 0})
    assert run_press(bench, HOUR, motor=10).liveness == []
    bench.send(bench.now, "press/door/availability", "offline")
    (change,) = run_press(bench, 20, motor=10).liveness
    assert change.cause == "press/door: the device is reported offline"


def test_a_spike_does_not_make_normal_values_look_like_rest():
    bench = report(Bench(), 100)
    bench.send(bench.now + 10, "m", {"a": 9000, "b": 5})
    report(bench, 10).wait(120)
    assert bench.changes == [True]


def test_a_pause_that_keeps_coming_back_is_learned():
    bench = Bench()
    for _ in range(6):
        report(bench, 48, every=600).wait(16 * HOUR)
    assert bench.changes == [True, False] * 3


def test_time_without_our_link_does_not_count():
    bench = report(Bench(), 30)
    bench.wait(HOUR, connected=False)
    bench.wait(50)
    report(bench, 1)
    assert bench.liveness == []
    bench.wait(70)
    assert bench.changes == [True]


def test_silence_and_rhythm_outlast_a_restart():
    first = report(report(Bench(), 30, topic="dead"), 30)
    assert first.changes == [True]
    bench = Bench(first.ingest.save())
    assert bench.ingest.period("m") == pytest.approx(10)
    bench.wait(70)
    report(bench, 1, topic="dead")
    assert [(change.stream, change.silent) for change in bench.liveness] == [("m", True), ("dead", False)]


@pytest.mark.parametrize(
    ("topic", "availability", "offline", "online"),
    [
        ("z/door", "z/door/availability", {"state": "offline"}, {"state": "online"}),
        ("tele/door/SENSOR", "tele/door/LWT", "Offline", "Online"),
        ("hall/binary_sensor/door/state", "hall/status", "offline", "online"),
        ("shellies/s/input/0", "shellies/s/online", "false", "true"),
        ("homie/d/door/open", "homie/d/$state", "lost", "ready"),
    ],
)
def test_an_offline_device_is_silent_even_if_it_reports_on_change(topic, availability, offline, online):
    bench = Bench()
    bench.send(0, topic, {"contact": True} if topic.startswith(("z", "t")) else "ON")
    bench.send(0, "other/door", "ON")
    bench.send(10, availability, offline)
    bench.send(11, availability, online)
    bench.wait(100)
    assert bench.liveness == []
    bench.send(200, availability, offline)
    bench.wait(5)
    assert bench.changes == [True]
    bench.send(300, availability, online)
    assert bench.changes == [True, False]


def test_lasting_bad_quality_is_silence_and_a_brief_spell_is_not():
    def send(at, name, good):
        bench.send(at, "k", {"values": [{"id": f"c.d.{name}", "v": at, "q": good}]})

    bench = Bench()
    for at, name, good in [
        (0, "a", 1),
        (5, "b", 1),
        (40, "a", 1),
        (50, "a", 0),
        (80, "a", 1),
        (90, "never", 0),
    ]:
        send(at, name, bool(good))
    bench.wait(500)
    assert bench.liveness == []
    send(600, "b", False)
    bench.wait(70)
    send(700, "a", True)
    assert [change.cause for change in bench.liveness] == ["only bad or missing readings of b for 61 s"]
    send(710, "b", True)
    bench.wait(2)
    assert bench.changes == [True, False]


def test_one_null_channel_is_no_silence_but_all_of_them_are():
    bench = report(Bench(), 20)
    for values in ({"a": 20, "b": None}, {"a": None, "b": None}):
        assert bench.liveness == []
        for _ in range(30):
            bench.send(bench.now + 10, "m", values)
    assert bench.changes == [True]
