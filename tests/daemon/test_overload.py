from collections import Counter

from edgeagent.daemon.overload import Overload


def run(overload, rates, start, seconds, assured=False, backlog=()):
    """An agent that can score 1,000 messages a second. Returns what it scored, and what still waits."""
    scored, waiting, now = Counter(), list(backlog), float(start)
    while now < start + seconds:
        waiting += [(topic, b"", False, now) for topic, rate in rates.items() for _ in range(rate // 2)]
        taken, waiting = waiting[: overload.appetite], waiting[overload.appetite :]
        admitted = overload.admit(taken, bool(waiting), assured, now := now + 0.5)
        overload.measure(len(admitted), len(admitted) / 1000)
        assert len(admitted) <= 500
        scored.update(message[0] for message in admitted)
    return scored, waiting


def test_the_busiest_topics_are_thinned_evenly_until_the_flood_ends(caplog):
    overload, rates = Overload(), {"flood": 5000, "busy": 2000, "quiet": 2}
    run(overload, rates, 0, 10)
    scored, waiting = run(overload, rates, 10, 10)
    assert overload.shedding
    assert "overloaded" in caplog.text
    assert (scored["quiet"], waiting) == (20, [])
    assert abs(scored["flood"] - scored["busy"]) <= 20
    shed = overload.shed
    assert run(overload, {"flood": 500}, 20, 10)[0]["flood"] == 5000
    assert (overload.shedding, overload.shed) == (False, shed)


def test_what_the_broker_kept_during_a_restart_is_scored_in_full():
    scored, _ = run(Overload(), {}, 0, 40, assured=True, backlog=[("pump", b"", False, 0.0)] * 30_000)
    assert scored["pump"] == 30_000


def test_with_more_topics_than_capacity_each_gets_its_turn():
    overload, rates = Overload(), {f"sensor/{number}": 2 for number in range(1500)}
    run(overload, rates, 0, 10)
    assert len(run(overload, rates, 10, 25)[0]) == 1500
