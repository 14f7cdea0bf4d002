"""Keeps each alert's plot and pattern with the alert, so that both outlast the history."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

import msgspec

from edgeagent.alerts.message import Alert, epoch_of
from edgeagent.engine import Engine
from edgeagent.engine.notebook import Notebook
from edgeagent.engine.patterns import Pattern
from edgeagent.engine.trace import TRACED_ROWS
from edgeagent.feedback.plot import Lens, Plot
from edgeagent.store.alerts import open_alerts
from edgeagent.store.feedback import kept_with
from edgeagent.store.store import Store

MOST_CHANNELS, MOST_POINTS = 6, 360
ROWS_BEFORE, ROWS_AFTER = 160, 40
LOOK_EVERY_ROWS = 200  # well before the engine's trace has moved on
LOOKS_PER_STEP = 20  # a storm of alerts must not hold up scoring
SECONDS_AFTER = 6 * 3600  # that a slow stream is given for its rows after the alert


@dataclass(slots=True)
class Page:
    alert: Alert
    plot: Plot | None = None
    looked: int = 0  # at how many rows of the stream
    looks: int = 0
    ended: float | None = None  # wall time


class Album:
    def __init__(self, engine: Engine, notebook: Notebook, store: Store) -> None:
        self._engine, self._notebook, self._store = engine, notebook, store
        self._pages: dict[str, Page] = {}
        self._due: dict[str, None] = {}
        self._reviewed = 0.0

    def resume(self) -> None:
        """Carry on with the open alerts. Replay has raised others, which are long on disk."""
        replayed, self._notebook.patterns = self._notebook.patterns, {}
        for alert in self._store.read(open_alerts):
            self._pages[alert.id] = Page(alert, looks=1)
            if pattern := self.pattern(alert.id):
                self._notebook.patterns[alert.id] = pattern
            if alert.id in replayed:
                self._notebook.patterns.setdefault(alert.id, Pattern()).include(replayed[alert.id])

    def follow(self, alerts: list[Alert], wall: float, dropped: Collection[str] = ()) -> None:
        for alert in alerts:
            page = self._pages.setdefault(alert.id, Page(alert))
            page.alert, self._due[alert.id] = alert, None
            if alert.ended is not None:
                page.ended = wall
                self._close(alert)
        for id in [id for id, page in self._pages.items() if page.alert.stream in dropped] if dropped else ():
            self._drop(id)
        if abs(wall - self._reviewed) >= 1:
            self._reviewed = wall
            self._due |= {id: None for id, page in self._pages.items() if self._is_due(page, wall)}
        for id in list(islice(self._due, LOOKS_PER_STEP)):
            self._turn(self._pages[id], wall)

    def save(self) -> None:
        for page in self._pages.values():
            if page.alert.id in self._due or page.alert.kind != "silent":
                self._look(page)
                self._write(page)

    def plot(self, id: str) -> Plot | None:
        """Up to the present, for an alert that is open or has only just ended."""
        if page := self._pages.get(id):
            self._look(page)
            return page.plot
        return self._stored(id)

    def pattern(self, id: str) -> Pattern | None:
        content = self._store.read(lambda db: kept_with(db, id, "pattern"))
        stored = msgspec.msgpack.decode(content, type=Pattern) if content else None
        return self._notebook.patterns.get(id, stored)

    def _close(self, alert: Alert) -> None:
        if alert.reason == "adopted":
            self._store.queue("INSERT OR IGNORE INTO unseen VALUES (?)", alert.id)
        if alert.id in self._notebook.faults and alert.ended is not None:
            self._notebook.faults.remove(alert.id)
            self._store.queue("UPDATE labels SET last = ? WHERE alert = ?", epoch_of(alert.ended), alert.id)

    def _is_due(self, page: Page, wall: float) -> bool:
        fresh = abs(self._rows_seen(page) - page.looked)
        if page.ended is None:
            return fresh >= LOOK_EVERY_ROWS
        return fresh >= ROWS_AFTER or wall - page.ended > SECONDS_AFTER

    def _turn(self, page: Page, wall: float) -> None:
        del self._due[page.alert.id]
        is_finished = page.ended is not None and page.ended != wall and self._is_due(page, wall)
        self._look(page)
        page.looked, page.looks = self._rows_seen(page), page.looks + 1
        # A long alert is written ever more seldom, to spare the disk.
        if page.ended is not None or page.looks.bit_count() == 1 or page.alert.kind == "silent":
            self._write(page)
        if is_finished:
            self._drop(page.alert.id)
        elif page.alert.kind == "silent":
            page.plot = None  # thousands may be silent at once

    def _look(self, page: Page) -> None:
        page.plot = earlier = page.plot or self._stored(page.alert.id)
        stream = self._engine.streams.get(page.alert.stream)
        if stream is None or stream.slot < 0:
            return
        named = [finding.name for finding in page.alert.channels]
        names = earlier.names if earlier else list(dict.fromkeys([*named, *stream.channels]))[:MOST_CHANNELS]
        if not set(names) <= set(stream.channels):
            return
        plot = Lens.of(self._engine, stream, names).plot(self._store.latest(stream.name, TRACED_ROWS))
        if earlier is None:
            first = max(int(plot.times.searchsorted(epoch_of(page.alert.started))) - ROWS_BEFORE, 0)
            plot = plot.only(slice(first, None))
        page.plot = (earlier.then(plot) if earlier else plot).within(MOST_POINTS)

    def _write(self, page: Page) -> None:
        pattern = self._notebook.patterns.get(page.alert.id)
        self._store.queue(
            "INSERT OR REPLACE INTO exhibits VALUES (?, ?, ?, ?)",
            page.alert.id,
            page.alert.stream,
            pattern and msgspec.msgpack.encode(pattern),
            page.plot and page.plot.to_bytes(),
        )

    def _drop(self, id: str) -> None:
        del self._pages[id]
        self._due.pop(id, None)
        self._notebook.patterns.pop(id, None)

    def _stored(self, id: str) -> Plot | None:
        content = self._store.read(lambda db: kept_with(db, id, "plot"))
        return Plot.from_bytes(content) if content else None

    def _rows_seen(self, page: Page) -> int:
        stream = self._engine.streams.get(page.alert.stream)
        return self._engine.rows_seen(stream) if stream else 0
