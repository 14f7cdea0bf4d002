"""Asks a running agent how it is, for a person or for a health check."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from edgeagent.alerts.listing import table
from edgeagent.alerts.message import Alert
from edgeagent.daemon.control import NotRunningError, ask
from edgeagent.ingest.health import duration
from edgeagent.text import printable

if TYPE_CHECKING:
    from edgeagent.daemon.loop import Daemon
    from edgeagent.daemon.pipeline import Pipeline

PATIENCE_SECONDS = 10
MOST_ALERTS, MOST_CAUSES = 10, 5


def shown_state(pipeline: "Pipeline", stream: str) -> str:
    """For people: unlike the stream's topic, it does not call one "ok" whose alerts are held back."""
    if stream in pipeline.notebook.muted:
        return "muted"
    state: str = pipeline.states.get(stream, {}).get("state", "learning")
    return "silent" if stream in pipeline.hush.held and state != "alerting" else state


def answer(daemon: "Daemon") -> dict[str, Any]:
    """The agent's side of `examine`."""
    pipeline = daemon.pipeline
    alerts = [alert for stream in pipeline.engine.streams.values() for alert in stream.watch.open.values()]
    return daemon.heartbeat.stamped(daemon.status(), time.monotonic(), time.time()) | {
        "name": daemon.settings.name,
        "broker": daemon.link.address,
        "states": Counter(shown_state(pipeline, name) for name in pipeline.engine.streams),
        "firing": len(alerts),
        "alerts": sorted(alerts, key=lambda alert: (alert.severity, -alert.score))[:MOST_ALERTS],
    }


def examine(folder: Path) -> dict[str, Any]:
    """The status message, with `healthy` and the open alerts. A firing alert is the agent doing its job."""
    try:
        status: dict[str, Any] = ask(folder, "health", PATIENCE_SECONDS)
    except NotRunningError as error:
        return {"healthy": False, "state": "offline", "problems": [str(error)]}
    except (TimeoutError, ConnectionError):
        return {
            "healthy": False,
            "state": "unresponsive",
            "problems": [f"the agent on {folder} is not answering"],
        }
    if not status["connected"] and not status["problems"]:
        status["problems"].append("not connected to the broker yet")
    if status["overloaded"]:
        status["problems"].append("overloaded, and skipping messages; narrow the topic filters")
    return {"healthy": not status["problems"]} | status


def report(health: dict[str, Any]) -> Iterator[str]:
    verdict = "healthy" if health["healthy"] else "NOT healthy"
    lines = [("Agent", f"{health['state']}, {verdict}"), *(("Problem", one) for one in health["problems"])]
    if health["state"] == "online":
        lines += _figures(health)
    yield from (printable(f"{label:<9} {text}") for label, text in lines)
    if alerts := msgspec.convert(health.get("alerts", []), list[Alert]):
        yield ""
        yield from table(alerts)
        if (hidden := health["firing"] - len(alerts)) > 0:
            yield f"and {hidden:,} more; `edgeagent alerts --open` lists them"


def _figures(health: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Name", f"{health['name']}, up for {duration(health['uptime'])}"
    yield "Broker", f"{health['broker']}, {'connected' if health['connected'] else 'not connected'}"
    yield "Streams", _counts(health["states"]) or "none yet"
    if provider := health.get("provider"):
        yield "Models", f"run on {provider}"
    counts = {key: health[key] for key in ("received", "ignored", "rejected")}
    yield "Messages", f"{_counts(counts)}; {health['scored']:,} rows scored"
    for cause, count in list(health["causes"].items())[:MOST_CAUSES]:
        yield "Left out", f"{count:,}: {cause}"
    for note in health["unused_settings"]:
        yield "Unused", note
    yield "Alerts", _counts({key: health[key] for key in ("firing", "unsent")})
    for name, sink in health["sinks"].items():
        yield "Sink", f"{name}: {_counts({key: sink[key] for key in ('sent', 'waiting', 'dropped')})}"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
