"""Kills the agent at random moments, and restarts the broker, while faults arrive at QoS 1."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from threading import Event

from benchmarks.endurance_site import Site, running_site
from edgeagent.alerts.message import moment
from edgeagent.daemon.control import NotRunningError, ask
from edgeagent.rows import Rows
from edgeagent.store.database import reading
from edgeagent.store.history import read_history
from tests.simulation import calm, detect, payloads
from tests.support import eventually

STREAMS, ROWS_PER_SECOND, MOST_SECONDS_PER_ROUND = 6, 50, 20
GROWTH = 1.3  # from each fault to the next, for one that recurs unchanged is learned as a mode
CALM_ROWS, FAULT_ROWS, RECOVERY_ROWS = 400, 25, 60


def crashes(folder: Path, rounds: int = 100, seed: int = 0) -> dict[str, int]:
    chance, enough = random.Random(seed), Event()
    length = CALM_ROWS + (rounds + 1) * MOST_SECONDS_PER_ROUND * ROWS_PER_SECOND
    plants = [_plant(number, length, chance) for number in range(STREAMS)]
    restarts = 0
    with running_site(folder) as site, ThreadPoolExecutor() as pool:
        site.start_agent()
        site.await_status(state="online")
        feeding = pool.submit(_feed, site, [rows for rows, _ in plants], enough)
        try:
            for number in range(rounds):
                # Kills strike the start, the recovery and, a third of them at least, a running agent.
                if number % 3 == 0:
                    eventually(lambda: _commit(site))
                time.sleep(chance.uniform(0, 2.5))
                if number % 4 == 1:
                    site.broker.stop()
                    time.sleep(chance.uniform(0, 0.5))
                    site.broker.start()
                    restarts += 1
                    time.sleep(chance.uniform(0, 1.5))
                site.kill_agent()
                site.start_agent()
        finally:
            enough.set()
        sent = feeding.result()
        eventually(lambda: _is_drained(site, sent, plants))
        site.agent.stop()
        site.await_status(state="offline", unsent=0)
        return {"kills": rounds, "broker_restarts": restarts, **_audit(site, plants, sent)}


def _plant(number: int, length: int, chance: random.Random) -> tuple[Rows, list[int]]:
    """A pump, and the rows at which its faults start."""
    rows, starts = calm(length, number, f"plant/pump-{number}"), [CALM_ROWS]
    while starts[-1] < length:
        channel = chance.randrange(3)
        size = chance.choice((-1, 1)) * 20 * GROWTH ** len(starts) * (0.2, 0.1, 0.01)[channel]
        rows.values[starts[-1] : starts[-1] + FAULT_ROWS, channel] += size
        starts.append(starts[-1] + chance.randrange(200, 500))
    return rows, starts


def _feed(site: Site, plants: list[Rows], enough: Event) -> int:
    for number, together in enumerate(zip(*map(payloads, plants), strict=True)):
        if enough.wait(1 / ROWS_PER_SECOND if number >= CALM_ROWS else 0):
            return number
        for rows, payload in zip(plants, together, strict=True):
            site.send(rows.stream, payload)
    raise TimeoutError("the rounds outlasted the data")


def _stored(site: Site, rows: Rows) -> Rows:
    with reading(site.state) as db:
        return read_history(db, rows.stream).rows


def _commit(site: Site) -> bool:
    try:
        ask(site.state, "commit")
    except NotRunningError:
        return False
    return True


def _is_drained(site: Site, sent: int, plants: list[tuple[Rows, list[int]]]) -> bool:
    return _commit(site) and all(rows.times[sent - 1] in _stored(site, rows).times for rows, _ in plants)


def _audit(site: Site, plants: list[tuple[Rows, list[int]]], sent: int) -> dict[str, int]:
    heard = site.alerts()
    fired = {alert["id"]: alert for alert in heard if alert["state"] == "firing"}
    resolved = {alert["id"] for alert in heard if alert["state"] == "resolved"}
    # A broker's restart can change the order of rows, so the comparison takes them as they came.
    undisturbed = detect(*(_stored(site, rows) for rows, _ in plants)).alerts
    ids_per_fault, unresolved, relearned, lost, twice, disorder = [], 0, 0, 0, 0, 0
    for rows, starts in plants:
        for start in (start for start in starts if start + RECOVERY_ROWS < sent):
            during = {moment(stamp) for stamp in rows.times[start : start + FAULT_ROWS]}
            ids = {
                id for id, one in fired.items() if one["stream"] == rows.stream and one["started"] in during
            }
            ids_per_fault.append(len(ids))
            unresolved += len(ids - resolved)
        states = [state["state"] for state in site.heard(f"streams/{rows.stream}")]
        relearned += sum(before != "learning" == after for before, after in pairwise(states))
        stored = _stored(site, rows).times.tolist()
        disorder += sum(before > after for before, after in pairwise(stored))
        lost, twice = lost + sent - len(set(stored)), twice + len(stored) - len(set(stored))
    return {
        "faults": len(ids_per_fault),
        "faults_with_one_id": ids_per_fault.count(1),
        "never_resolved": unresolved,
        "ids_unlike_an_undisturbed_run": len(fired.keys() ^ {alert.id for alert in undisturbed}),
        "rows_out_of_order": disorder,
        "returns_to_learning": relearned,
        "rows_sent": sent * len(plants),
        "rows_lost": lost,
        "rows_stored_twice": twice,
    }
