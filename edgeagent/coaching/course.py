"""When a stream is due for training, and how its new model takes over. Both go by rows, not by a clock."""

import logging

from edgeagent.coaching.exam import MOST_ROWS
from edgeagent.daemon.succession import successor
from edgeagent.engine import Engine, Profile
from edgeagent.engine.stream import Stream
from edgeagent.rows import Rows
from edgeagent.settings import StreamSettings

log = logging.getLogger(__name__)

FIRST_ROWS, LEAST_FIRST_ROWS = 1000, 400  # without and with a warm-up given
STALE_AFTER = 3  # times the rows that a model was trained on
LONGEST_WAIT_ROWS = STALE_AFTER * MOST_ROWS
SETTLING_ROWS = 200  # that a model scores unheard before it takes over


class Course:
    def __init__(self, engine: Engine, device: str) -> None:
        self.engine, self.device = engine, device
        self._due: dict[str, tuple[Profile, int]] = {}  # rows seen under that profile

    def wish(self, name: str) -> StreamSettings | None:
        """The stream's settings, if they name a detector that has to be trained."""
        stream = self.engine.streams.get(name)
        if stream and name not in self.engine.own:
            return stream.profile.trains
        return self.engine.profile_for(name).trains

    def rows_until_due(self, stream: Stream, wish: StreamSettings) -> int:
        profile, due = self._due.get(stream.name, (None, 0))
        if profile is not stream.profile:
            due = max(wish.warmup, LEAST_FIRST_ROWS) if wish.warmup else FIRST_ROWS
        return due - self.engine.rows_seen(stream)

    def postpone(self, stream: Stream, rows: int) -> None:
        self._due[stream.name] = stream.profile, self.engine.rows_seen(stream) + rows

    def fail(self, stream: Stream, cause: str) -> None:
        wait = min(self.engine.rows_seen(stream), LONGEST_WAIT_ROWS)
        self.postpone(stream, wait)
        log.warning(
            "%s: %s stays, and training is tried again in %d rows: %s",
            stream.name,
            stream.profile.name,
            wait,
            cause,
        )

    def enrol(self, name: str, profile: Profile, trained_rows: int) -> None:
        self.engine.own[name] = profile
        self._due[name] = profile, SETTLING_ROWS + STALE_AFTER * min(trained_rows, MOST_ROWS)

    def promote(self, old: Stream, profile: Profile, trained_rows: int, latest: Rows) -> None:
        """The stream must have no open alert. `latest` ends with its last row."""
        engine, name = self.engine, old.name
        old.watch.clear(0)  # an onset that the old model was following is nothing to the new one
        with successor(engine, old, profile) as stream:
            self.enrol(name, profile, trained_rows)
            stream.offered = old.offered
            engine.feed([latest.where(slice(-SETTLING_ROWS, None))])
        log.info("%s: %s takes over, trained on %d rows", name, profile.name, trained_rows)
