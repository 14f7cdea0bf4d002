"""What the pages show. These run in the daemon's loop, between two batches, so each is bounded."""

import time
from collections import Counter
from math import isfinite
from typing import TYPE_CHECKING, Any

import msgspec

from edgeagent.alerts.message import Alert, epoch_of
from edgeagent.engine.stream import Stream
from edgeagent.engine.trace import TRACED_ROWS
from edgeagent.errors import InputError
from edgeagent.feedback.plot import Lens
from edgeagent.integrations.health import shown_state
from edgeagent.store import feedback
from edgeagent.store.alerts import read_alerts

if TYPE_CHECKING:
    from edgeagent.daemon.loop import Daemon

STATES = ("alerting", "silent", "muted", "learning", "ok")  # in the order that they are listed
RECENT_ALERTS, STREAM_ALERTS = 5, 30
CHANNELS_AT_ONCE = 12


class Views:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    def overview(self, search: str, streams: int, alerts: int) -> dict[str, Any]:
        """The first `streams` streams and `alerts` alerts whose stream's name has every word of `search`."""
        daemon, words = self._daemon, search.casefold().split()
        pipeline = daemon.pipeline
        states = {stream: shown_state(pipeline, name) for name, stream in pipeline.engine.streams.items()}
        found = [one for one, state in states.items() if _has_all(f"{one.name} {state}", words)]
        found.sort(key=lambda one: (STATES.index(states[one]), one.name.casefold()))
        opened = [alert for stream in found for alert in stream.watch.open.values()]
        opened.sort(key=lambda alert: (alert.severity, alert.kind == "silent", -epoch_of(alert.started)))
        adopted = daemon.store.read(lambda db: feedback.unseen_changes(db, alerts + 1))
        latest = daemon.store.read(lambda db: feedback.latest_resolved(db, RECENT_ALERTS))
        return self._header() | {
            "status": daemon.heartbeat.stamped(daemon.status(), time.monotonic(), time.time()),
            "broker": daemon.link.address,
            "topics": daemon.settings.topics,
            "counts": Counter(states.values()),
            "found": len(found),
            "streams": [self._summary(stream) for stream in found[:streams]],
            "firing": len(opened),
            "open": self._answered(opened[:alerts]),
            "adopted": self._answered([one for one in adopted if _has_all(one.stream, words)]),
            "recent": self._answered([one for one in latest if one not in adopted and not words]),
        }

    def stream(self, name: str, search: str, page: int) -> dict[str, Any]:
        """With a page of the channels that have every word of `search`, those of open alerts first."""
        store, engine = self._daemon.store, self._daemon.pipeline.engine
        if (stream := engine.streams.get(name)) is None:
            raise InputError(f'there is no stream "{name}"; it may have been forgotten or carried over')
        named = [finding.name for alert in stream.watch.open.values() for finding in alert.channels]
        words = search.casefold().split()
        found = [one for one in stream.channels if _has_all(one, words)] if stream.slot >= 0 else []
        if len(found) > CHANNELS_AT_ONCE:
            found.sort(key=lambda channel: channel not in named)
        shown = found[page * CHANNELS_AT_ONCE :][:CHANNELS_AT_ONCE]
        lens = Lens.of(engine, stream, shown) if shown else None
        return (
            self._header()
            | self._summary(stream)
            | {
                "pages": -(-len(found) // CHANNELS_AT_ONCE),
                "lens": lens,
                "plot": lens and lens.plot(store.latest(name, TRACED_ROWS)).to_json(),
                "limits": _limits(stream, shown),
                "alerts": self._answered(store.read(lambda db: read_alerts(db, name, STREAM_ALERTS))),
                "accepted": self._answered(store.read(lambda db: feedback.accepted_alerts(db, name))),
                "actions": store.read(lambda db: feedback.read_actions(db, name, STREAM_ALERTS)),
            }
        )

    def alert(self, id: str) -> dict[str, Any]:
        daemon = self._daemon
        if (alert := daemon.store.read(lambda db: feedback.find_alert(db, id))) is None:
            raise InputError(f'there is no alert "{id}"')
        plot, stream = daemon.keeper.album.plot(id), daemon.pipeline.engine.streams.get(alert.stream)
        return self._header() | {
            "alert": self._answered([alert])[0],
            "watched": stream is not None,
            "unseen": daemon.store.read(lambda db: feedback.is_unseen(db, id)),
            "plot": plot and plot.to_json(),
            "limits": _limits(stream, list(plot.names)) if stream and plot else {},
            "actions": daemon.store.read(lambda db: feedback.read_actions(db, alert=id)),
        }

    def _header(self) -> dict[str, Any]:
        daemon = self._daemon
        return {"agent": daemon.settings.name, "now": time.time(), "connected": daemon.link.ready}

    def _summary(self, stream: Stream) -> dict[str, Any]:
        pipeline = self._daemon.pipeline
        rows, needed = pipeline.engine.rows_seen(stream), stream.profile.warmup_rows
        period = pipeline.ingest.period(stream.name) if rows < needed else None
        return {
            "name": stream.name,
            "state": shown_state(pipeline, stream.name),
            "detector": stream.profile.name,
            "channels": len(stream.channels),
            "progress": min(rows / max(needed, 1), 1),
            "seconds_left": period and period * (needed - rows),
            "score": pipeline.engine.group_of(stream).last_score(stream) if rows else None,
            "muted_until": pipeline.notebook.muted.get(stream.name),
            "problem": stream.problem,
        }

    def _answered(self, alerts: list[Alert]) -> list[dict[str, Any]]:
        return self._daemon.store.read(
            lambda db: [
                msgspec.to_builtins(alert)
                | {
                    "verdict": feedback.verdict_on(db, alert.id),
                    "acknowledged": feedback.is_acknowledged(db, alert.id),
                }
                for alert in alerts
            ]
        )


def _has_all(text: str, words: list[str]) -> bool:
    return not words or all(map(text.casefold().__contains__, words))


def _limits(stream: Stream, names: list[str]) -> dict[str, list[float]]:
    limits = {name.casefold(): (limit.low, limit.high) for name, limit in stream.profile.limits.items()}
    return {name: list(filter(isfinite, limits.get(name.casefold(), ()))) for name in names}
