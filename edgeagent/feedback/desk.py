"""Where an operator's order meets the running pipeline.

An order is committed together with a snapshot of its stream. So a restart replays only rows that came after
it, under the same orders, and arrives at the same state.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from edgeagent.alerts.message import Alert, epoch_of, moment
from edgeagent.daemon.succession import successor
from edgeagent.engine import Engine
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.stream import Stream
from edgeagent.errors import InputError
from edgeagent.ingest import Liveness
from edgeagent.rows import Rows
from edgeagent.settings import suggestion
from edgeagent.store.store import Store

if TYPE_CHECKING:
    from edgeagent.daemon.keeper import Keeper
    from edgeagent.daemon.pipeline import Step

log = logging.getLogger(__name__)


@dataclass
class Desk:
    keeper: "Keeper"
    clock: Callable[[], tuple[float, float]]  # the monotonic time, and what turns it into wall time
    announce: "Callable[[Step], None]"

    @property
    def engine(self) -> Engine:
        return self.keeper.pipeline.engine

    @property
    def notebook(self) -> Notebook:
        return self.keeper.pipeline.notebook

    @property
    def store(self) -> Store:
        return self.keeper.store

    def wall(self) -> float:
        return sum(self.clock())

    def stream(self, name: str) -> Stream:
        if stream := self.engine.streams.get(name):
            return stream
        raise InputError(f'there is no stream "{name}"; {suggestion(name, self.engine.streams)}')

    def present(self, alert: Alert) -> float:
        """Now, on the clock that the alert's start was read from."""
        if alert.kind == "silent":
            return self.wall()
        return float(self.store.latest(alert.stream, 1).rows.times.max(initial=epoch_of(alert.started)))

    def clear(self, stream: Stream) -> list[Alert]:
        """Resolve the stream's open alerts. A silence that goes on fires anew unless it is excused."""
        opened = list(stream.watch.open.values())
        stream.watch.clear(0)
        for alert in opened:
            if alert.kind == "silent":
                self.hold_silence(alert)
        return [alert.resolved(moment(self.present(alert)), "cleared") for alert in opened]

    def hold_silence(self, alert: Alert) -> None:
        silence = Liveness(alert.stream, True, epoch_of(alert.started), alert.summary)
        self.keeper.pipeline.hush.held[alert.stream] = silence

    def start_again(self, stream: Stream, rows: Rows | None = None) -> None:
        """Drop what was learned of a stream, and learn from `rows`. Its open alerts stay."""
        stream.watch.lifecycle.adopting = False
        with successor(self.engine, stream):
            if rows is not None:
                known = set(self.notebook.patterns)
                self.engine.feed([rows])
                for id in self.notebook.patterns.keys() - known:
                    del self.notebook.patterns[id]
        self.store.queue("DELETE FROM snapshots WHERE stream = ?", stream.name)

    def log(self, action: str, origin: str, stream: str, alert: str | None = None) -> None:
        self.store.queue(
            "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?)", self.wall(), stream, alert, action, origin
        )

    def conclude(
        self,
        news: str,
        origin: str,
        changed: Sequence[str] = (),
        alerts: Sequence[Alert] = (),
        dropped: Sequence[str] = (),
    ) -> str:
        """Commit and announce an order's effects. Returns `news`, for whoever gave it."""
        log.info("%s (%s)", news, origin)
        self.settle(changed, alerts, dropped)
        return f"{news}, but {trouble}" if (trouble := self.store.trouble) else news

    def settle(
        self, changed: Sequence[str], alerts: Sequence[Alert] = (), dropped: Sequence[str] = ()
    ) -> None:
        for name in self.engine.streams.keys() & changed:
            self.engine.attend(name)
        self.announce(self.keeper.amend(alerts, changed, dropped, *self.clock()))

    def end_pauses(self, runs: Sequence[Rows]) -> None:
        """A silence that was accepted while it lasted gets its length when the stream is back."""
        if not (accepted := self.notebook.accepted):
            return
        for name in accepted.keys() & {rows.stream for rows in runs}:
            for id, pattern in accepted[name].items():
                if pattern.pause is None:
                    pattern.pause = self._seconds_since_start(id)
                    self.store.queue(
                        "UPDATE labels SET last = ?, detail = ? WHERE alert = ?",
                        *(self.wall(), msgspec.msgpack.encode(pattern), id),
                    )

    def _seconds_since_start(self, id: str) -> float:
        query = "SELECT first FROM labels WHERE alert = ?"
        found = self.store.read(lambda db: db.execute(query, (id,)).fetchone())
        return self.wall() - found[0] if found else 0
