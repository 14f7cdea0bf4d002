"""Malformed, oversized and deeply nested messages beside a healthy stream, under a memory cap."""

import random
import resource
from pathlib import Path

import numpy as np
import psutil

from benchmarks.endurance_site import running_site
from edgeagent.ingest.limits import PAYLOAD_BYTES
from edgeagent.store.database import reading
from edgeagent.store.history import read_history
from tests.simulation import calm, detect, payloads, with_fault

CAP_BYTES = 300_000_000  # of data: the heap and all private mappings
HEALTHY_ROWS = 500
WHOLE = b'{"time": 1767225600, "flow": 31.9, "motor": {"current": [11.2, 11.0, 10.9]}}'


def junk(folder: Path, messages: int = 100_000, seed: int = 0) -> dict[str, float]:
    chance, rows = random.Random(seed), with_fault(calm(HEALTHY_ROWS, stream="plant/pump"), 420, 450)
    each = messages // HEALTHY_ROWS
    with running_site(folder) as site:
        agent = site.start_agent()
        site.await_status(state="online")
        resource.prlimit(agent.process.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        process, peak = psutil.Process(agent.process.pid), 0
        site.send("plant/junk/huge", b"[" * 50_000_000)
        for number, payload in enumerate(payloads(rows)):
            for _ in range(each - (number == 0)):
                site.send(f"plant/junk/{chance.randrange(5000)}", _malformed(chance))
            sent = site.send(rows.stream, payload)
            if number % 20 == 0:
                sent.wait_for_publish()
            peak = max(peak, process.memory_info().rss)
        status = site.await_status(received=(each + 1) * HEALTHY_ROWS)
        exit_status, alone = agent.stop(), detect(rows)
        with reading(site.state) as db:
            scores = read_history(db, rows.stream).scores
        return {
            "junk": each * HEALTHY_ROWS,
            "rejected": status["rejected"],
            "ignored": status["ignored"],
            "exit_status": exit_status,
            "peak_mb": round(peak / 1e6),
            "log_lines": agent.log.count("\n"),
            "same_scores": np.allclose(scores, alone.scored[0].score, rtol=1e-4, equal_nan=True),
            "same_alerts": [alert["id"] for alert in site.alerts()] == [alert.id for alert in alone.alerts],
        }


def _malformed(chance: random.Random) -> bytes:
    if chance.random() < 0.002:
        return b'{"flow": 1, "note": "' + b"x" * chance.randrange(PAYLOAD_BYTES, 2 * PAYLOAD_BYTES) + b'"}'
    depth = chance.choice((40, 300, 5000))
    return chance.choice(
        [
            WHOLE[: chance.randrange(1, len(WHOLE))],
            b"\xff" + chance.randbytes(chance.randrange(200)),
            b'{"a":' * depth + b"1" + b"}" * depth,
            b"[" * depth + b"1" + b"]" * depth,
            b"[" * depth,
            WHOLE.replace(b":", b"="),
            b'{"flow": NaN}',
            b"",
        ]
    )
