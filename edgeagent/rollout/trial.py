"""Another model at work beside the live one. It catches up on stored rows a slice at a time."""

import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from math import inf

from paho.mqtt.client import topic_matches_sub

from edgeagent.alerts.message import Alert, epoch_of
from edgeagent.daemon.recovery import PRIMING_ROWS, revive
from edgeagent.daemon.succession import successor
from edgeagent.engine import Engine, snapshot
from edgeagent.engine.engine import ProfileFor
from edgeagent.engine.stream import Stream
from edgeagent.rows import Rows
from edgeagent.store.feedback import learnable
from edgeagent.store.store import SAVE_SNAPSHOT, Store

SETTLING_ROWS = 200  # beyond a model's warm-up, for its running state to settle
STREAMS_AT_ONCE, ROWS_AT_ONCE = 50, 16


class Trial:
    def __init__(
        self, live: Engine, store: Store, streams: str, profile_for: ProfileFor, resume: bool
    ) -> None:
        """`streams` is a topic filter. With `resume`, a stream goes on from its snapshot for this model."""
        self.live, self._store, self._filter, self._resume = live, store, streams, resume
        self.engine = Engine("shadow", profile_for)
        self._waiting: dict[str, None] = {}
        self._behind: dict[str, Rows] = {}  # what each stream that is catching up has yet to be fed
        self.current: set[str] = set()  # the streams that have caught up
        self.failure: str | None = None
        self.rows_scored = 0
        self.take_stock()

    @property
    def is_catching_up(self) -> bool:
        return bool(self._waiting or self._behind)

    def take_stock(self) -> None:
        """Go by the live streams as they are now. One that is renamed appears without a row to show it."""
        self.drop_forgotten()
        unseen = (name for name in self.live.streams if name not in self.current and name not in self._behind)
        self._waiting |= dict.fromkeys(filter(self._concerns, unseen))

    def drop_forgotten(self) -> None:
        for name in self.current - self.live.streams.keys():
            self._drop(name)

    def follow(self, runs: Sequence[Rows]) -> list[Alert]:
        """Take the rows that the live engine just took. Returns the alerts that this model makes of them."""
        self.drop_forgotten()
        late = Counter[str]()
        for rows in runs:
            if rows.stream in self._behind:
                self._behind[rows.stream] = self._behind[rows.stream].then(rows)
                late[rows.stream] += len(rows.times)
            elif rows.stream not in self.current and self._concerns(rows.stream):
                self._waiting[rows.stream] = None
        outcome = self.engine.feed([rows for rows in runs if rows.stream in self.current])
        self._note(outcome.failed)
        self.rows_scored += outcome.rows_scored
        self._feed_behind(late)  # or a fast stream would never catch up
        return outcome.alerts

    def catch_up(self, deadline: float) -> None:
        while self.is_catching_up and time.monotonic() < deadline:
            for name in list(islice(self._waiting, STREAMS_AT_ONCE - len(self._behind))):
                del self._waiting[name]
                if stream := self.live.streams.get(name):
                    self._behind[name] = self._lessons(stream)
            self._feed_behind(dict.fromkeys(self._behind, ROWS_AT_ONCE))

    def is_warm(self, name: str) -> bool:
        """Or else it cannot be scored at all, so that there is nothing to wait for."""
        stream = self.engine.streams.get(name)
        return not stream or stream.slot < 0 or self.engine.rows_seen(stream) >= stream.profile.warmup_rows

    def alerting(self, engine: Engine) -> set[str]:
        """The current streams that have an anomaly open in this engine or in the live one."""
        return {name for name in self.current if (watch := engine.watch_of(name)) and "anomaly" in watch.open}

    def move(self, name: str) -> None:
        """Make this model the stream's live one. Open alerts stay, for it to resolve."""
        live, old, new = self.live, self.live.streams[name], self.engine.streams.get(name)
        earlier = {}
        if old.slot >= 0:
            earlier = live.group_of(old).read(old)["stuck"]
            self._store.queue(SAVE_SNAPSHOT, *snapshot.record(live, old, self._store.batch - 1))
        with successor(live, old) as stream:
            stream.offered = old.offered
            if new and new.slot >= 0:
                stream.channels, saved = new.channels, self.engine.group_of(new).read(new)
                # How long a channel has been frozen owes nothing to the model.
                for channel in set(old.channels) & set(new.channels):
                    for key, array in earlier.items():
                        saved["stuck"][key][new.channels.index(channel)] = array[old.channels.index(channel)]
                live.group_of(stream).add(stream, saved)
        self._drop(name)

    def _concerns(self, name: str) -> bool:
        if not (stream := self.live.streams.get(name)) or not topic_matches_sub(self._filter, name):
            return False
        profile = self.engine.profile_of(name)
        return profile is not stream.profile and profile.detector.name not in self.live.barred

    def _lessons(self, stream: Stream) -> Rows:
        """The latest rows, after enough normal ones for a warm-up, which must not be fitted to a fault."""
        name, store, profile = stream.name, self._store, self.engine.profile_of(stream.name)
        count = profile.warmup_rows + (SETTLING_ROWS if profile.channels else PRIMING_ROWS)
        if self._resume:
            revive(self.engine, store, name, Counter())
            if resumed := self.engine.streams.get(name):
                resumed.watch.clear(0)
                self.engine.attend(name)
                rows = store.latest(name, count).rows
                seen = self.engine.group_of(resumed).read(resumed)["history"]["times"]
                return rows.where(rows.times > seen.max())
        alerts = [alert for alert in stream.watch.open.values() if alert.kind != "silent"]
        onset = min((epoch_of(alert.started) for alert in alerts), default=inf)
        rows, scores = store.latest(name, 2 * count, onset)
        (normal,) = store.read(lambda db: learnable(db, name, [rows.where(~(scores > 1))]))
        rows = (normal if len(normal.times) >= profile.warmup_rows else rows).where(slice(-count, None))
        since = store.latest(name, SETTLING_ROWS).rows if alerts else rows
        return rows.then(since.where(since.times >= onset))

    def _feed_behind(self, counts: dict[str, int]) -> None:
        self._note(
            self.engine.feed([self._behind[name].where(slice(counts[name])) for name in counts]).failed
        )
        for name, count in counts.items():
            self._behind[name] = rest = self._behind[name].where(slice(count, None))
            if not len(rest.times):
                del self._behind[name]
                self.current.add(name)

    def _note(self, failed: dict[str, str]) -> None:
        for name, cause in failed.items():
            self.failure = f"{name}: {cause}"

    def _drop(self, name: str) -> None:
        self.engine.forget(name, 0)
        self.current.discard(name)
